import gzip
import random
import struct
import tarfile
import tracemalloc
import zipfile

import pytest

from roster_audit.code import archives
from roster_audit.code.archives import UnreadableArchiveError, unpack
from tests.support.archives import tarball, zipped

FILES = {"package.json": b"{}", "lib/é.js": b"let a = 1;\n" * 90, "d/" * 80 + "e": b""}


def header(name, size=0, kind=tarfile.REGTYPE):
    member = tarfile.TarInfo(name)
    member.size, member.type = size, kind
    return member.tobuf(tarfile.GNU_FORMAT)


@pytest.mark.parametrize("pack", [tarball, zipped])
def test_an_archive_gives_its_files(pack):
    assert unpack(pack(FILES)) == FILES


def test_a_tarball_is_read_as_npm_installs_it():
    first, last = (header("x/./a.js", 1) + each.ljust(512, b"\0") for each in (b"1", b"2"))
    link = header("x/link", kind=tarfile.SYMTYPE)
    assert unpack(gzip.compress(first + link + bytes(1024) + last)) == {"a.js": b"2"}


def lying_zip(declared):
    data = bytearray(zipped({"a": bytes(2**24)}))
    struct.pack_into("<I", data, data.rindex(b"PK\x01\x02") + 24, declared)
    return bytes(data)


ZEROS = gzip.compress(bytes(2**20))
REFUSED = {
    "tar bomb": (lambda: gzip.compress(header("p/a", 2**30)) + ZEROS * 1024, "unpacks to over"),
    "skipped bomb": (lambda: gzip.compress(header("p/a", 2**30, b"Z")), "unpacks to over"),
    "header bomb": (lambda: gzip.compress(header("p", 2**30, tarfile.XHDTYPE)), "headers"),
    "padding": (lambda: tarball(FILES) + ZEROS * 1024, "padding"),
    "zip bomb": (lambda: lying_zip(2**31), "unpacks to over"),
    "understated zip bomb": (lambda: lying_zip(10), "damaged"),
    "bzip2": (lambda: zipped(FILES, zipfile.ZIP_BZIP2), "other than deflate"),
    "many in a tarball": (lambda: tarball({str(n): "" for n in range(60)}), "over 50 files"),
    "many in a zip": (lambda: zipped({str(n): "" for n in range(60)}), "over 50 files"),
    "way out": (lambda: tarball({"../a": ""}), "leads out"),
    "way out on Windows": (lambda: zipped({"a\\..\\..\\b": ""}), "leads out"),
    "long name": (lambda: tarball({"a" * 2000: ""}), "a name of over"),
    "cut short": (lambda: tarball(FILES)[:-30], "cut short"),
    "gzipped text": (lambda: gzip.compress(b"hello" * 500), "damaged"),
    "a page": (lambda: b"<html>", "neither"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_a_bad_archive_is_refused_before_it_is_unpacked(case, monkeypatch):
    monkeypatch.setattr(archives, "MAX_FILES", 50)
    monkeypatch.setattr(archives._Stream, "allowance", 2**18)
    build, cause = REFUSED[case]
    data = build()
    tracemalloc.start()
    try:
        with pytest.raises(UnreadableArchiveError, match=cause):
            unpack(data)
        assert tracemalloc.get_traced_memory()[1] < 2**22
    finally:
        tracemalloc.stop()


def mutated(chance, data):
    data = bytearray(data)
    for _ in range(chance.randint(1, 6)):
        at = chance.randrange(len(data))
        piece = chance.choice([chance.randbytes(1), b"\xff" * 4, b"7" * 11, b"-1", b"\0", b"x"])
        data[at : at + (len(piece) if chance.random() < 0.9 else 0)] = piece
    return data


def with_checksums(original, data):
    """Otherwise every damaged header would be passed over at the first test."""
    for at in range(0, len(original), 512):
        if original[at + 257 : at + 262] == b"ustar":
            data[at + 148 : at + 156] = b" " * 8
            data[at + 148 : at + 156] = b"%06o\0 " % sum(data[at : at + 512])
    return data


def test_any_damage_gives_safe_files_or_a_refusal():
    chance, outcomes = random.Random(1), set()
    packed, wheel = tarball(FILES), zipped(FILES)
    raw = gzip.decompress(packed)[:4608]
    for _ in range(700):
        inner = gzip.compress(with_checksums(raw, mutated(chance, raw)), 1)
        for data in (inner, mutated(chance, packed), mutated(chance, wheel)):
            try:
                files = unpack(bytes(data))
            except UnreadableArchiveError:
                outcomes.add("refused")
                continue
            outcomes.add("read")
            assert not [n for n in files if n.startswith("/") or ".." in n.split("/")]
            assert "".join(files).encode() or not files
    assert outcomes == {"read", "refused"}
