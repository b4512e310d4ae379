"""Take the new lines of a home's call log into the outbox: checked, scrubbed and bounded."""

import hashlib
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice
from typing import TYPE_CHECKING, Any

from roster_agent.host.call_log.chain import (
    FILE_BYTES,
    MAX_FILES,
    log_files,
    split_line,
)
from roster_agent.host.call_log.entries import LogEntry, bounded
from roster_agent.host.call_log.places import CALLS_FOLDER
from roster_agent.host.files.reader import Reader, UnreadableError
from roster_agent.host.home import Home
from roster_agent.host.state.batches import FOLDER, waiting_batches
from roster_agent.host.state.folder import StateFolder
from roster_agent.host.state.storage import DamagedFileError, load, save, write_file
from roster_inventory.codec import InvalidRecordError, fit, parse, serialize
from roster_inventory.identity import server_id
from roster_inventory.outgoing import Outgoing
from roster_inventory.records.calls import MAX_CALLS, MAX_NAME, CallBatch, Link
from roster_inventory.records.install import Gap
from roster_inventory.records.policy import VIOLATIONS
from roster_inventory.redaction.scrubbing import Scrubber

if TYPE_CHECKING:
    from roster_agent.scan import Scan

# For one home. Past this, calls wait in its log.
MAX_WAITING = 40


@dataclass(frozen=True, kw_only=True)
class Bookmark:
    """How far a home's log has been read. If those bytes have changed, all is read again."""

    file: str = ""
    size: int = 0
    sha256: str = ""
    batches: int = 0


def collect_calls(
    scan: "Scan", home: Home, state: StateFolder, hooked: Iterable[str] = ()
) -> "Scan":
    """Return the scan, with the log to watch and a gap if the log could not be read.

    The hook logs a server by its id alone. `hooked` are the identities that it may have meant.
    """
    logging = (item.server for item in scan.installs if item.wrapped or item.hooked)
    servers = {server_id(identity): identity for identity in (*hooked, *logging)}
    folder = os.path.join(home.path, CALLS_FOLDER)
    scan = replace(scan, watch=(*scan.watch, folder))
    try:
        # If our own disk is full, the calls wait where they are.
        with suppress(OSError):
            _collect(Reader(home), folder, state, servers, scan.outgoing)
    except UnreadableError as error:
        gap = Gap(path=folder, reason=f"the call log was not read: {error.reason}")
        return replace(scan, gaps=(*scan.gaps, fit(gap)))
    return scan


def _collect(
    reader: Reader, folder: str, state: StateFolder, servers: Mapping[str, str], outgoing: Outgoing
) -> None:
    if not (names := log_files(reader.list_names(folder)[0])[-MAX_FILES:]):
        return
    home = hashlib.sha256(os.fsencode(reader.home.path)).hexdigest()[:16]
    stem = os.path.join(state.folder(FOLDER), home)
    try:
        mark = load(f"{stem}.json", Bookmark) or Bookmark()
    except DamagedFileError:
        mark = Bookmark()
    mine = [path for path in waiting_batches(state) if path.startswith(stem)]
    room = MAX_WAITING - len(mine)
    batches = max([mark.batches, *(int(path[len(stem) + 1 :][:12]) for path in mine)])
    for name, data, start in _unread(reader, folder, names, mark):
        if room <= 0:
            return
        links = _links(data[start:], servers)
        while chunk := tuple(islice(links, MAX_CALLS)):
            batches, room = batches + 1, room - 1
            batch = fit(CallBatch(user=reader.home.user[:MAX_NAME], links=chunk))
            write_file(f"{stem}-{batches:012d}.batch", serialize(outgoing.release(batch)))
        mark = Bookmark(file=name, size=len(data), sha256=_sha256(data), batches=batches)
        save(f"{stem}.json", mark)


def _unread(
    reader: Reader, folder: str, names: list[str], mark: Bookmark
) -> Iterator[tuple[str, bytes, int]]:
    """Each file that has news: its name, its whole lines, and where the news starts."""

    @cache
    def whole_lines(name: str) -> bytes:
        data = reader.read_bytes(os.path.join(folder, name), 2 * FILE_BYTES)
        return data[: data.rfind(b"\n") + 1]

    known = mark.file in names and _sha256(whole_lines(mark.file)[: mark.size]) == mark.sha256
    for name in names[names.index(mark.file) :] if known else names:
        start = mark.size if known and name == mark.file else 0
        if len(data := whole_lines(name)) > start:
            yield name, data, start


def _links(data: bytes, servers: Mapping[str, str]) -> Iterator[Link]:
    """A line that is not an entry is left out, and the collector sees a gap in the chain."""
    scrub = cache(Scrubber().scrub)
    for claimed, body in filter(None, map(split_line, data.split(b"\n"))):
        try:
            entry = parse(LogEntry, body)
        except InvalidRecordError:
            continue
        texts = ("client", "tool", "violation", "server", "version", "path")
        shown: dict[str, Any] = {
            name: scrub(text) for name in texts if (text := vars(entry.call)[name])
        }
        shown["also"] = tuple(name for name in entry.call.also if name in VIOLATIONS)
        if listed := next(filter(None, map(servers.get, entry.server_ids)), None):
            shown["server"] = listed
        yield Link(
            log=entry.log,
            number=entry.number,
            previous=entry.previous,
            hash=claimed,
            call=bounded(replace(entry.call, **shown)),
            altered=_sha256(body) != claimed,
        )


def _sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
