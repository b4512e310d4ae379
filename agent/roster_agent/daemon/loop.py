"""The daemon's main loop: follow the settings and the homes, and spool what the lookouts find."""

import logging
import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from queue import Empty, SimpleQueue

from roster_agent.daemon.children import Children
from roster_agent.daemon.monitor import Lookout
from roster_agent.daemon.requests import Requests
from roster_agent.daemon.scanning import Census, Scanner, take_census
from roster_agent.daemon.uploader import Courier
from roster_agent.daemon.watcher import Watcher
from roster_agent.delivery.compose import Part
from roster_agent.delivery.recorder import Recorder
from roster_agent.host.home import Home
from roster_agent.host.settings.sources import load_settings
from roster_agent.host.state.checkpoint import Ledger
from roster_agent.host.state.folder import StateFolder
from roster_agent.host.state.identity import Membership
from roster_agent.host.state.status import Activity, Status, current_status, publish
from roster_cli.errors import CommandError

TICK_SECONDS = 2
SETTINGS_SECONDS = 5
# How long finished homes wait for the others, when all were asked to scan at once.
STRAGGLER_SECONDS = 5
# The wall clock running this far ahead of a tick means that the laptop slept.
SLEEP_SECONDS = 30
_FEW_WATCHES = (
    "The system has no more watches, so some folders are polled; run `mcp-roster doctor`."
)

log = logging.getLogger("mcp-roster")


