"""Names that people choose, into which they paste URLs and whole command lines."""

import re

from roster_inventory.redaction.masking import MASK, Masker
from roster_inventory.redaction.pasted import without_passwords
from roster_inventory.redaction.patterns import lazy
from roster_inventory.redaction.tokens import fingerprint, in_chosen, in_line, in_prose
from roster_inventory.redaction.urls import URL_IN_TEXT
from roster_inventory.redaction.withholding import CREDENTIAL, Redactor

_SIMPLE = lazy(r"[\w./-]*")
# A URL without its scheme: a password before a host, or a query after a path.
_BARE_SECRET = lazy(r"(?<=\w:)[^\s:@/<>]{1,200}(?=@\w)|(?<=[?&])[\w.-]{1,64}=[^\s&<]++")


def in_name(name: str, key: bytes | None = None) -> str:
    """With a laptop's `key`, even guessable parts are told apart."""
    show = Redactor(key)
    mark = show.withhold if key else fingerprint
    if not _SIMPLE.fullmatch(name):

        def url(match: re.Match[str]) -> str:
            return match[0] if "<withheld:" in match[0] else in_line(show.value(match[0]))

        name = _BARE_SECRET.sub(lambda match: show.withhold(match[0]), URL_IN_TEXT.sub(url, name))
        masker = Masker()
        masked = masker.text(name, ("", ""))
        if MASK in masked:
            marks = "".join(map(show.withhold, masker.literals)) if key else ""
            name = masked.replace(MASK, marks or CREDENTIAL, 1).replace(MASK, CREDENTIAL)
        name = without_passwords(name, show.withhold) if key else without_passwords(name)
    return in_chosen(in_prose(name, mark), mark)


def in_identity(identity: str) -> str:
    """The same on every laptop. The collector applies it to what older agents told it."""
    return in_name(identity) if identity.startswith("named:") else in_line(identity)
