"""The child's side of reading one home's code. This process opens files; the worker parses them."""

import time
from contextlib import closing
from functools import partial

from roster_agent.fingerprint.facts.cache import ResultCache
from roster_agent.fingerprint.facts.parsing import parse_file
from roster_agent.fingerprint.facts.reader import CodeReader
from roster_agent.fingerprint.fingerprinter import Seen
from roster_agent.fingerprint.reading.cache import DigestCache
from roster_agent.fingerprint.reading.disk import NoCodeError
from roster_agent.host.home import Home
from roster_agent.host.settings.keys import Settings
from roster_agent.host.state.folder import StateFolder
from roster_agent.host.state.readings import Readings, place_of
from roster_agent.scan import scan_home, scan_managed
from roster_audit.code.results import Result, unread
from roster_audit.code.tools.confined import ask, surveyor
from roster_audit.code.worker import UnreadFileError, Worker

# CPU seconds, of this process and the worker. A typical server needs less.
SERVER_SECONDS = 25


def read_home(home: Home | None, state: StateFolder, settings: Settings, seconds: float) -> bool:
    """Read the code that has no reading yet, for `seconds` of CPU. Return whether time ran out."""
    readings, place, since = Readings(state), place_of(home), time.time()
    due, DigestCache.read_only = readings.due(place), True
    # A scan of its own, since only a scan knows where the files of its digests lie.
    scan = partial(scan_home, home) if home else scan_managed
    scanned = scan(key=state.digest_key(), cache_dir=state.cache_dir, settings=settings)
    found = scanned.seen
    with (
        closing(ResultCache(state.cache_dir)) as cache,
        Worker(parse_file) as worker,
        surveyor() as lister,
    ):
        parse, survey = partial(_parse, worker), partial(ask, lister)

        def is_past(deadline: float) -> bool:
            return _cpu_seconds(worker, lister) > deadline

        ran_out, failures = False, []
        # What changed last goes first: its verdict must not wait for a first day's backlog.
        queue = sorted(found, key=_changed_at, reverse=True)
        for seen in queue:
            if not readings.lacks(seen.found.artifact):
                continue
            deadline = min(seconds, _cpu_seconds(worker, lister) + SERVER_SECONDS)
            reader = CodeReader(seen.disk, cache, parse, survey, since, scanned.outgoing)
            try:
                readings.add(seen.found.artifact, reader.read(seen, partial(is_past, deadline)))
            except NoCodeError:
                if is_past(seconds):
                    ran_out = True
                elif is_past(deadline):
                    # It goes on once the others have had their turn.
                    queue.append(seen)
            except Exception as error:
                # One server must not keep the others unread.
                failures.append(error)
    if failures:
        raise failures[0]
    if not any(readings.lacks(seen.found.artifact) for seen in found):
        readings.settle(place, due)
    return ran_out


def _parse(worker: Worker, name: str, data: bytes, digest: str, own: bool) -> Result:
    try:
        result: Result = worker.read(name, data, own)
    except UnreadFileError as error:
        return unread("timeout" if "seconds" in error.reason else "crashed", digest)
    return result


def _cpu_seconds(*workers: Worker) -> float:
    return time.process_time() + sum(worker.cpu_seconds for worker in workers)


def _changed_at(seen: Seen) -> float:
    status = seen.disk.stat(seen.found.artifact.path)
    return status.st_ctime if status else 0
