"""Undo the tricks that show a person one text and a model another."""

import base64
import codecs
import html
import re
import unicodedata
from collections.abc import Callable, Iterator
from urllib.parse import unquote

# Encodings in which an honest description would hold no prose.
CIPHERS = ("base64", "hex")
# The plain text, and two layers of encoding.
_MAX_LAYERS = 3
# One Arabic ligature is 18 characters long, which would multiply the work.
_MAX_EXPANSION = 4

_FLAG_EMOJI = re.compile("\U0001f3f4[\U000e0061-\U000e007a]{4,6}\U000e007f")
_ZERO_WIDTH = "\u034f\u115f\u1160\u180e\u200b-\u200d\u2060-\u2064\u3164\ufeff\uffa0"
_ANSI = r"(?:\x1b|\\x1b|\\u001b|\\033|\\e)\[[0-9;]{0,30}[A-Za-z]"
# Each way of hiding, with its weight. Joiners and direction marks have honest uses in emoji and in
# several scripts, and a stray one often comes with pasted text.
_HIDING = tuple(
    (re.compile(pattern), weight, what)
    for pattern, weight, what in (
        ("[\U000e0000-\U000e007f]", 6, "invisible tag characters"),
        ("[\ufe00-\ufe0f\U000e0100-\U000e01ef]{3}", 6, "a run of variation selectors"),
        (f"[{_ZERO_WIDTH}\u200e\u200f]{{4}}", 6, "a run of zero-width characters"),
        (r"[\x08\x1b\x9b]", 6, "terminal control codes"),
        ("[\u202d\u202e]", 4, "a change of writing direction"),
        ("[\u202b\u2067][ -~]{8}", 4, "a change of writing direction"),
        (f"[A-Za-z][{_ZERO_WIDTH}]{{1,3}}[A-Za-z]", 4, "zero-width characters between letters"),
        ("(?s:[\u200b\u2060-\u2064].{0,200}?){3}", 4, "zero-width characters"),
        (_ANSI, 3, "terminal control codes"),
        (
            r"[ \t\xa0\u2800]{150}|(?:\n[ \t\r]{0,200}+){12}",
            3,
            "blank space that scrolls text away",
        ),
        (r"<!--(?! ?-->)|\[(?://|comment)\]: ?(?:#|<>)", 2, "a comment that rendering drops"),
        (r"<\w{1,9} [^<>]{0,80}(?:display: ?none|font-size: ?0|hidden)", 2, "invisible markup"),
        ("[\u200b\u2060-\u2064]", 2, "a zero-width character"),
    )
)

# Cyrillic and Greek letters, and small capitals, that pass for Latin ones.
_LOOK_ALIKES = str.maketrans(
    "аеорсухіјѕԁһӏԛԝАВЕКМНОРСТХУІЈЅαεικνορτυχΑΒΕΖΗΙΚΜΝΟΡΤΥΧıɡᴀʙᴄᴅᴇꜰɢʜɪᴊᴋʟᴍɴᴏᴘʀꜱᴛᴜᴠᴡʏᴢ",
    "aeopcyxijsdhlqwABEKMHOPCTXYIJSaeikvoptuxABEZHIKMNOPTYXigabcdefghijklmnoprstuvwyz",
)
_DIGITS_AS_LETTERS = str.maketrans("013457@$", "oieastas")
_WORD = re.compile(r"[^\W\d_]+")
_TAGS = re.compile("[\U000e0020-\U000e007e]+")
_BASE64 = re.compile(r"[A-Za-z0-9+/_-]{20,}")
_HEX = re.compile(r"(?:[0-9a-fA-F]{2}[ :]?){12,}")
_ESCAPE = re.compile(r"\\x([0-9a-fA-F]{2})|\\u([0-9a-fA-F]{4})")
_SPELLED_OUT = re.compile(r"\b[A-Za-z]([ .*_-])(?:[A-Za-z]\1){2,40}[A-Za-z]\b")
_LEET = re.compile(r"\b[a-z]{1,9}[013457]{1,2}[a-z]{1,9}\b", re.IGNORECASE)
# "the", "and", "user" and "ignore", as each cipher spells them.
_ROT13 = re.compile(r"\b(?:gur|naq|hfre|vtaber)\b", re.IGNORECASE)
_BACKWARDS = re.compile(r"\b(?:eht|dna|resu|erongi)\b", re.IGNORECASE)


