"""Show the characters that a browser would hide or obey: controls, bidi marks, tags, fillers."""

import re

from markupsafe import Markup, escape

_UNUSUAL = re.compile(r"(?P<tags>[\U000e0020-\U000e007e]+)|[^\x20-\x7e\n\t]")
# Unicode calls these printable, but they draw nothing.
_BLANK = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0"
    "\U000e0100-\U000e01ef]"
)


def revealed(value: object, wrapper: str = "{}") -> Markup:
    """`value` as HTML, with each hidden character spelt out inside `wrapper`."""

    def spell(found: re.Match[str]) -> str:
        text = found[0]
        if found["tags"]:
            # Tag characters mirror ASCII, and a model reads them as that.
            message = escape("".join(chr(ord(char) - 0xE0000) for char in text))
            return wrapper.format(f"[hidden: {message}]")
        if text.isprintable() and not _BLANK.match(text):
            return text
        return wrapper.format(f"[U+{ord(text):04X}]")

    return Markup(_UNUSUAL.sub(spell, str(escape(value))))  # noqa: S704 - escaped just here


def marked(value: object) -> Markup:
    """For an element's content, where the hidden characters can stand out."""
    return revealed(value, '<mark class="hidden-text">{}</mark>')
