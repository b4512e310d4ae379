"""Deliver in a thread of its own, so that a slow or dead collector never stops the watching."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from roster_agent.daemon.children import Children, JobError
from roster_agent.daemon.pacing import retry_delay, splayed
from roster_agent.daemon.requests import Requests
from roster_agent.delivery.outcome import Outcome
from roster_agent.host.settings.keys import Settings
from roster_agent.host.state.checkpoint import Attempt
from roster_agent.host.state.fleet_key import fleet_key
from roster_agent.host.state.folder import StateFolder
from roster_agent.host.state.identity import Membership
from roster_agent.host.state.spool import Spool

ATTEMPT_SECONDS = 300
JOIN_SECONDS = 3
# The child keeps its own deadline. This is for when it cannot, as in a name lookup.
_GRACE_SECONDS = 1

log = logging.getLogger("mcp-roster")


def deliver(
    children: Children, state: StateFolder, settings: Settings, spool: Spool, seconds: float
) -> Outcome:
    try:
        answer, _ = children.run(
            "ship", state, settings, spool, seconds, seconds=seconds + _GRACE_SECONDS
        )
    except JobError as error:
        return Outcome(error=f"Delivery {error}; check the network and the collector.")
    return Outcome(**answer)


def join(children: Children, state: StateFolder, settings: Settings) -> Outcome:
    """Enrol, if the settings say how and the collector answers at once."""
    if (
        settings.collector
        and (settings.token or settings.token_file)
        and not Membership.load(state)
    ):
        with suppress(JobError):
            answer, _ = children.run(
                "join", state, settings, JOIN_SECONDS, seconds=JOIN_SECONDS + _GRACE_SECONDS
            )
            return Outcome(**answer)
    return Outcome()


def remember(state: StateFolder, attempt: Attempt) -> None:
    # Only `status` reads it, and a disk that takes nothing is reported elsewhere.
    with suppress(OSError):
        attempt.save(state)


class Uploader:
    def __init__(
        self, children: Children, state: StateFolder, spool: Spool, on_attempt: Callable[[], None]
    ) -> None:
        self._children, self._state, self._spool = children, state, spool
        self._on_attempt = on_attempt
        self._settings = Settings()
        self._wake = threading.Condition()
        self._asked = self._stopped = False
        self._not_before = 0.0
        self._failures = 0
        self._error: str | None = None
        # When the daemon should ask again: for a retry, or else for a heartbeat.
        self.due = float("inf")

    def enrol(self, settings: Settings) -> None:
        """Before the first scan. If the collector asks for a wait, the first report waits too."""
        self._settings, outcome = settings, join(self._children, self._state, settings)
        if outcome.retry_after is not None:
            self._conclude(outcome)
        for line in outcome.news:
            log.info("%s", line)

    def send(self, settings: Settings) -> None:
        """Try now, whatever our own backoff says. Only the collector's Retry-After delays it."""
        with self._wake:
            if settings.collector != self._settings.collector:
                self._not_before = 0.0
            self._settings, self._asked, self.due = settings, True, float("inf")
            self._wake.notify()

    def stop(self) -> None:
        with self._wake:
            self._stopped = True
            self._wake.notify()

    def run(self) -> None:
        while self._await_turn():
            key = fleet_key(self._state)
            outcome = deliver(
                self._children, self._state, self._settings, self._spool, ATTEMPT_SECONDS
            )
            if fleet_key(self._state) != key:
                # Identities depend on it.
                Requests(self._state).make()
            if not self._stopped:
                self._conclude(outcome)

    def _await_turn(self) -> bool:
        with self._wake:
            while not self._stopped:
                wait = self._not_before - time.monotonic()
                if self._asked and wait <= 0:
                    self._asked = False
                    return True
                self._wake.wait(wait if self._asked else None)
        return False

    def _conclude(self, outcome: Outcome) -> None:
        for line in outcome.news:
            log.info("%s", line)
        if outcome.error is None:
            self._failures, delay = 0, splayed(self._settings.heartbeat_seconds)
            remember(self._state, Attempt())
        else:
            self._failures = 1 if outcome.news else self._failures + 1
            delay = retry_delay(self._failures, outcome.retry_after)
            remember(self._state, Attempt(error=outcome.error, retry_at=int(time.time() + delay)))
            if outcome.error != self._error:
                log.warning("Waiting. %s", outcome.error)
        self._error = outcome.error
        self.due = time.monotonic() + delay
        if outcome.retry_after is not None:
            self._not_before = self.due
        self._on_attempt()
