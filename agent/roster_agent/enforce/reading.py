"""The process that reads a wrapped server's code: a command in, an artifact out, as JSON."""

import json
import sys
from contextlib import suppress
from functools import cached_property
from typing import Any

from roster_agent.discover.homes import own_home
from roster_agent.enforce.cache import Witness, keep
from roster_agent.enforce.measuring import READER
from roster_agent.enforce.subject import entry_for
from roster_agent.fingerprint.fingerprinter import Fingerprinter
from roster_agent.fingerprint.processes import Processes
from roster_agent.host.call_log.places import make_private, own_folder
from roster_agent.host.files.reader import Reader
from roster_agent.launch.understand import understand
from roster_inventory.records.code import Artifact


class _Started(Processes):
    """What one wrapper started. Its own interpreter, or another copy, is not this server's code."""

    wrapper: int | None = None

    @cached_property
    def _listing(self) -> list[Any]:
        everyone = super()._listing if self.wrapper else []
        ours = (process for process in everyone if process.handle.pid == self.wrapper)
        started = (child for process in ours for child in process.family()[1:])
        return [child for child in started if READER not in child.argv]


class _Fingerprinter(Fingerprinter):
    def __init__(self, reader: Reader, wrapper: int | None) -> None:
        with suppress(OSError):
            make_private(own_folder(reader.home.path, "cache"))
        super().__init__(reader, own_folder(reader.home.path, "cache"), sweep=False)
        self._processes = _Started(self._disk)
        self._processes.wrapper = wrapper


def _read(command: list[str], reader: Reader, wrapper: int | None) -> Artifact | None:
    entry, fingerprinter = entry_for(command, reader.home.environ), _Fingerprinter(reader, wrapper)
    artifact = fingerprinter.code(entry, understand(entry, reader)).artifact
    fingerprinter.save()
    return artifact


def measure(command: list[str], wrapper: int) -> Artifact | None:
    found = _read(command, Reader(home := own_home()), wrapper)
    # The system's image store is read past the witness.
    if found and found.kind != "image":
        with suppress(OSError):
            # As the next start would read it: nothing runs, and the dependencies are known.
            again = _read(command, witness := Witness(home), None)
            if again and (again.path, again.sha256) == (found.path, found.sha256):
                keep(command, witness, again)
    return found


if __name__ == "__main__":
    json.dump(measure(*json.load(sys.stdin)), sys.stdout, default=vars)