class Daemon:
    """Other threads only queue tasks; all of this class's state belongs to the one in `run`."""

    def __init__(self, state: StateFolder, only: Home | None) -> None:
        self._state, self._only = state, only
        self._tasks: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self._stopping = False
        self._settings = load_settings()
        self._membership = Membership.load(state)
        self._settings_due = 0.0
        self._children, self._watcher = Children(), Watcher()
        self._recorder, self._requests = Recorder(state), Requests(state)
        self._courier = Courier(
            self._children, state, self._recorder.spool, lambda: self._tasks.put(self._publish)
        )
        self._census = Census({})
        self._lookouts: dict[str, Lookout] = {}
        # A roll call asks every home to scan, and reports when all have, changed or not.
        self._roll_call: float | None = time.monotonic()
        self._first_answer: float | None = None
        self._answering: set[str] = set()
        self._status: Status | None = None

    def stop(self) -> None:
        """Safe in a signal handler, and from any thread."""
        self._stopping = True
        self._tasks.put(lambda: None)

    def run(self) -> None:
        try:
            claim = self._state.lock("daemon").acquire(timeout=1)
        except TimeoutError:
            raise CommandError(
                f"An agent is already running on {self._state.path}; see `mcp-roster status`."
            ) from None
        with claim, self._state.lock("scan"):
            try:
                self._publish()
                self._spawn(self._courier.run)
                self._spawn(self._count_homes)
                self._loop()
            finally:
                self._stopping = True
                self._courier.stop()
                for lookout in self._lookouts.values():
                    lookout.stop()
                self._children.stop()
                self._watcher.close()
                self._publish()

    def _loop(self) -> None:
        clock = time.time()
        while not self._stopping:
            with suppress(Empty):
                task = self._tasks.get(timeout=TICK_SECONDS)
                # The signal may have killed a scan too, which is no gap.
                if self._stopping:
                    return
                task()
            slept, clock = abs(time.time() - clock) > SLEEP_SECONDS, time.time()
            now = time.monotonic()
            if now >= self._settings_due:
                self._settings_due = now + SETTINGS_SECONDS
                self._follow_settings()
            if slept or self._requests.pending() - self._answering:
                self._call_roll()
            if self._roll_call is not None:
                self._check_roll(self._roll_call)
            elif now >= self._courier.due:
                self._record(even_unchanged=True)

    def _spawn(self, work: Callable[[], None]) -> None:
        """A thread's death ends the daemon: better restarted than running and blind."""

        def guarded() -> None:
            try:
                work()
            except Exception as error:
                self._tasks.put(partial(_reraise, error))

        threading.Thread(target=guarded, daemon=True).start()

    def _count_homes(self) -> None:
        while not self._stopping:
            self._tasks.put(partial(self._follow_homes, take_census(self._state, self._only)))
            if self._only:
                return
            time.sleep(self._settings.poll_seconds)

    def _follow_homes(self, census: Census) -> None:
        if census == self._census:
            return
        self._census, self._watcher.homes = census, len(census.homes)
        for place, lookout in list(self._lookouts.items()):
            if place not in census.homes or census.homes[place] != lookout.scanner.home:
                self._lookouts.pop(place).stop()
        for place in census.homes.keys() - self._lookouts.keys():
            scanner = Scanner(place, census.homes[place], self._state, self._children)
            self._lookouts[place] = Lookout(
                scanner, self._watcher, self._settings, lambda: self._tasks.put(self._scanned)
            )
            self._spawn(self._lookouts[place].run)
        if self._roll_call is None:
            self._call_roll()

    def _follow_settings(self) -> None:
        settings, membership = load_settings(), Membership.load(self._state)
        if self._settings.complete and not settings.complete:
            # Half-saved settings must not make the servers of an admin's clients look removed.
            settings = replace(self._settings, problems=settings.problems)
        if settings != self._settings:
            log.info("The settings changed.")
            self._settings = settings
            self._call_roll()
        elif membership != self._membership and not Ledger.load(self._state).delivered_digest:
            # Someone ran `enroll`, and that collector has heard nothing from us since.
            self._courier.due = 0
        self._membership = membership

    def _call_roll(self) -> None:
        self._answering = self._requests.pending()
        self._roll_call, self._first_answer = time.monotonic(), None
        for lookout in self._lookouts.values():
            lookout.sweep(self._settings)

    def _check_roll(self, called: float) -> None:
        answers = [lookout.swept_at >= called for lookout in self._lookouts.values()]
        if not any(answers):
            return
        self._first_answer = self._first_answer or time.monotonic()
        if all(answers) or time.monotonic() - self._first_answer > STRAGGLER_SECONDS:
            self._roll_call = None
            self._record(even_unchanged=True)
            self._requests.close(self._answering)

    def _scanned(self) -> None:
        # Before the first roll call ends, the homes that have not answered would all be gaps.
        if self._roll_call is None or all(lookout.part for lookout in self._lookouts.values()):
            self._record(even_unchanged=False)

    def _record(self, *, even_unchanged: bool) -> None:
        parts = [
            lookout.part or lookout.scanner.unseen("the first scan has not finished")
            for _, lookout in sorted(self._lookouts.items())
        ]
        changed = self._recorder.record([Part(gaps=self._census.gaps), *parts], self._settings)
        # A roll call ends by sending, so that it makes one report and not two.
        if (changed and self._roll_call is None) or even_unchanged:
            self._courier.send(self._settings)
        self._publish()

    def _publish(self) -> None:
        activity = self._activity()
        status = current_status(self._state, self._settings, activity)
        if status == self._status:
            return
        for problem in status.problems:
            if not self._status or problem not in self._status.problems:
                log.warning("%s", problem)
        self._status = status
        # With a full disk or a planted public folder, reports still matter more than status.
        with suppress(OSError, CommandError):
            activity.save(self._state)
            if self._state.is_system:
                publish(status)

    def _activity(self) -> Activity:
        if self._stopping:
            return Activity()
        lookouts = self._lookouts.values()
        polled = sum(len(lookout.polled) for lookout in lookouts)
        refused = self._watcher.refused and polled > 0
        problems = [self._recorder.problem, _FEW_WATCHES if refused else None]
        return Activity(
            pid=os.getpid(),
            homes=sum(lookout.scanner.home is not None for lookout in lookouts),
            watched_folders=sum(len(lookout.watched) for lookout in lookouts),
            polled_folders=polled,
            watches_refused=refused,
            problems=[problem for problem in problems if problem],
        )


def _reraise(error: Exception) -> None:
    raise error
