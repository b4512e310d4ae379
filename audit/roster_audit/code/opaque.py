"""Code that is there, and that nobody can read: compiled, packed or obfuscated."""

import re

_MAGIC = {
    "native": (b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xce\xfa\xed\xfe", b"\xca\xfe\xba\xbe"),
    "webassembly": (b"\0asm",),
    "archive": (b"PK\x03\x04", b"\x1f\x8b", b"\xfd7zXZ", b"7z\xbc\xaf", b"\x28\xb5\x2f\xfd"),
}
_MEDIA = re.compile(
    rb"\x89PNG|\xff\xd8\xff|GIF8|RIFF|%PDF|wOF[F2]|OTTO|\0\x01\0\0|\0\0\x01\0|icns|ID3|OggS|TZif"
    rb"|\xde\x12\x04\x95|.{4}(?:ftyp|Bud1)|\0\x05\x16\x07|\xff\xfe|\xfe\xff",
    re.DOTALL,
)
_GENERATED_NAME = re.compile(rb"_0x[\da-f]{4,6}\b")
_MANY_NAMES = 5
# Each has a literal that is looked for first, since that is far quicker.
_PACKERS = {
    b"(p,a,c,k,e,": re.compile(rb"eval\(function\(p,a,c,k,e,"),
    b"!+[]": re.compile(rb"[\[\]()!+]{200}"),
    b"__pyarmor__": re.compile(rb"__pyarmor__\(__name__"),
    # A run of variation selectors or tag characters, which show as nothing.
    b"\xf3\xa0": re.compile(rb"(?:\xf3\xa0[\x80-\x87][\x80-\xbf]|\xef\xb8[\x80-\x8f]){40}"),
}
# Python decodes a file as it says, and these would show it other code than we see.
_CODING = re.compile(
    rb"(?:[^\n]*\n)??[ \t]*#[^\n]*coding[:=]\s*(?:utf.?7|(?:raw.)?unicode.escape)", re.I
)


def kind_of(form: str, data: bytes) -> str | None:
    """What kind of binary file it is, if it may hold code."""
    if form == "pyc":
        return "bytecode"
    if form != "other":
        return None
    for word, starts in _MAGIC.items():
        if data.startswith(starts):
            return word
    if b"\0" not in data[:4096] or _MEDIA.match(data):
        return None
    return "native" if data.startswith(b"MZ") else "data"


def obfuscated_at(language: str, data: bytes) -> int | None:
    """Where the marks of an obfuscator begin. A minifier leaves none."""
    if len(set(_GENERATED_NAME.findall(data))) >= _MANY_NAMES:
        return data.index(b"_0x")
    for literal, pattern in _PACKERS.items():
        if literal in data and (found := pattern.search(data)):
            return found.start()
    return 0 if language == "python" and _CODING.match(data[:400]) else None
