"""The process that reads a wrapped server's code: a command in, an artifact out, as JSON."""

import json
import sys
from contextlib import suppress
from functools import partial

from roster_agent.discover.homes import own_home
from roster_agent.enforce.cache import RecordingReader, keep
from roster_agent.enforce.measuring import READER
from roster_agent.enforce.subject import entry_for
from roster_agent.fingerprint.fingerprinter import Fingerprinter
from roster_agent.fingerprint.processes import Process, Processes
from roster_agent.fingerprint.reading.disk import Disk
from roster_agent.host.call_log.places import make_private, own_folder
from roster_agent.host.files.reader import Reader
from roster_agent.launch.understand import understand
from roster_inventory.records.code import Artifact


class _Started(Processes):
    """What one wrapper started. Its own interpreter, or another copy, is not this server's code."""

    def __init__(self, wrapper: int | None, disk: Disk) -> None:
        super().__init__(disk)
        self._wrapper = wrapper

    def running(self) -> list[Process]:
        everyone = super().running() if self._wrapper else []
        ours = (process for process in everyone if process.handle.pid == self._wrapper)
        started = (child for process in ours for child in process.family()[1:])
        return [child for child in started if READER not in child.argv]


def _read(command: list[str], reader: Reader, wrapper: int | None) -> Artifact | None:
    entry, cache = entry_for(command, reader.home.environ), own_folder(reader.home.path, "cache")
    with suppress(OSError):
        make_private(cache)
    fingerprinter = Fingerprinter(reader, cache, sweep=False, processes=partial(_Started, wrapper))
    artifact = fingerprinter.code(entry, understand(entry, reader)).artifact
    fingerprinter.save()
    return artifact


def measure(command: list[str], wrapper: int) -> Artifact | None:
    found = _read(command, Reader(home := own_home()), wrapper)
    # The system's image store is read past the recording reader.
    if found and found.kind != "image":
        with suppress(OSError):
            # As the next start would read it: nothing runs, and the dependencies are known.
            again = _read(command, recording := RecordingReader(home), None)
            if again and (again.path, again.sha256) == (found.path, found.sha256):
                keep(command, recording, again)
    return found


if __name__ == "__main__":
    json.dump(measure(*json.load(sys.stdin)), sys.stdout, default=vars)
