"""Paths as entries write them, for any platform, whichever one the agent runs on."""

import posixpath
from functools import lru_cache

from roster_agent.host.files.reader import Reader, UnreadableError
from roster_inventory.redaction.patterns import lazy

_ROOTED = lazy(r"[/\\~]|[A-Za-z]:[/\\]|\$|%\w+%")
_HOME = lazy(r"(?:~|\$HOME|\$\{(?:env:)?(?:HOME|USERPROFILE)\}|%USERPROFILE%)(?=/|$)")
_WINDOWS_SUFFIXES = (".exe", ".cmd", ".bat", ".ps1", ".com")
_VERSIONED = lazy(r"(python|pypy|node|php|ruby)(?:w|js|[0-9.]+[tw]?)")


@lru_cache(maxsize=256)
def program_name(path: str) -> str:
    """`npx` for `C:\\nodejs\\NPX.cmd`, and `python` for `/usr/bin/python3.12`."""
    name = path.replace("\\", "/").rpartition("/")[2].lower()
    if name.endswith(_WINDOWS_SUFFIXES):
        name = name[:-4]
    if name == "%comspec%":
        return "cmd"
    if name in ("npx-cli.js", "npm-cli.js"):
        return name[:3]
    versioned = _VERSIONED.fullmatch(name)
    return versioned[1] if versioned else name


def is_path(word: str) -> bool:
    """Whether the word starts as only a path does."""
    relative = word in (".", "..") or word.startswith(("./", "../", ".\\", "..\\"))
    return relative or (_ROOTED.match(word) is not None and word[0] not in "$%")


def within(folder: str | None, path: str) -> str:
    """Where a path leads from a folder, if the folder is known."""
    return path if folder is None or _ROOTED.match(path) else posixpath.join(folder, path)


def expand_home(path: str, home: str) -> str:
    """With forward slashes, and the home folder written out."""
    path = path.replace("\\", "/")
    match = _HOME.match(path)
    return home.replace("\\", "/") + path[match.end() :] if match else path


def file_mode(path: str, reader: Reader) -> int:
    """0 if the path is absent or not ours to see. Looking at a network path would call its host."""
    path = expand_home(path, reader.home.path)
    if not is_path(path) or path.startswith(("//", ".", "~")):
        return 0
    try:
        found = reader.stat(path)
    except UnreadableError:
        return 0
    return found.st_mode if found else 0
