"""Text that must leave readable, such as a tool's description, loses only its secrets."""

import re
from collections.abc import Iterable

from roster_inventory.redaction.credentials import is_credential, looks_generated, replace_shaped
from roster_inventory.redaction.masking import PAIR_NAME
from roster_inventory.redaction.patterns import lazy
from roster_inventory.redaction.withholding import CREDENTIAL, WITHHELD

# Shorter values occur in prose by chance, and taking them out would say what they are.
MIN_CREDENTIAL = 4
MIN_WITHHELD = 6
# Each value costs one pass over each text.
MAX_VALUES = 500

_URL_PASSWORD = lazy(r"(://[^\s/:@]{0,100}:)[^\s/@]{1,200}(?=@)")
_TOKEN = lazy(r"[\"']?(?:(?i:bearer|basic) )?((?:[\w+/~-]|\.(?=\w)){12,}+=*)", re.ASCII)


class Scrubber:
    def __init__(self, credentials: Iterable[str] = (), withheld: Iterable[str] = ()) -> None:
        marks = {value: WITHHELD for value in withheld if len(value) >= MIN_WITHHELD}
        marks |= {value: CREDENTIAL for value in credentials if len(value) >= MIN_CREDENTIAL}
        kept = sorted(marks, key=lambda value: (marks[value], -len(value), value))[:MAX_VALUES]
        spellings = {spelling: marks[value] for value in kept for spelling in _spellings(value)}
        # Longest first, so that a value inside another does not leave the rest of it behind.
        self._marks = sorted(spellings.items(), key=lambda item: (-len(item[0]), item[0]))

    def without_values(self, text: str) -> str:
        """Less only the values that it was given."""
        for value, mark in self._marks:
            text = text.replace(value, mark)
        return text

    def scrub(self, text: str) -> str:
        text = self.without_values(text)
        if "://" in text:
            text = _URL_PASSWORD.sub(rf"\1{CREDENTIAL}", text)
        return _without_labelled_tokens(replace_shaped(text, CREDENTIAL))


def _spellings(value: str) -> tuple[str, ...]:
    from urllib.parse import quote, unquote

    return value, unquote(value), quote(value, safe="", errors="replace")


def _without_labelled_tokens(text: str) -> str:
    """`api_key=8f3a…` goes, while `token: the page to fetch` is prose and stays."""
    if not looks_generated(text):
        return text
    pieces, done, position = [], 0, 0
    while label := PAIR_NAME.search(text, position):
        position = label.end()
        if is_credential(label[1] or label[2]) and (token := _TOKEN.match(text, position)):
            position = token.end()
            if looks_generated(token[1]):
                pieces += [text[done : token.start(1)], CREDENTIAL]
                done = position
    return "".join(pieces) + text[done:]
