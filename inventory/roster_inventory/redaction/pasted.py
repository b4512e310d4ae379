"""Passwords that people paste into text, told by what stands around them.

Only one short word ever goes, and never a host or a path, so that a server cannot use this to
hide an instruction from a reviewer.
"""

import re
from collections.abc import Callable

from roster_inventory.redaction.credentials import is_credential, is_placeholder, is_reference
from roster_inventory.redaction.masking import PAIR_NAME, PAIR_VALUE, is_location
from roster_inventory.redaction.patterns import lazy
from roster_inventory.redaction.vocabulary import WORDS
from roster_inventory.redaction.withholding import CREDENTIAL

# Most text has none of these, and is not searched.
_SIGNS = ("=", ":", "@", " -", "--", "pass", "pw", "bearer")
# Beyond any word that could go. Without it, `key=key=…` takes quadratic time.
_REACH = 80
# The one group that matches is the password.
_IN_PLACE = lazy(
    r"""://[^\s/:@]{0,100}+:(?![0-9]+/)([^\s@]{1,64}+(?:@[^\s@/.]{0,32}+(?=@))*+)(?=@[\w\[])
      | (?<=\w):([^\s:]{1,64}?)(?=@(?:tcp|unix)\()
      | (?<![\w/.:@-])\w{1,64}+/([^\s/@]{1,64}+)(?=@[\w.-]{1,253}+:[0-9]{4,5}[/:])
      | (?<!\S)(?:-u|--user)[ =]?["']?[\w.@-]{1,64}+:(?![0-9]+\b)([^\s"']++)
      | \b(?:(?:mysql|mariadb)\w*+(?:[ ]\S{1,64}+){0,8}?[ ]-p|sshpass[ ]-p[ ]?)["']?([^\s"']++)""",
    re.VERBOSE,
)
_IN_WORDS = lazy(r"(?i)\b(?:password|passphrase|pwd?)(?: is|:)? ?[\"']?(?<=\W)([^\s\"',;)]++)")
_ONE_WORD = lazy(r"(?=.{4,48}$)[^\s<_./-]*+(?:[_./-][^\s<_./-]*+){0,3}")
# A ticket's key, as in `SEC-1234`, and the names of standards are none.
_UNLIKE_A_WORD = lazy(
    r"(?![A-Z]+-[0-9]+$|(?i:oauth|base|sha|utf|ed|x|v)-?[0-9]+\b)(?=.{6})(?=.*[A-Za-z]).*[0-9!#@]"
)
_ASSIGNED = lazy(r"""\w=$|["'] ?: *$""")


def without_passwords(text: str, mark: Callable[[str], str] = lambda _: CREDENTIAL) -> str:
    lower = text.lower()
    if not any(sign in lower for sign in _SIGNS):
        return text
    spans = [match.span(match.lastindex or 0) for match in _IN_PLACE.finditer(text)]
    spans += [match.span(1) for match in _IN_WORDS.finditer(text) if _is_odd(match[1])]
    for label in PAIR_NAME.finditer(text):
        name, after = label[1] or label[2], label.end()
        if is_credential(name) and (value := PAIR_VALUE.match(text, after, after + _REACH)):
            start, end = value.span(value.lastindex or 0)
            if text[start:end].lower().startswith(("bearer ", "basic ", "token ")):
                start = text.index(" ", start) + 1
            # `token: the page to fetch` and `key=name` are prose.
            is_sure = _ASSIGNED.search(label[0]) and not _is_any_key(name)
            spans += [(start, end)] if is_sure or _is_odd(text[start:end]) else []
    shown, done = "", 0
    for start, end in sorted(spans):
        if start >= done and _could_be_password(word := text[start:end].rstrip(".")):
            shown, done = shown + text[done:start] + mark(word), start + len(word)
    return shown + text[done:]


def _is_any_key(name: str) -> bool:
    name = name.lower()
    return name.endswith("key") and not any(w in name for w in ("api", "secret", "access", "priv"))


def _is_odd(word: str) -> bool:
    return _UNLIKE_A_WORD.match(word) is not None


def _could_be_password(word: str) -> bool:
    if not _ONE_WORD.fullmatch(word) or not word.isascii() or word.lower() in WORDS:
        return False
    return not (is_placeholder(word) or is_reference(word) or is_location(word))
