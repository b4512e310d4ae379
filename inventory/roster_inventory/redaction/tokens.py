"""Find generated words in text that must otherwise stay readable: names, paths, hosts and prose.

This is stricter than `looks_generated`, which takes `getUserByID` for a machine's work.
"""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache

from roster_inventory.redaction.credentials import looks_generated, shaped_credentials
from roster_inventory.redaction.patterns import lazy
from roster_inventory.redaction.spelling import SHORTEST, is_gibberish
from roster_inventory.redaction.withholding import WITHHELD, keyed_digest

Mark = Callable[[str], str]

# Each pattern matches a mark first, to step over it: withholding twice must change nothing.
MARK = r"<withheld:[0-9a-f]{12,16}>"
_WORD = lazy(rf"{MARK}|[A-Za-z0-9_+-]{{10,}}")
_SLASHED = lazy(rf"{MARK}|[A-Za-z0-9_+/-]{{10,}}")
_SIGNED = lazy(rf"{MARK}|[A-Za-z0-9_+!#$%^&*-]{{{SHORTEST},}}")
_RUN = lazy(r"[A-Za-z0-9]{10,}")
_UUID = lazy(r"(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_GROUPS = lazy(r"(?<![^_-])(?:(?:[^_-]{4}-){3,}[^_-]{4}|(?:[^_-]{5}-){3,}[^_-]{5})(?![^_-])")
_PREFIX = lazy(r"^_?[a-z]{5,}(?:[A-Z][a-z]+)*[_-]")
_API_VERSION = lazy(r"[Vv][0-9](?:alpha|beta)[0-9]")
_DIGEST = lazy(r"[0-9a-f]{40}|[0-9a-f]{64}|[0-9a-f]{128}")
_NUMBER = lazy(r"[0-9]+")
_PART = lazy(r"[0-9]+|[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_JUMBLED = lazy(r"[a-z][A-Z]|[A-Za-z][0-9]|[0-9][A-Za-z]|[A-Z]{2}[a-z]")
_SEPARATOR = lazy(r"([/\\])")
_HOST = lazy(r"(://(?:[^\s/@]{0,300}@)?)([\w.-]++)")
_URL = lazy(r"(://\S*+)")
_ENCODED = lazy(r"[A-Za-z0-9+/_-]{16,}={0,2}")
# Programs name these folders' children by a hash, and a responder needs the real path.
_CACHES = frozenset(
    """_npx dlx .pnpm store archive-v0 builds-v0 environments-v2 workspaceStorage profiles
    Packages""".split()  # noqa: SIM905
)


def fingerprint(word: str) -> str:
    """The same on every laptop and in the collector, so only for a word too random to guess."""
    return f"<withheld:{keyed_digest(b'mcp-roster generated word', word)[:16]}>"


@lru_cache(maxsize=4096)
def is_token(word: str, shortest: int = 10) -> bool:
    if any(len(run) >= shortest and _is_random(run) for run in _RUN.findall(word)):
        return True
    # Dashes break a key into runs that are each too short to tell.
    joined = "".join(filter(str.isalnum, _PREFIX.sub("", word)))
    if len(joined) < 16:
        return False
    is_mixed = joined != joined.lower() and joined != joined.upper()
    choppy = is_mixed and len(_PART.findall(joined)) > 0.36 * len(joined)
    if choppy and len(joined) > 0.82 * len(_PREFIX.sub("", word)) and _oddness(joined) > -0.15:
        return True
    grouped = _GROUPS.search(word)
    return bool(_UUID.search(word) or (grouped and len(_JUMBLED.findall(grouped[0])) >= 3))


def _is_random(run: str) -> bool:
    size, numbers = len(run), len(_NUMBER.findall(_API_VERSION.sub("", run)))
    if run.isdigit():  # Shorter ones are dates, times and account numbers.
        return size >= 15
    if numbers >= 3 or (size >= 12 and numbers and not run.lower().strip("0123456789abcdef")):
        return True
    parts = _PART.findall(run)
    if sum(len(part) for part in parts if len(part) > 4 and _oddness(part) < -0.15) > size / 2:
        return size >= 16 and (numbers >= 2 or (numbers == 1 and size >= 24 and run.islower()))
    if size < 16:
        return size >= 12 and looks_generated(run) and _oddness(run) >= 0
    if not looks_generated(run):
        return _oddness(run) > -0.05
    choppy = size >= 24 and len(parts) > 0.3 * size
    return choppy or numbers >= 2 or _oddness(run) > -0.15 or not run.strip("abcdef")


def _oddness(word: str) -> float:
    """The share of rare letters less that of vowels: about -0.3 in words, and 0.1 at random."""
    letters = word.lower()
    rare, vowels = (sum(map(letters.count, group)) for group in ("jkqvwxz", "aeiou"))
    return (rare - vowels) / max(1, sum(map(str.isalpha, letters)))


def in_words(text: str, mark: Mark = fingerprint, shortest: int = 10) -> str:
    def shown(match: re.Match[str]) -> str:
        word, start = match[0], match.start()
        # Where digests belong, the threshold is higher too.
        pins = shortest > 10 and text[start - 1 : start] in ("@", "#", ":", "=")
        if word[0] == "<" or (pins and _DIGEST.fullmatch(word)):
            return word
        is_odd = shortest <= SHORTEST and is_gibberish(word)
        return mark(word) if is_odd or is_token(word, shortest) else word

    if len(text) < 10:
        return text
    for token in shaped_credentials(text):
        text = text.replace(token, mark(token))
    return _WORD.sub(shown, text)


def in_prose(text: str, mark: Mark = lambda _: WITHHELD) -> str:
    """Encoded sentences stay, since that is how instructions are hidden from a reviewer."""

    def shown(match: re.Match[str]) -> str:
        word, pieces = match[0], match[0].split("/")
        if word[0] == "<" or not any(map(_is_key, (word, *pieces))) or _hides_prose(word):
            return word
        # Base64 has slashes, so a key's neighbours may be more of it.
        return "/".join(mark(p) if _is_key(p) or _JUMBLED.search(p) else p for p in pieces)

    if len(text) < 10:
        return text
    for token in shaped_credentials(text):
        text = text.replace(token, mark(token))
    return _SLASHED.sub(shown, text)


def _is_key(word: str) -> bool:
    """Odd letters alone may be another language, or an instruction in a simple cipher."""
    return is_token(word) or (
        "/" not in word and bool(_JUMBLED.search(word)) and is_gibberish(word)
    )


def in_chosen(name: str, mark: Mark) -> str:
    """After `in_prose`. A name needs no such care, and may be a password with signs in it."""
    return _SIGNED.sub(
        lambda m: mark(m[0]) if m[0][0] != "<" and is_gibberish(m[0]) else m[0], name
    )


def _hides_prose(word: str, layers: int = 3) -> bool:
    from base64 import urlsafe_b64decode

    for decode in (bytes.fromhex, lambda text: urlsafe_b64decode(f"{text}===")):
        with suppress(ValueError):
            text = decode(word).decode()
            if _ENCODED.fullmatch(text):
                return layers > 1 and _hides_prose(text, layers - 1)
            if text.count(" ") >= 2 and in_words(text) == text:
                return True
    return False


@lru_cache(maxsize=4096)
def in_path(path: str, home: str = "") -> str:
    """Folder by folder, so that one path still lies below another. A home's own path stays."""
    if not _WORD.search(path):
        return path
    parts, given = _SEPARATOR.split(path), _SEPARATOR.split(home)[::2]
    folders, shared = parts[::2], 0
    while shared < min(len(folders), len(given)) and folders[shared] == given[shared]:
        shared += 1
    last = len(folders) - 1
    parts[::2] = [
        name if at < shared or (at and folders[at - 1] in _CACHES and at < last) else in_words(name)
        for at, name in enumerate(folders)
    ]
    return "".join(parts)


def in_host(host: str) -> str:
    """A tunnel's or a webhook's label is its key. Registered domains are public."""
    user, at, domain = host.rpartition("@")
    labels = domain.split(".")
    shown = [
        in_words(label, shortest=10 if after >= 2 else 16)
        for after, label in zip(reversed(range(len(labels))), labels, strict=True)
    ]
    return in_words(user) + at + ".".join(shown)


def in_line(text: str) -> str:
    """For what `Redactor` has shown: it took hosts, package names and real paths on trust."""
    if "://" not in text:
        return in_words(text, shortest=16)
    # A URL's path is withheld already, unless an admin has called its host public.
    parts = _URL.split(text)
    parts[::2] = [in_words(part, shortest=16) for part in parts[::2]]
    parts[1::2] = [_HOST.sub(lambda m: m[1] + in_host(m[2]), url) for url in parts[1::2]]
    return "".join(parts)


def in_version(text: str) -> str:
    return text if _DIGEST.fullmatch(text) else in_words(text, shortest=16)
