"""Put our part into a managed file, or take it out. A client sees the old file or the new one."""

import json
import os
import re
import stat
import sys
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import Any

from roster_agent.discover.own_rules import MARK, theirs
from roster_agent.discover.syntax import MAX_BYTES, parse
from roster_agent.enforce.managed.targets import Part, Target
from roster_agent.host.files.refusal import UnreadableError
from roster_agent.host.state.storage import write_file

# The company's file as it was, comments and all, to put back.
ORIGINAL = ".before-mcp-roster"
# Files that hold only this say nothing.
_EMPTY: tuple[dict[str, int], ...] = ({}, {"version": 1})


class NotWrittenError(Exception):
    """The message completes "the file ...", and quotes nothing."""


def is_current(target: Target, path: str, part: Part) -> bool:
    before, after = _change(target, path, part)
    return bool(before == after)


def keep(target: Target, path: str, part: Part) -> None:
    """With an empty part, nothing of ours is left. Raises NotWrittenError."""
    try:
        _remove_leftovers(path)
        before, after = _change(target, path, part)
        if before != after:
            _replace(target, path, before, after)
        if not target.is_shared or after is None or theirs(after) == after:
            _remove(path + ORIGINAL)
    except OSError as error:
        raise NotWrittenError(f"cannot be written ({error.strerror})") from None


def has_hook(path: str) -> bool:
    with suppress(OSError), open(path, "rb") as file:
        return b"roster_agent" in file.read(MAX_BYTES["jsonc"])
    return False


def closed_to_users(target: Target, path: str, root: str) -> str | None:
    """The file, or a folder of it below `root`, whose mode keeps some user's client out."""
    if sys.platform == "win32" or not os.path.exists(path):
        return None
    needs = {path: stat.S_IROTH}
    folders = (str(folder) for folder in Path(path).parents)
    needs |= dict.fromkeys(takewhile(lambda folder: folder != root, folders), stat.S_IXOTH)
    if not target.is_shared:
        # A drop-in is found by listing its folder.
        needs[os.path.dirname(path)] = stat.S_IROTH | stat.S_IXOTH
    with suppress(OSError):
        return next((it for it, bits in needs.items() if os.stat(it).st_mode & bits != bits), None)
    return path


def _change(target: Target, path: str, part: Part) -> tuple[Any, Any]:
    """What the file holds and what it should. None is no file."""
    before: Any
    try:
        before = _load(path)
    except NotWrittenError:
        if target.is_shared:
            raise
        # Ours, and broken: Claude Code does not start until it is mended.
        before = "damaged"
    if not target.is_shared:
        return before, _merged({}, part, mark=False) if part else None
    rest = theirs(before)
    if not part:
        is_ours_alone = rest != before and rest in _EMPTY and not os.path.exists(path + ORIGINAL)
        return before, None if is_ours_alone else rest
    return before, _merged(rest or {}, part, mark=True)


def _merged(document: dict[str, Any], part: Part, *, mark: bool) -> dict[str, Any]:
    for dotted, value in part.items():
        *outer, key = dotted.split(".")
        parent = document.setdefault(outer[0], {}) if outer else document
        if not isinstance(value, list):
            parent.setdefault(key, value)
            continue
        if not isinstance(parent, dict) or not isinstance(parent.setdefault(key, []), list):
            raise NotWrittenError(f"has a `{dotted}` that is not a list")
        # What the company also denies is theirs, and stays after a lift.
        added = [item for item in value if item not in parent[key]]
        parent[key] += added
        if mark and added and outer != ["hooks"]:
            document.setdefault(MARK, {})[dotted] = added
    return document


def _replace(target: Target, path: str, before: Any, after: Any) -> None:
    if after is None:
        os.unlink(path)
        return
    _make_folder(os.path.dirname(path))
    if os.path.islink(path):
        raise NotWrittenError("is a link, which another tool may manage")
    is_theirs = target.is_shared and before is not None
    status = os.stat(path) if is_theirs else None
    mode = stat.S_IMODE(status.st_mode) if status else 0o644
    group = status.st_gid if status else None
    if is_theirs and theirs(before) == before:
        with open(path, "rb") as file:
            write_file(path + ORIGINAL, file.read(), mode, group)
    elif is_theirs and theirs(after) == after and _is_original(path, after):
        os.replace(path + ORIGINAL, path)
        return
    write_file(path, json.dumps(after, indent=2).encode() + b"\n", mode, group)


def _is_original(path: str, document: Any) -> bool:
    with suppress(NotWrittenError):
        if (original := _load(path + ORIGINAL)) is not None:
            return bool(_said(original) == _said(document))
    return False


def _said(value: Any) -> Any:
    """Without the empty lists and the `version` that come and go with our part."""
    if not isinstance(value, dict):
        return value
    inner = {key: _said(item) for key, item in value.items() if (key, item) != ("version", 1)}
    return {key: item for key, item in inner.items() if item not in ([], {})}


def _load(path: str) -> dict[str, Any] | None:
    try:
        with open(path, "rb") as file:
            data = file.read(MAX_BYTES["jsonc"] + 1)
        if len(data) > MAX_BYTES["jsonc"]:
            raise NotWrittenError("is too large")
        document = parse("jsonc", data)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise NotWrittenError(f"cannot be read ({error.strerror})") from None
    except UnreadableError:
        raise NotWrittenError("is not valid JSON, so it was left alone") from None
    if not isinstance(document, dict | None):
        raise NotWrittenError("does not hold an object, so it was left alone")
    return document or {}


def _make_folder(folder: str) -> None:
    if not os.path.isdir(folder):
        _make_folder(os.path.dirname(folder))
        os.mkdir(folder)
        # Whatever the service's umask: every user's client must read it.
        os.chmod(folder, 0o755)  # noqa: S103
    # Any user may make a folder in ProgramData, and lead SYSTEM elsewhere with it.
    if sys.platform == "win32" and os.path.realpath(folder).lower() != folder.lower():
        raise NotWrittenError("is in a folder that is a link")


def _remove_leftovers(path: str) -> None:
    folder, name = os.path.split(path)
    staged = re.compile(rf"{re.escape(name)}({re.escape(ORIGINAL)})?\.[0-9a-f]{{12}}\.tmp")
    for each in filter(staged.fullmatch, os.listdir(folder) if os.path.isdir(folder) else ()):
        _remove(os.path.join(folder, each))


def _remove(path: str) -> None:
    # A read-only disk refuses even to remove what is not there.
    if os.path.lexists(path):
        os.unlink(path)