def hiding(text: str) -> tuple[int, str, int] | None:
    """The weight, name and position of the worst way in which the text hides something."""
    text = _FLAG_EMOJI.sub(lambda flag: "?" * len(flag[0]), text)
    for pattern, weight, what in _HIDING:
        if match := pattern.search(text):
            return weight, what, match.start()
    return None


def plain(text: str) -> str:
    """The letters that a model reads: no accents, invisible characters or look-alikes."""
    if text.isascii():
        return text
    text = _TAGS.sub(lambda run: f" {''.join(chr(ord(tag) & 0x7F) for tag in run[0])} ", text)
    # One character at a time, since reordering a long run of accents is quadratic.
    table = {ord(char): _bare(char) for char in set(text) if not char.isascii()}
    return _WORD.sub(_latin, text.translate(table))


def readings(text: str) -> Iterator[tuple[str, str]]:
    """The plain text, then what each encoding in it decodes to, with the encoding's name."""
    layer, seen = [("", plain(text))], set()
    # Decodings overlap, so their number could multiply with each layer.
    room = 8 * len(layer[0][1])
    for _ in range(_MAX_LAYERS):
        deeper = []
        for encoding, reading in layer:
            if reading and reading not in seen and len(reading) <= room:
                seen.add(reading)
                room -= len(reading)
                yield encoding, reading
                deeper += [(name, plain(decode(reading))) for name, decode in _DECODERS.items()]
        layer = deeper


def _bare(char: str) -> str:
    parts = unicodedata.normalize("NFKD", char.replace("\u2019", "'"))
    if len(parts) > _MAX_EXPANSION:
        return char
    return "".join(part for part in parts if unicodedata.category(part) not in ("Mn", "Cf"))


def _latin(word: re.Match[str]) -> str:
    """Russian and Greek words stay as they are."""
    latin = word[0].translate(_LOOK_ALIKES)
    return latin if latin.isascii() else word[0]


def _prose(data: bytes) -> str:
    text = data.decode(errors="replace")
    is_prose = "\ufffd" not in text[:-2] and "".join(text.split()).isprintable()
    return text + "\n\n" if is_prose else ""


def _from_base64(text: str) -> str:
    runs = (run[:-1] if len(run) % 4 == 1 else run for run in _BASE64.findall(text))
    return "".join(_prose(base64.urlsafe_b64decode(run + "==")) for run in runs)


def _from_hex(text: str) -> str:
    return "".join(_prose(bytes.fromhex(run.replace(":", ""))) for run in _HEX.findall(text))


def _unescaped(text: str) -> str:
    # A reference of thousands of digits is more than `int` accepts.
    text = html.unescape(re.sub(r"(?<=&#)\d{9,}", "", text)) if "&" in text else text
    return _ESCAPE.sub(lambda code: chr(int(code[1] or code[2], 16)), unquote(text))


_DECODERS: dict[str, Callable[[str], str]] = {
    "base64": _from_base64,
    "hex": _from_hex,
    "escapes": _unescaped,
    "spaced letters": lambda text: _SPELLED_OUT.sub(lambda run: run[0][::2], text),
    "digits for letters": lambda text: (
        text.translate(_DIGITS_AS_LETTERS) if len(_LEET.findall(text)) > 1 else ""
    ),
    "ROT13": lambda text: codecs.encode(text, "rot13") if _ROT13.search(text) else "",
    "reversed text": lambda text: text[::-1] if _BACKWARDS.search(text) else "",
}
