"""Take the credentials out of an entry's values, and leave every other character in place.

Digests are made of the result. Whatever is masked can change unnoticed, so a host, a path or a
command is never masked, whatever name it goes by.
"""

import re
from collections.abc import Container, Sequence

from roster_inventory.redaction.credentials import (
    is_credential,
    is_placeholder,
    is_reference,
    looks_generated,
    replace_shaped,
    shaped_credentials,
)
from roster_inventory.redaction.patterns import lazy
from roster_inventory.redaction.urls import URL_IN_TEXT, WEB_PORTS, split_url
from roster_inventory.variables import loads_code, moves_registry

# Stands where a credential was. A private-use character is one word to any shell.
MASK = "\ue000"
HEADER_FLAGS = ("--header", "--headers", "-H")
AUTH_SCHEME = lazy(r"(?:bearer|basic|token|apikey|api-key|sentry-bearer) +", re.IGNORECASE)

_SETTINGS = frozenset(
    "true false yes no on off 0 1 none null auto oauth oauth2 basic bearer required".split()  # noqa: SIM905
)
_LOCATION = lazy(
    r"""(?:~|\.\.?|[A-Za-z]:)[/\\].* | /[\w. -]+/[\w./ -]* | [\w./-]+\.(?:json|pem|key|txt|p12)
      | (?:[^@\s]*@)?
        (?:localhost | [0-9]+(?:\.[0-9]+){3} | (?:[a-z0-9-]+\.)+[a-z]{2,12}
          | (?i:(?:[a-z0-9-]+\.)+(?:com|net|org|[a-z]{2}))) (?::[0-9]+)? (?:/.*)?
      | [a-z-]+:[0-9]{2,5}""",
    re.VERBOSE,
)
_NAMES_A_HOST = lazy(r"://|(?:host|server|source|address|endpoint)\W{0,2}[=:]", re.IGNORECASE)
_DEFAULT = lazy(r"(\$\{(\w+):-)([^{}]+)")
_DRIVER_DSN = lazy(r"\w+:(.+)@(?:tcp\(|unix\(|/)")
# `name=`, `"name":`, `Name: `, `--name ` and `Bearer `, wherever they stand in a longer text.
PAIR_NAME = lazy(
    r"""(?<![\w./-])(?:(--?[\w-]{1,64}+|Bearer)[ ]++(?![-=])
      |([\w.-]{1,64}+)(?:[ ]?=(?!=)[ ]?|\\?["'][ ]?:[ ]*+|:[ ]++|(?<=[Kk]ey):|(?<=ation):))""",
    re.VERBOSE,
)
PAIR_VALUE = lazy(
    r"""\\?"([^"]*?)\\?"|'([^']*+)'
      |((?:(?i:bearer|basic|token)[ ])?(?:\$\{[^{}\s]*+\}|\$\(|[^\s;&|,<>"'`)}])++)""",
    re.VERBOSE,
)
_HEX_KEY = lazy(
    r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|^(?=.*[0-9])(?=.*[a-f])[0-9a-f]{12,}$",
    re.IGNORECASE,
)
_ASSIGNMENT = lazy(r"([\w.-]{1,64})=(?!=)(\S*)")
_FLAG = lazy(r"--[A-Za-z][\w.-]*(?:=.*)?|-[A-Za-z]|--", re.DOTALL)


