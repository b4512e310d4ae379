"""A privileged agent learns nothing for a user that the user could not learn alone."""

import errno
import os
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import pytest

from roster_agent.discover.homes import given_home
from roster_agent.host.files import macos, windows
from roster_agent.host.files.reader import Reader, UnreadableError
from roster_agent.host.files.refusal import translated
from tests.support.homes import ScratchHome

ANA, BEN = 61001, 61002


@pytest.fixture
def home(tmp_path):
    return ScratchHome(tmp_path / "home")


@pytest.fixture
def ana(tmp_path):
    """Ana's home, with things of Ben's inside it."""
    if os.geteuid() != 0:
        pytest.skip("needs root, to make files of two users")
    home = ScratchHome(tmp_path / "ana")
    for name, owner, mode in (
        ("own", ANA, 0o600),
        ("private", BEN, 0o600),
        ("public", BEN, 0o644),
        ("closed/public", BEN, 0o644),
        ("closed", BEN, 0o700),
        ("unlisted/public", BEN, 0o644),
        ("unlisted", BEN, 0o711),
        (".", ANA, 0o700),
    ):
        path = home.path / name
        if not path.exists():
            home.write(name, name)
        os.chown(path, owner, owner)
        path.chmod(mode)
    return home.path


def reader_of(path):
    return Reader(given_home(str(path)))


def test_own_and_public_files_are_read(ana):
    for name in ("own", "public", "unlisted/public"):
        assert reader_of(ana).read_bytes(f"{ana}/{name}", 100) == name.encode()


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_a_link_to_another_users_private_file_is_refused(ana, link):
    link(ana / "private", ana / "link")
    with pytest.raises(UnreadableError, match="another account"):
        reader_of(ana).read_bytes(f"{ana}/link", 100)


@pytest.mark.parametrize("name", ["public", "absent", "../own"])
def test_a_closed_folder_does_not_even_tell_what_exists(ana, name):
    reader, path = reader_of(ana), f"{ana}/closed/{name}"
    for look in (reader.stat, reader.real_path, reader.list_folder, reader.read_link):
        with pytest.raises(UnreadableError, match="another account"):
            look(path)


def test_listings_keep_to_the_users_rights(ana):
    (ana / "link").symlink_to("closed/public")
    reader = reader_of(ana)
    with pytest.raises(UnreadableError):
        reader.list_folder(f"{ana}/unlisted")
    children = {child.name: child for child in reader.list_folder(str(ana))}
    assert children["own"].is_file()
    assert not children["link"].is_file()


def test_swapping_a_link_during_reads_never_yields_the_private_file(ana):
    done = threading.Event()

    def swap():
        while not done.is_set():
            for link, target in ((os.link, "own"), (os.symlink, "private"), (os.link, "private")):
                link(ana / target, ana / "next")
                os.replace(ana / "next", ana / "config")

    os.link(ana / "public", ana / "config")
    thread = threading.Thread(target=swap)
    thread.start()
    reader, seen = reader_of(ana), set()
    try:
        for _ in range(1000):
            with suppress(UnreadableError):
                seen.add(reader.read_bytes(f"{ana}/config", 100))
    finally:
        done.set()
        thread.join()
    assert b"private" not in seen


def test_paths_resolve_as_the_system_resolves_them(home):
    home.write("a/b/file")
    (home.path / "deep").symlink_to("a/b")
    (home.path / "a/up").symlink_to("../deep/../b/./file")
    (home.path / "absolute").symlink_to(home.path / "a")
    reader = Reader(home.home)
    for name in ("deep/file", "deep/..", "a/up", "absolute/up", "absolute//b/", "deep/../../a", ""):
        assert reader.real_path(f"{home.path}/{name}") == os.path.realpath(home.path / name)


@pytest.mark.parametrize("name", ["absent", "file/below", "nul\0", "x" * 300, "\ud83d"])
def test_impossible_paths_are_absent(home, name):
    home.write("file")
    reader, path = Reader(home.home), f"{home.path}/{name}"
    assert (reader.stat(path), reader.list_folder(path)) == (None, [])
    with pytest.raises(FileNotFoundError):
        reader.read_bytes(path, 100)


def test_a_file_that_grows_is_cut_off(home):
    path = home.write("log", "short")
    with Reader(home.home).open(str(path), 100) as file:
        path.write_text("long" * 100)
        with pytest.raises(UnreadableError, match="larger"):
            file.read()


