"""The daemon's main loop: follow the settings and the homes, and spool what the monitors find."""

import logging
import os
import sys
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial
from queue import Empty, SimpleQueue

from roster_agent.daemon.children import Children
from roster_agent.daemon.enforcing import BackgroundEnforcer
from roster_agent.daemon.monitor import Monitor
from roster_agent.daemon.policy_poll import PolicyFollower
from roster_agent.daemon.reading import BackgroundReader
from roster_agent.daemon.requests import Requests
from roster_agent.daemon.scanning import HomeList, Scanner, list_homes
from roster_agent.daemon.uploader import Uploader
from roster_agent.daemon.watcher import Watcher
from roster_agent.delivery.compose import Part
from roster_agent.delivery.recorder import Recorder
from roster_agent.host.home import Home
from roster_agent.host.settings.sources import load_settings
from roster_agent.host.state.checkpoint import Checkpoint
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
_FOLDERS = ("requests", "spool")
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
        self._uploader = Uploader(
            self._children, state, self._recorder.spool, lambda: self._tasks.put(self._publish)
        )
        self._reader = BackgroundReader(self._children, state)
        self._enforcer = BackgroundEnforcer(self._children, state)
        self._listed = HomeList({})
        self._monitors: dict[str, Monitor] = {}
        # A roll call asks every home to scan, and reports when all have, changed or not.
        self._sweep_began: float | None = time.monotonic()
        self._first_answer: float | None = None
        self._answering: set[str] = set()
        self._status: Status | None = None
        self._locks = ExitStack()

    def stop(self) -> None:
        """Safe in a signal handler, and from any thread."""
        self._stopping = True
        self._tasks.put(lambda: None)

    def run(self) -> None:
        with self._locks:
            self._lock()
            try:
                self._publish()
                self._uploader.enrol(self._settings)
                self._spawn(self._uploader.run)
                self._spawn(self._reader.run)
                self._spawn(self._count_homes)
                self._spawn(PolicyFollower(self._children, self._state, lambda: self._settings).run)
                self._loop()
            finally:
                self._stopping = True
                self._uploader.stop()
                self._reader.stop()
                for monitor in self._monitors.values():
                    monitor.stop()
                self._children.stop()
                self._watcher.close()
                self._publish()

    def _lock(self) -> None:
        self._locks.close()
        try:
            self._locks.enter_context(self._state.lock("daemon").acquire(timeout=1))
        except TimeoutError:
            raise CommandError(
                f"An agent is already running on {self._state.path}; see `mcp-roster status`."
            ) from None
        self._locked = os.stat(self._state.file("daemon.lock"))
        self._locks.enter_context(self._state.lock("scan"))

    def _loop(self) -> None:
        self._clock = time.time()
        while not self._stopping:
            try:
                self._tick()
            except FileNotFoundError:
                if not self._mend_state():
                    raise

    def _tick(self) -> None:
        with suppress(Empty):
            task = self._tasks.get(timeout=TICK_SECONDS)
            # The signal may have killed a scan too, which is no gap.
            if self._stopping:
                return
            task()
        slept, self._clock = abs(time.time() - self._clock) > SLEEP_SECONDS, time.time()
        now = time.monotonic()
        if now >= self._settings_due:
            self._settings_due = now + SETTINGS_SECONDS
            self._mend_state()
            self._follow_settings()
        if slept or self._requests.pending() - self._answering:
            self._call_roll()
        self._enforcer.tick(self._settings)
        if self._sweep_began is not None:
            self._check_sweep(self._sweep_began)
        elif now >= self._uploader.due:
            self._record(even_unchanged=True)

    def _mend_state(self) -> bool:
        """Make the state folder again, if it was deleted. Says whether it was."""
        with suppress(FileNotFoundError):
            # `status` makes a missing lock file, which is not the one that is held.
            held = os.path.samestat(self._locked, os.stat(self._state.file("daemon.lock")))
            if held and all(os.path.exists(self._state.file(name)) for name in _FOLDERS):
                return False
        log.warning("%s was deleted, wholly or in part, and is made again.", self._state.path)
        for name in _FOLDERS:
            self._state.folder(name)
        self._lock()
        self._status = None
        self._call_roll()
        return True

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
            self._tasks.put(partial(self._follow_homes, list_homes(self._state, self._only)))
            if self._only:
                return
            time.sleep(self._settings.poll_seconds)

    def _follow_homes(self, listed: HomeList) -> None:
        if listed == self._listed:
            return
        self._listed, self._watcher.homes = listed, len(listed.homes)
        for place, monitor in list(self._monitors.items()):
            if place not in listed.homes or listed.homes[place] != monitor.scanner.home:
                self._monitors.pop(place).stop()
        for place in listed.homes.keys() - self._monitors.keys():
            scanner = Scanner(place, listed.homes[place], self._state, self._children)
            self._monitors[place] = Monitor(
                scanner, self._watcher, self._settings, lambda: self._tasks.put(self._scanned)
            )
            self._spawn(self._monitors[place].run)
        if self._sweep_began is None:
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
        elif membership != self._membership and not Checkpoint.load(self._state).delivered_digest:
            # Someone ran `enroll`, and that collector has heard nothing from us since.
            self._uploader.due = 0
        self._membership = membership

    def _call_roll(self) -> None:
        self._answering = self._requests.pending()
        self._sweep_began, self._first_answer = time.monotonic(), None
        for monitor in self._monitors.values():
            monitor.sweep(self._settings)

    def _check_sweep(self, called: float) -> None:
        answers = [monitor.swept_at >= called for monitor in self._monitors.values()]
        if not any(answers):
            return
        self._first_answer = self._first_answer or time.monotonic()
        if all(answers) or time.monotonic() - self._first_answer > STRAGGLER_SECONDS:
            self._sweep_began = None
            self._record(even_unchanged=True)
            self._requests.close(self._answering)

    def _scanned(self) -> None:
        self._reader.scanned(self._listed.homes, self._settings)
        # Before the first roll call ends, the homes that have not answered would all be gaps.
        if self._sweep_began is None or all(monitor.part for monitor in self._monitors.values()):
            self._record(even_unchanged=False)

    def _record(self, *, even_unchanged: bool) -> None:
        parts = [
            monitor.part or monitor.scanner.unseen("the first scan has not finished")
            for _, monitor in sorted(self._monitors.items())
        ]
        changed = self._recorder.record([Part(gaps=self._listed.gaps), *parts], self._settings)
        # A roll call ends by sending, so that it makes one report and not two.
        if (changed and self._sweep_began is None) or even_unchanged:
            self._uploader.send(self._settings)
        self._publish()

    def _publish(self) -> None:
        _return_memory()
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
        monitors = self._monitors.values()
        polled = sum(len(monitor.polled) for monitor in monitors)
        refused = self._watcher.refused and polled > 0
        problems = [self._recorder.problem, _FEW_WATCHES if refused else None]
        return Activity(
            pid=os.getpid(),
            homes=sum(monitor.scanner.home is not None for monitor in monitors),
            watched_folders=sum(len(monitor.watched) for monitor in monitors),
            polled_folders=polled,
            watches_refused=refused,
            problems=[problem for problem in problems if problem],
        )


def _return_memory() -> None:
    """glibc keeps what a scan's answer and a report took, a MiB or more, unless it is asked."""
    if sys.platform == "linux":
        import ctypes

        # musl has no such call.
        with suppress(AttributeError):
            ctypes.pythonapi.malloc_trim(0)


def _reraise(error: Exception) -> None:
    if isinstance(error, FileNotFoundError):
        # The loop would take it for a deleted state folder, and go on without the thread.
        raise CommandError(f"{error.filename} is gone; start the agent again.") from error
    raise error
