"""Find copies of known secrets in other text: whole, cut short, or encoded."""

import binascii
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property

from roster_inventory.redaction.patterns import lazy
from roster_inventory.redaction.tokens import MARK
from roster_inventory.redaction.urls import quoted
from roster_inventory.redaction.withholding import CREDENTIAL

# Shorter pieces occur by chance.
MIN_PIECE = 6
MAX_SECRETS, MAX_LENGTH = 500, 256

_WORD = lazy(rf"{MARK}|<credential>|<withheld>|(?:[^\s<]|<(?!withheld|credential)){{6,}}")
_UNLIKE_A_WORD = lazy(r"[0-9]|[a-z][A-Z].?[A-Z]|[A-Z]{2}[a-z]")
_URL_SAFE = str.maketrans("+/", "-_")


class Copies:
    """Holds secrets, and is never stored. Its time grows with the text, not with their number."""

    def __init__(self, secrets: Iterable[str]) -> None:
        # A short password may well be a server's name too, and hiding that would give it away.
        telling = {s for s in secrets if len(s) >= (MIN_PIECE if _UNLIKE_A_WORD.search(s) else 12)}
        self._secrets = sorted(telling)[:MAX_SECRETS]
        self._clean: set[str] = set()

    def removed(self, text: str, mark: Callable[[str], str] = lambda _: CREDENTIAL) -> str:
        if not self._secrets or len(text) < MIN_PIECE:
            return text
        for phrase in self._phrases:
            if phrase in text:
                text = text.replace(phrase, mark(phrase))
        return _WORD.sub(lambda match: self._word(match[0], mark), text)

    @cached_property
    def _phrases(self) -> list[str]:
        return [secret for secret in self._secrets if " " in secret]

    @cached_property
    def _pieces(self) -> dict[str, tuple[str, int]]:
        """Each short piece, with a spelling that has it and where."""
        return {
            spelling[at : at + MIN_PIECE]: (spelling, at)
            for secret in self._secrets
            for spelling in _spellings(secret[:MAX_LENGTH])
            for at in range(len(spelling) - MIN_PIECE + 1)
        }

    def _word(self, word: str, mark: Callable[[str], str]) -> str:
        if word in self._clean or word.startswith(("<withheld", CREDENTIAL)):
            return word
        shown, done, at, pieces = "", 0, 0, self._pieces
        while at <= len(word) - MIN_PIECE:
            if found := pieces.get(word[at : at + MIN_PIECE]):
                start, end = _extent(word, at, *found)
                copy = word[start:end]
                if copy == found[0] or len(copy) >= 16 or _UNLIKE_A_WORD.search(copy):
                    shown += word[done:start] + mark(copy) if start >= done else ""
                    # Another secret may begin like this one, and go on further.
                    done, at = max(done, end), max(at, end - MIN_PIECE)
            at += 1
        if not done:
            self._clean.add(word)
        return shown + word[done:]


def _extent(word: str, at: int, spelling: str, offset: int) -> tuple[int, int]:
    """How far the two agree on either side of a piece that they share."""
    start, end, shift = at, at + MIN_PIECE, offset - at
    while start > max(0, -shift) and word[start - 1] == spelling[start - 1 + shift]:
        start -= 1
    while end < min(len(word), len(spelling) - shift) and word[end] == spelling[end + shift]:
        end += 1
    return start, end


def _spellings(secret: str) -> Iterator[str]:
    data = secret.encode(errors="replace")
    # In a longer text, such as `user:password`, it can start at any of three offsets.
    for skipped in range(3):
        encoded = binascii.b2a_base64(data[skipped:], newline=False).decode().rstrip("=")
        yield from {encoded, encoded.translate(_URL_SAFE)}
    yield from (data.hex(), *{secret.lower(), secret.upper(), quoted(secret)} - {secret}, secret)
