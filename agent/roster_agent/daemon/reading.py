"""Read new code after its scan has been reported, one home at a time, and send the facts."""

import logging
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

from roster_agent.daemon.children import Children, JobError
from roster_agent.daemon.pacing import retry_delay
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


class BackgroundReader:
    """Asleep unless a scan has found code with no reading."""

    def __init__(self, children: Children, state: StateFolder) -> None:
        self._children, self._state, self._readings = children, state, Readings(state)
        self._homes: Homes = {}
        self._settings = Settings()
        self._asked, self._stopped = threading.Event(), False
        # Per home: how many turns in a row came to nothing, and when the next may begin.
        self._setbacks: dict[str, tuple[int, float]] = {}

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
        return self._setbacks.get(place, (0, 0))[1]

    def _turn(self, place: str, home: Home | None) -> None:
        work = self._children, self._state, self._settings
        setbacks = self._setbacks.pop(place, (0, 0))[0] + 1
        try:
            ran_out = _read(*work, home, TURN_SECONDS, _NICENESS)
        except JobError as error:
            ran_out = False
            if setbacks == 1 and not self._stopped:
                log.warning("Reading the code in %s %s.", place, error)
        if not ran_out and self._readings.due(place):
            self._setbacks[place] = setbacks, time.monotonic() + retry_delay(setbacks, None)
        # While reports wait, as for a collector that asked for a pause, facts wait with them.
        for line in deliver_facts(*work) if not Attempt.load(self._state).error else ():
            log.info("%s", line)
