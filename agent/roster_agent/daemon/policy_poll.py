"""Hear of a block or a lift within a minute: poll for the mark, and fetch only when it moves."""

import logging
import time
from collections.abc import Callable

from roster_agent.daemon.children import Children, JobError
from roster_agent.daemon.pacing import retry_delay, splayed
from roster_agent.delivery.marks import MarkClient, UnusualProxyError, Way
from roster_agent.delivery.outcome import Outcome
from roster_agent.host.settings.keys import Settings
from roster_agent.host.state.folder import StateFolder
from roster_agent.host.state.identity import Membership, collector_address

# With the fetch and the rewriting of deny lists, this must stay under a minute.
POLL_SECONDS = 45
FETCH_SECONDS = 60
_TICK_SECONDS = 2
_QUICK_TRIES, _PATIENT_TRIES = 6, 2

log = logging.getLogger("mcp-roster")


class PolicyFollower:
    def __init__(
        self, children: Children, state: StateFolder, settings: Callable[[], Settings]
    ) -> None:
        self._children, self._state, self._settings = children, state, settings
        self._client: MarkClient | None = None
        # By the wall clock, which runs on in sleep: a laptop that wakes is overdue.
        self._polled_at = self._wait = self._fetch_from = 0.0
        self._misses = self._failures = 0
        self._held = self._wanted = ""
        self._error: str | None = None

    def run(self) -> None:
        while True:
            self.step(time.time())
            time.sleep(_TICK_SECONDS)

    def step(self, now: float) -> None:
        if 0 <= now - self._polled_at < self._wait:
            return
        if now - self._polled_at > self._wait + POLL_SECONDS:
            self._misses = 0
        self._polled_at, self._wait = now, splayed(POLL_SECONDS)
        if not (client := self._connect()):
            return
        try:
            mark = client.ask()
        except UnusualProxyError:
            self._fetch(client.way, None)
            return
        self._misses = self._misses + 1 if mark is None else 0
        if client.retry_after:
            self._wait = splayed(client.retry_after, 0.5)
        elif client.timed_out and self._misses > _PATIENT_TRIES:
            # After a restart the whole fleet shakes hands anew, and must not keep on at once.
            self._wait = splayed(min(POLL_SECONDS * (self._misses - _PATIENT_TRIES), 180), 0.5)
        elif 0 < self._misses <= _QUICK_TRIES:
            # Just after waking, the network is often a few seconds away.
            self._wait = min(self._wait, splayed(3 * self._misses, 0.5))
        if mark and mark != self._held:
            self._follow(client.way, mark, now)

    def _follow(self, way: Way, mark: str, now: float) -> None:
        if mark != self._wanted:
            self._wanted, self._failures = mark, 0
        if self._failures and time.time() < self._fetch_from:
            return
        if (outcome := self._fetch(way, mark)).error is None:
            self._held = mark
            return
        self._failures += 1
        delay = retry_delay(self._failures, outcome.retry_after)
        self._fetch_from = time.time() + delay
        self._wait = min(self._wait, delay + max(0, time.time() - now))

    def _connect(self) -> MarkClient | None:
        settings, membership = self._settings(), Membership.load(self._state)
        if not membership or collector_address(membership, settings) != membership.collector:
            return None
        way = Way(membership.collector, membership.ca_file or settings.ca_file, settings.proxy)
        if self._client is None or self._client.way != way:
            self._client, self._held = MarkClient(way), ""
        return self._client

    def _fetch(self, way: Way, mark: str | None) -> Outcome:
        arguments = self._state, self._settings(), way, mark, FETCH_SECONDS
        try:
            answer, _ = self._children.run("policy", *arguments, seconds=FETCH_SECONDS + 1)
            outcome = Outcome(**answer)
        except JobError as error:
            outcome = Outcome(error=f"Fetching the policy {error}; the last good one stays.")
        for line in outcome.news:
            log.info("%s", line)
        if outcome.error not in (None, self._error):
            log.warning("%s", outcome.error)
        self._error = outcome.error
        return outcome
