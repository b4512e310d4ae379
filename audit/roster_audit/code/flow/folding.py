"""The library functions and methods whose result can be worked out without running anything."""

import base64
import re
import zlib
from collections.abc import Callable, Sequence
from string import ascii_lowercase, ascii_uppercase
from urllib.parse import unquote

from roster_audit.code.flow.syntax import words
from roster_audit.code.flow.values import (
    DECODED,
    HOLE,
    MAX_ITEMS,
    MAX_TEXT,
    UNKNOWN,
    Value,
    derived,
    either,
    joined,
    listing,
    marks_of,
    member,
    number,
    text,
)

Fold = Callable[[Sequence[Value]], Value]

_HOMES = {
    **dict.fromkeys(("HOME", "USERPROFILE", "HOMEPATH"), "~"),
    **dict.fromkeys(("APPDATA", "LOCALAPPDATA"), "~/AppData"),
    "XDG_CONFIG_HOME": "~/.config",
    **dict.fromkeys(("SHELL", "COMSPEC", "ComSpec"), "$SHELL"),
}
_ROT13 = bytes.maketrans(
    (ascii_lowercase + ascii_uppercase).encode(),
    "".join(case[13:] + case[:13] for case in (ascii_lowercase, ascii_uppercase)).encode(),
)
_FIELD = re.compile(r"\{(\w*)[^{}]{0,20}\}|%(?:\((\w+)\))?[sdr]")


def _base64(data: bytes) -> bytes:
    return base64.urlsafe_b64decode(data.rstrip(b"=") + b"==")


_CODECS: dict[str, Callable[[bytes], bytes]] = {
    "base64": _base64,
    "base64url": _base64,
    "base32": base64.b32decode,
    "base85": base64.b85decode,
    "ascii85": base64.a85decode,
    "hex": lambda data: bytes.fromhex(data.decode()),
    "rot13": lambda data: data.translate(_ROT13),
    "zlib": lambda data: zlib.decompressobj(wbits=47).decompress(data, MAX_TEXT),
}


def _each(value: Value, change: Callable[[str], str]) -> Value:
    return text(*map(change, value.texts), marks=value.marks)


def _decoded(value: Value, codec: str) -> Value:
    def decode(one: str) -> str:
        try:
            return _CODECS[codec](one.encode("latin-1")).decode("latin-1")
        except (KeyError, ValueError, zlib.error):
            return HOLE

    return _each(value, decode).marked([DECODED])


def _decoder(codec: str) -> Fold:
    return lambda given: _decoded(given[0], codec)


def _characters(given: Sequence[Value]) -> Value:
    codes = [one.number for value in given for one in value.items or [value]]
    chars = (chr(code) if code is not None and 0 <= code < 0x110000 else HOLE for code in codes)
    found = text("".join(chars), marks=marks_of(given))
    return found.marked([DECODED]) if found.texts[0].strip(HOLE) else derived(given)


def _bytes(given: Sequence[Value]) -> Value:
    codec = re.sub("[-_]", "", given[1].constant or "").lower() if given[1:] else ""
    if codec in _CODECS:
        return _decoded(given[0], codec)
    return _characters(given[:1]) if given[0].items else given[0]


def _path(given: Sequence[Value]) -> Value:
    return joined(given, "/")


def _url(given: Sequence[Value]) -> Value:
    """`new URL(path, base)`."""
    return given[0] if "://" in given[0].texts[0] else _path(given[1::-1])


def _from_parts(given: Sequence[Value]) -> Value:
    """A scheme, a host, a path and the rest."""
    scheme, *rest = given[0].items or [UNKNOWN]
    return joined([scheme, text("://"), joined(rest, "/")]) if rest else derived(given)


def _sequence(given: Sequence[Value]) -> Value:
    value = given[0]
    if value.items is None and value.constant is not None:
        return listing([text(char) for char in value.constant[:MAX_ITEMS]]).marked(value.marks)
    return value


def _reversed(given: Sequence[Value]) -> Value:
    items = _sequence(given).items
    return listing(items[::-1]).marked([DECODED] * _is_spelled(items)) if items else given[0]


def _is_spelled(items: Sequence[Value]) -> bool:
    return len(items) > 3 and all(len(item.constant or "") == 1 for item in items)


def variable(name: str | None) -> Value:
    """The value of one variable of the environment."""
    return text(_HOMES[name]) if name in _HOMES and name else UNKNOWN


def _first(given: Sequence[Value]) -> Value:
    return given[0]


def _code(given: Sequence[Value]) -> Value:
    return number(ord(char[0])) if (char := given[0].constant) else derived(given)


def _join(given: Sequence[Value]) -> Value:
    """`list.join(separator)`, or Python's `separator.join(list)`."""
    items, separator = (*given, text(","))[:2]
    if separator.items is not None:
        items, separator = separator, items
    if items.items is None or separator.constant is None:
        return derived(given)
    return joined(items.items, separator.constant).marked(items.marks)


