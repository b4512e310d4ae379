"""Read new code after its scan has been reported, one home at a time, and send the facts."""

import logging
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from roster_agent.daemon.children import Children, JobError
from roster_agent.host.home import Home
from roster_agent.host.settings.keys import Settings
from roster_agent.host.state.checkpoint import Attempt
from roster_agent.host.state.folder import StateFolder
from roster_agent.host.state.readings import WAITING, Readings

Homes = Mapping[str, Home | None]

# CPU seconds for a home: in one turn of the daemon's, and in `run --once`.
TURN_SECONDS, ONCE_SECONDS = 25, 100
# Wall seconds. A busy laptop gives work of low priority little time.
JOB_SECONDS, DELIVERY_SECONDS = 900, 30
# The report of a change goes first.
_PAUSE_SECONDS = 0.5
# The worker adds to it.
_NICENESS = 7
# Turns that follow each other at once. Past them, as after a failure, each pause doubles.
_FREE_TURNS, _MAX_PAUSE_SECONDS = 20, 6 * 3600

log = logging.getLogger("mcp-roster")


def read_once(
    children: Children, state: StateFolder, settings: Settings, homes: Homes
) -> list[str]:
    """For `run --once`. Returns lines to show."""
    readings, news = Readings(state), []
    for place in filter(readings.due, homes):
        try:
            if _read(children, state, settings, homes[place], ONCE_SECONDS, niceness=0):
                news.append(f"Some code in {place} is not read yet; the next run continues.")
        except JobError as error:
            news.append(f"Reading the code in {place} {error}.")
    return news


def deliver_facts(children: Children, state: StateFolder, settings: Settings) -> list[str]:
    """Returns lines for the log. What cannot leave now goes with the next report."""
    if Readings(state).paths(WAITING):
        with suppress(JobError):
            news: list[str] = children.run(
                "facts", state, settings, DELIVERY_SECONDS, seconds=DELIVERY_SECONDS + 1
            )[0]
            return news
    return []


def _read(
    children: Children,
    state: StateFolder,
    settings: Settings,
    home: Home | None,
    seconds: float,
    niceness: int,
) -> bool:
    """Whether its time ran out."""
    harmless = replace(settings, token=None, proxy=None)
    arguments = (home, state, harmless, seconds, niceness)
    return bool(children.run("read", *arguments, seconds=JOB_SECONDS)[0])


class _Progress(NamedTuple):
    """The turns that a home has had since its unread code last changed."""

    word: bytes
    turns: int = 0
    not_before: float = 0


class BackgroundReader:
    """Asleep unless a scan has found code with no reading."""

    def __init__(self, children: Children, state: StateFolder) -> None:
        self._children, self._state, self._readings = children, state, Readings(state)
        self._homes: Homes = {}
        self._settings = Settings()
        self._asked, self._stopped = threading.Event(), False
        self._turns: dict[str, _Progress] = {}

    def scanned(self, homes: Homes, settings: Settings) -> None:
        self._homes, self._settings = homes, settings
        self._asked.set()

    def stop(self) -> None:
        self._stopped = True
        self._asked.set()

    def run(self) -> None:
        wait = None
        while not self._stopped:
            self._asked.wait(wait)
            self._asked.clear()
            homes = self._homes
            for place in filter(self._readings.due, homes):
                if time.monotonic() >= self._not_before(place):
                    time.sleep(_PAUSE_SECONDS)
                    self._turn(place, homes[place])
            due = [self._not_before(place) for place in filter(self._readings.due, homes)]
            wait = max(0, min(due) - time.monotonic()) if due else None

    def _not_before(self, place: str) -> float:
        return self._progress(place).not_before

    def _progress(self, place: str) -> _Progress:
        """New code starts afresh, so one server that cannot be read delays no other's verdict."""
        word, last = self._readings.due(place), self._turns.get(place)
        return last if last and last.word == word else _Progress(word)

    def _turn(self, place: str, home: Home | None) -> None:
        work, last = (self._children, self._state, self._settings), self._progress(place)
        try:
            ran_out = _read(*work, home, TURN_SECONDS, _NICENESS)
        except JobError as error:
            ran_out = False
            if not last.turns and not self._stopped:
                log.warning("Reading the code in %s %s.", place, error)
        setbacks = last.turns + 1 - _FREE_TURNS * ran_out
        pause = min(2 ** min(setbacks, 20), _MAX_PAUSE_SECONDS) if setbacks > 0 else 0
        self._turns[place] = _Progress(last.word, last.turns + 1, time.monotonic() + pause)
        # While reports wait, as for a collector that asked for a pause, facts wait with them.
        for line in deliver_facts(*work) if not Attempt.load(self._state).error else ():
            log.info("%s", line)
