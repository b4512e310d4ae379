"""Keep one home's scan current. Each home has its own thread, so a dead mount stalls only it."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import nullcontext

from roster_agent.daemon.folders import Folder
from roster_agent.daemon.following import LINGER_SECONDS, PAUSE_SECONDS, SAVE_SECONDS
from roster_agent.daemon.pacing import ScanPacer, is_data, retry_delay, splayed
from roster_agent.daemon.scanning import LEISURELY, PROMPT, URGENT, Scanner
from roster_agent.daemon.watcher import Watcher
from roster_agent.delivery.compose import Part
from roster_agent.host.settings.keys import Settings

# Folders that have no watch are polled as often as this budget allows, at most once a second.
POLLED_PATHS_PER_SECOND = 150
# The sort of a scan that only follows up on the one before.
_FOLLOW_UP = "follow-up"


class Monitor:
    def __init__(
        self, scanner: Scanner, watcher: Watcher, settings: Settings, on_scan: Callable[[], None]
    ) -> None:
        self.scanner, self._watcher, self._on_scan = scanner, watcher, on_scan
        self._settings = settings
        # The last result, and when the last scan that looked at everything began.
        self.part: Part | None = None
        self.swept_at = float("-inf")
        self.watched: set[str] = set()
        self.polled: list[Folder] = []
        self._planned: list[Folder] = []
        self._folders: list[Folder] = []
        self._stamps: dict[str, int] = {}
        self._failures = 0
        self._wake = threading.Condition()
        self._pacer = ScanPacer()
        self._stopped = False
        self._sweep_asked = True
        self._sweep_due = self._poll_due = self._fast_poll_due = float("inf")
        # The busy files that were written since the follower was last asked about them.
        self._stirred: set[str] = set()
        self._follow_due = self._rest_due = float("inf")
        self._followed_at = float("-inf")

    def changed(self, sort: str, path: str | None = None) -> None:
        if busy := self.scanner.follower.file_of(path or sort):
            self._stir(busy)
            return
        if path and not is_data(sort):
            self.scanner.notice(path)
        self._call_for_scan(sort)

    def _stir(self, path: str) -> None:
        with self._wake:
            if not self._stirred:
                saved = time.monotonic() + SAVE_SECONDS
                self._follow_due = max(saved, self._followed_at + PAUSE_SECONDS)
                self._wake.notify()
            self._stirred.add(path)

    def _follow(self) -> None:
        with self._wake:
            paths, self._stirred, self._follow_due = self._stirred, set(), float("inf")
            self._followed_at = time.monotonic()
        for path in paths:
            if not self.scanner.follower.is_unchanged(path):
                self._call_for_scan(path)
        self._rest_due = time.monotonic() + LINGER_SECONDS

    def _rest(self) -> None:
        self._rest_due = float("inf")
        self.scanner.follower.rest()

    def _call_for_scan(self, sort: str) -> None:
        with self._wake:
            before = self._pacer.due
            self._pacer.changed(sort, time.monotonic())
            if self._pacer.due != before:
                self._wake.notify()

    def sweep(self, settings: Settings) -> None:
        with self._wake:
            self._settings, self._sweep_asked = settings, True
            self._wake.notify()

    def stop(self) -> None:
        with self._wake:
            self._stopped = True
            self._wake.notify()

    def run(self) -> None:
        while task := self._next_task():
            task()
        self._rest()
        self._watcher.arm(self.changed, [])

    def _next_task(self) -> Callable[[], None] | None:
        with self._wake:
            while not self._stopped:
                if self._sweep_asked:
                    self._sweep_asked = False
                    return lambda: self._scan(sweep=True, niceness=PROMPT)
                agenda: list[tuple[float, Callable[[], None]]] = [
                    (self._sweep_due, lambda: self._scan(sweep=True, niceness=LEISURELY)),
                    (self._poll_due, self._poll_all),
                    (self._fast_poll_due, self._poll_unwatched),
                    (self._follow_due, self._follow),
                    (self._rest_due, self._rest),
                ]
                if self._pacer.due is not None:
                    agenda += [(self._pacer.due, lambda: self._scan(sweep=False, niceness=URGENT))]
                due, task = min(agenda, key=lambda item: item[0])
                if (wait := due - time.monotonic()) <= 0:
                    return task
                self._wake.wait(wait)
        return None

    def _scan(self, *, sweep: bool, niceness: int) -> None:
        with self._wake:
            sorts = self._pacer.begin()
            promising = any(map(self._pacer.is_promising, sorts - {_FOLLOW_UP}))
        began = time.monotonic()
        # Watches and stamps come before the scan, so that no change can fall between them.
        self._arm()
        with self.scanner.expecting_news() if promising else nullcontext():
            part, folders = self.scanner.scan(self._settings, sweep=sweep, niceness=niceness)
        found_news, self.part = part != self.part, part
        now = time.monotonic()
        if sweep:
            self.swept_at, self._sweep_due = began, now + splayed(self._settings.sweep_seconds)
        with self._wake:
            self._pacer.end(sorts, found_news=found_news, now=now)
        if folders is None:
            self._failures += 1
            # The change that called for this scan is still unread, so the first retry is quick.
            pause = retry_delay(self._failures, None) * (1 if self._failures == 1 else 10)
            self._sweep_due = min(self._sweep_due, now + pause)
        else:
            # What was read before anything watched it, or shown as it no longer is, is read again.
            if not _covers(self._folders, folders) or self.scanner.replayed:
                self.changed(_FOLLOW_UP)
            self._failures, self._planned = 0, folders
        self._on_scan()

    def _arm(self) -> None:
        self._folders = self._planned
        self.watched = self._watcher.arm(self.changed, self._folders)
        self.polled = [
            folder
            for folder in self._folders
            if folder.pace != "rare" and folder.path not in self.watched
        ]
        self._stamps = dict(self._stamped(self._folders))
        self._poll_due = time.monotonic() + self._settings.poll_seconds
        self._plan_fast_poll()

    def _poll_all(self) -> None:
        self._poll(self._folders)
        self._poll_due = time.monotonic() + self._settings.poll_seconds

    def _poll_unwatched(self) -> None:
        self._poll(self.polled)
        self._plan_fast_poll()

    def _plan_fast_poll(self) -> None:
        # A whole folder's listing is taken to be as long as a typical package folder's.
        paths = sum(1 + len(folder.names) + 10 * folder.whole for folder in self.polled)
        seconds = max(1, paths / POLLED_PATHS_PER_SECOND) if paths else float("inf")
        self._fast_poll_due = time.monotonic() + seconds

    def _poll(self, folders: list[Folder]) -> None:
        for sort, stamp in self._stamped(folders):
            if stamp != self._stamps.get(sort):
                self._stamps[sort] = stamp
                self.changed(sort)

    def _stamped(self, folders: list[Folder]) -> Iterator[tuple[str, int]]:
        for folder in folders:
            yield from folder.stamps(deep=folder.path not in self.watched).items()


def _covers(armed: list[Folder], planned: list[Folder]) -> bool:
    known = {folder.path: folder for folder in armed}
    return all(
        (old := known.get(new.path)) and old.whole >= new.whole and {*old.names} >= {*new.names}
        for new in planned
    )