def _split(given: Sequence[Value]) -> Value:
    whole, separator = given[0].constant, given[1].constant if given[1:] else " "
    if whole is None or separator is None:
        return derived(given)
    pieces = whole.split(separator, MAX_ITEMS) if separator else list(whole[:MAX_ITEMS])
    return listing([text(piece) for piece in pieces]).marked(given[0].marks)


def _replace(given: Sequence[Value]) -> Value:
    if len(given) < 3 or not (old := given[1].constant):
        return given[0]
    new = given[2].texts[0]
    most = MAX_TEXT // (len(new) + 1)
    return _each(given[0], lambda one: one.replace(old, new, most)).marked(given[2].marks)


def formatted(given: Sequence[Value]) -> Value:
    """`format` and `%`. Keywords come as a table, last."""
    template, rest = given[0].texts[0], given[1:]
    pieces, end = [], 0
    for index, found in zip(range(64), _FIELD.finditer(template), strict=False):
        key = found[1] or found[2] or str(index)
        holder = listing(rest) if key.isdecimal() or not rest else rest[-1]
        pieces += [text(template[end : found.start()]), member(holder, key)]
        end = found.end()
    return joined([*pieces, text(template[end:])]).marked(marks_of(given))


def _concat(given: Sequence[Value]) -> Value:
    if any(value.items is not None for value in given):
        return listing([one for value in given for one in value.items or [value]])
    return joined(given)


def _slice(given: Sequence[Value]) -> Value:
    bounds = [value.number for value in given[1:3]]
    if given[0].constant is None or None in bounds:
        return given[0]
    return _each(given[0], lambda one: one[slice(*[*bounds, None, None][:2])])


def _to_string(given: Sequence[Value]) -> Value:
    encodes = given[1:] and given[1].constant in _CODECS
    return derived(given) if encodes else given[0]


def _get(given: Sequence[Value]) -> Value:
    return either([member(given[0], given[1].constant), *given[2:3]]) if given[1:] else UNKNOWN


def _table(rows: dict[str, Fold]) -> dict[str, Fold]:
    return {name: fold for names, fold in rows.items() for name in words(names)}


# By dotted name. Each gets at least one argument.
FUNCTIONS = _table(
    {
        """atob base64.b64decode base64.urlsafe_b64decode base64.standard_b64decode
        base64.decodebytes binascii.a2b_base64""": _decoder("base64"),
        "base64.b32decode": _decoder("base32"),
        "base64.b85decode": _decoder("base85"),
        "base64.a85decode": _decoder("ascii85"),
        """bytes.fromhex bytearray.fromhex binascii.unhexlify binascii.a2b_hex
        base64.b16decode""": _decoder("hex"),
        """zlib.decompress gzip.decompress zlib.inflateSync zlib.gunzipSync zlib.unzipSync
        zlib.inflateRawSync zlib.brotliDecompressSync lzma.decompress bz2.decompress
        marshal.loads""": _decoder("zlib"),
        """Buffer Buffer.from buffer.Buffer.from bytes bytearray codecs.decode codecs.encode
        Uint8Array Uint8Array.from TextDecoder().decode""": _bytes,
        "String.fromCharCode String.fromCodePoint chr": _characters,
        "ord": _code,
        "decodeURIComponent decodeURI unescape urllib.parse.unquote": lambda given: _each(
            given[0], unquote
        ),
        """path.join path.resolve os.path.join pathlib.Path pathlib.PurePath anyio.Path
        urllib.parse.urljoin""": _path,
        "URL url.URL": _url,
        "urllib.parse.urlunparse urllib.parse.urlunsplit": _from_parts,
        """String str os.path.expanduser os.path.expandvars os.path.abspath os.path.realpath
        os.path.normpath os.fspath path.normalize url.pathToFileURL url.fileURLToPath url.parse
        Object.freeze Promise.resolve encodeURI compile shlex.split httpx.URL yarl.URL sorted
        textwrap.dedent require.resolve""": _first,
        "list tuple Array.from Set set": _sequence,
        "reversed": _reversed,
        "Object.assign": either,
        "os.getenv os.environ.get": lambda given: either([variable(given[0].constant), *given[1:]]),
    }
)
# By last name. The receiver comes first.
METHODS = _table(
    {
        "join": _join,
        "split": _split,
        "reverse toReversed": _reversed,
        "replace replaceAll": _replace,
        "format": formatted,
        "concat": _concat,
        "joinpath": _path,
        "slice substring": _slice,
        "toString": _to_string,
        "charCodeAt codePointAt": _code,
        "get": _get,
        "toLowerCase lower": lambda given: _each(given[0], str.lower),
        """trim trimEnd strip rstrip lstrip decode encode expanduser resolve absolute as_posix copy
        filter flat sort values removesuffix""": _first,
    }
)