def test_many_folders_need_few_descriptors(home):
    reader = Reader(home.home)
    before = len(os.listdir("/dev/fd"))
    for number in range(300):
        assert reader.read_bytes(str(home.write(f"{number}/file", "x")), 1) == b"x"
    assert len(os.listdir("/dev/fd")) < before + 60


def test_so_do_many_readers_that_are_not_yet_collected_and_each_still_reads(home):
    paths = [str(home.write(f"{'deep/' * 120}{number}/file", "x")) for number in range(3)]
    readers, before = [Reader(home.home) for _ in range(30)], len(os.listdir("/dev/fd"))
    for path in paths:
        assert {reader.read_bytes(path, 1) for reader in readers} == {b"x"}
        assert len(os.listdir("/dev/fd")) < before + 100
    readers.clear()
    assert len(os.listdir("/dev/fd")) <= before


def test_a_reader_that_passed_to_another_thread_is_not_closed_under_it(home, monkeypatch):
    path, reader = str(home.write("file", "x")), Reader(home.home)
    reader.stat(path)
    inside, displaced = threading.Event(), threading.Event()
    monkeypatch.setattr(
        reader._resolver, "_admit_reading", lambda _: (inside.set(), displaced.wait())
    )
    with ThreadPoolExecutor() as pool:
        read = pool.submit(reader.read_bytes, path, 1)
        inside.wait()
        for other in [Reader(home.home) for _ in range(3)]:
            other.stat("/")
        displaced.set()
        assert read.result() == b"x"


@pytest.mark.parametrize("path", ["d/" * 200, "d/" * 100 + "../d/" * 100])
def test_a_path_through_too_many_folders_is_refused(home, path):
    home.write("d/" * 200 + "file", "x")
    with pytest.raises(UnreadableError, match="too many folders"):
        Reader(home.home).stat(f"{home.path}/{path}file")


def test_a_running_clients_database_is_read_and_left_as_it_was(home):
    path = home.path / "state.db"
    with closing(sqlite3.connect(path, isolation_level=None)) as client:
        client.executescript("PRAGMA journal_mode=WAL; CREATE TABLE t(v); INSERT INTO t VALUES (7)")
        before = {file: file.read_bytes() for file in home.path.iterdir()}
        assert Reader(home.home).query(str(path), "SELECT v FROM t WHERE v = ?", [7]) == [(7,)]
        assert {file: file.read_bytes() for file in home.path.iterdir()} == before


def test_a_view_that_never_ends_is_refused(home):
    with closing(sqlite3.connect(home.path / "db")) as client:
        client.execute(
            "CREATE VIEW t AS WITH RECURSIVE n(v) AS (SELECT 1 UNION ALL SELECT v + 1 FROM n)"
            " SELECT v FROM n"
        )
    with pytest.raises(UnreadableError):
        Reader(home.home).query(f"{home.path}/db", "SELECT v FROM t")


def test_any_refusal_by_macos_s_privacy_rules_has_the_one_shared_reason(monkeypatch):
    monkeypatch.setattr("sys.platform", "darwin")
    assert "Full Disk Access" in translated(PermissionError(errno.EPERM, "")).reason
    assert translated(PermissionError(errno.EACCES, "")).reason == "permission denied"


def test_macos_folders_are_avoided_only_without_full_disk_access(home, monkeypatch):
    documents = f"{home.path.resolve()}/Documents".lower()
    home.write("Library/Safari/Bookmarks.plist")
    assert not macos.denied_folders(str(home.path))

    def refusing(path, *args, really=os.open):
        if path.endswith("Safari"):
            raise PermissionError(errno.EPERM, "Operation not permitted")
        return really(path, *args)

    monkeypatch.setattr(os, "open", refusing)
    assert documents in macos.denied_folders(str(home.path))


@pytest.mark.parametrize("path", [r"\\host\share\x", "//host/share", r"\\?\UNC\h\s", r"\\.\pipe\x"])
def test_windows_shares_and_devices_are_refused_as_text(path):
    with pytest.raises(UnreadableError, match="network share"):
        windows.local_path(path)


def test_a_windows_user_reaches_no_other_profile():
    reach = {
        r"c:\users\ANA\.cursor\mcp.json": True,
        r"C:\Program Files\nodejs\npx.cmd": True,
        r"C:\Users\anabel\.claude.json": False,
        r"C:\Windows\System32\config\SAM": False,
    }
    assert {path: windows.within_reach(path, r"C:\Users\ana") for path in reach} == reach
