"""One client's copy of one server's tools, and the shapes in which copies lie on disk."""

import os
import time
from collections.abc import Callable
from typing import Any, NamedTuple

from roster_agent.discover.syntax import parse
from roster_agent.host.files.reader import Reader, UnreadableError

MAX_FILE_BYTES = 16 * 2**20
MAX_FOLDER_BYTES = 32 * 2**20
# A client rewrites a folder one file at a time. It has finished when it has been still this long.
SETTLED_SECONDS = 0.2
_SETTLING_TRIES = 3
HALF_WRITTEN = "the client has not finished writing it"

# The tools as stored, and the server's instructions.
Contents = tuple[Any, Any]


class Copy(NamedTuple):
    path: str
    modified: float
    # Raises UnreadableError or FileNotFoundError.
    read: Callable[[], Contents]


def held(path: str, modified: float, tools: Any, instructions: Any = "") -> Copy:
    return Copy(path, modified, lambda: (tools, instructions))


def torn(path: str, modified: float, reason: str) -> Copy:
    """It stays in the running, since an older copy in its place would read as a change."""

    def read() -> Contents:
        raise UnreadableError(reason)

    return Copy(path, modified, read)


def modified(reader: Reader, path: str) -> float:
    try:
        found = reader.stat(path)
    except UnreadableError:
        return 0
    return found.st_mtime if found else 0


def file_per_tool(reader: Reader, folder: str, instructions: str) -> Copy:
    def state() -> dict[str, float]:
        names = [name for name in reader.list_names(folder)[0] if not name.startswith(".")]
        paths = [os.path.join(folder, name) for name in names if name.endswith(".json")]
        return {path: modified(reader, path) for path in (folder, instructions, *sorted(paths))}

    def read() -> Contents:
        before = first
        for _ in range(_SETTLING_TRIES):
            age = time.time() - max(before.values())
            if 0 <= age < SETTLED_SECONDS:
                time.sleep(SETTLED_SECONDS - age)
            reader.touched.update(before)
            texts = _read_all(reader, list(before)[1:])
            if (after := state()) == before:
                tools = [parse("json", data) for data in texts[1:]]
                if not tools or None in tools:
                    break
                return tools, texts[0].decode("utf-8-sig", errors="replace")
            before = after
        raise UnreadableError(HALF_WRITTEN)

    reader.touched.add(folder)
    try:
        first = state()
    except UnreadableError as error:
        return torn(folder, modified(reader, folder), error.reason)
    return Copy(folder, max(first.values()), read)


def _read_all(reader: Reader, paths: list[str]) -> list[bytes]:
    texts, left = [], MAX_FOLDER_BYTES
    for path in paths:
        try:
            texts.append(reader.read_bytes(path, min(left, MAX_FILE_BYTES)))
        except FileNotFoundError:
            texts.append(b"")
        left -= len(texts[-1])
    return texts