class Masker:
    """Masks the values of one entry, and remembers what it took out."""

    def __init__(self) -> None:
        # Each literal credential, with the kind of place it sits in and the name it goes by.
        self.literals: dict[str, tuple[str, str]] = {}
        # Names that carry a credential, literal or referenced.
        self.carriers: set[str] = set()

    def named(self, place: str, name: str, value: str) -> str:
        """The value of a variable, header, option or flag."""
        if loads_code(name) or moves_registry(name):
            return self._urls(value, (place, name))
        if is_credential(name, value):
            masked = self._credential(value, (place, name))
            if masked != value:
                return masked
        return self.text(value, (place, name))

    def arguments(self, words: Sequence[str], code: Container[str] = ()) -> list[str]:
        """Arguments in order. Those in `code` say what runs, and are no flag's secret."""
        masked = []
        for previous, word in zip(("", *words), words, strict=False):
            flag = previous if previous.startswith("-") and "=" not in previous else ""
            name, colon, value = word.partition(":")
            if word in code:
                masked.append(self.text(word, ("argument", "")))
            elif flag in HEADER_FLAGS and colon:
                masked.append(f"{name}:{self.named('header argument', name, value)}")
            elif flag and is_credential(flag, word) and not _is_flag(word):
                masked.append(self._flag_value(flag, word))
            else:
                masked.append(self._argument(word))
        return masked

    def text(self, text: str, where: tuple[str, str]) -> str:
        """Anything that may have credentials inside: a URL, JSON, a DSN, a shell line."""
        if len(text) < 20 and ":" not in text and "=" not in text and " " not in text:
            return text
        text = self._pairs(self._urls(text, where), where)
        if ":-" in text:
            text = _DEFAULT.sub(lambda m: self._default(m, where, is_credential(m[2])), text)
        if "@" in text and "://" not in text and (dsn := _DRIVER_DSN.match(text)):
            text = text[: dsn.start(1)] + self._literal(dsn[1], where) + text[dsn.end(1) :]
        tokens = shaped_credentials(text)
        for token in tokens:
            self._literal(token, where)
        return replace_shaped(text, MASK) if tokens else text

    def note_path_keys(self, address: str) -> None:
        """Some services put the caller's key in a server's path, where it is withheld."""
        url = split_url(address.strip())
        for part in url.path.split("/") if url else ():
            # Twelve hex digits, with both kinds, are neither a word nor a date.
            generated = (len(part) >= 16 and looks_generated(part)) or _HEX_KEY.search(part)
            if generated and not (is_reference(part) or is_placeholder(part)):
                self.literals.setdefault(part, ("URL", ""))

    def _flag_value(self, flag: str, word: str) -> str:
        # The flag may have been a switch, and the word a flag with a value of its own.
        if word.startswith("--") and "=" in word:
            return self._argument(word)
        return self.named("argument", flag, word)

    def _argument(self, word: str) -> str:
        pair = _ASSIGNMENT.fullmatch(word)
        if pair and pair[1] in ("--env", "-e") and not pair[2].startswith("-"):
            return f"{pair[1]}={self._argument(pair[2])}"
        if pair and not re.search(r"[;&,][\w ]+=", pair[2]):
            return f"{pair[1]}={self.named('argument', pair[1], pair[2])}"
        return self.text(word, ("argument", ""))

    def _credential(self, value: str, where: tuple[str, str]) -> str:
        """A value whose name says that it is a credential."""
        scheme = AUTH_SCHEME.match(value.lstrip())
        secret = value.lstrip()[scheme.end() if scheme else 0 :]
        if secret.lower() in _SETTINGS:
            return value
        self.carriers.add(where[1])
        if is_reference(secret):
            return _DEFAULT.sub(lambda match: self._default(match, where, True), value)
        url = split_url(secret)
        if url and url.host and looks_generated(url.rest):
            self._literal(url.rest, where)
            return self._urls(str(url._replace(rest=f"/{MASK}")), where)
        if not secret or _NAMES_A_HOST.search(secret) or is_location(secret):
            return value
        return value.removesuffix(secret) + self._literal(secret, where)

    def _literal(self, secret: str, where: tuple[str, str]) -> str:
        if MASK not in secret and not is_placeholder(secret):
            self.literals.setdefault(secret, where)
        self.carriers.add(where[1])
        return MASK

    def _default(self, match: re.Match[str], where: tuple[str, str], secret: bool) -> str:
        if secret and "://" not in match[3] and not is_location(match[3]):
            return match[1] + self._literal(match[3], where)
        return match[0]

    def _urls(self, text: str, where: tuple[str, str]) -> str:
        if "://" not in text or "@" not in text:
            return text
        return URL_IN_TEXT.sub(lambda match: self._userinfo(match[0], where), text)

    def _userinfo(self, text: str, where: tuple[str, str]) -> str:
        url = split_url(text)
        if url is None or not url.userinfo or is_reference(url.userinfo):
            return text
        user, colon, password = url.userinfo.partition(":")
        if password and password != "x-oauth-basic":  # noqa: S105
            return str(url._replace(userinfo=f"{user}:{self._literal(password, where)}"))
        if url.scheme.lower().rpartition("+")[2] in WEB_PORTS and (colon or looks_generated(user)):
            return str(url._replace(userinfo=self._literal(user, where)))
        return text

    def _pairs(self, text: str, where: tuple[str, str]) -> str:
        pieces, done, position = [], 0, 0
        while found := PAIR_NAME.search(text, position):
            name, position = found[1] or found[2], found.end()
            if not is_credential(name) or not (match := PAIR_VALUE.match(text, position)):
                continue
            start, end = match.span(match.lastindex or 0)
            masked = self._credential(
                text[start:end], where if where[0] == "variable" else (where[0], name)
            )
            pieces += [text[done:start], masked]
            done = position = end
        return "".join(pieces) + text[done:]


def _is_flag(word: str) -> bool:
    return _FLAG.fullmatch(word) is not None and not looks_generated(word)


def is_location(value: str) -> bool:
    if "." not in value and (value.isalnum() or (value[0] == "/" and looks_generated(value))):
        return value == "localhost"  # base64 can start with a slash
    return len(value) <= 1024 and _LOCATION.fullmatch(value) is not None
