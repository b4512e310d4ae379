"""Apply each new policy at once, and tell the collector, without waiting for a scan or a report."""

import logging
import threading
import time

from roster_agent.daemon.children import Children, JobError
from roster_agent.daemon.pacing import retry_delay, splayed
from roster_agent.enforce.stamps import stamp
from roster_agent.host.settings.keys import Settings
from roster_agent.host.state.enforcement import EnforcementState
from roster_agent.host.state.folder import StateFolder

SEND_SECONDS = 5
JOB_SECONDS = 60
RETRY_SECONDS, QUICK_RETRIES = 50, 15

log = logging.getLogger("mcp-roster")


def enforce_once(
    children: Children, state: StateFolder, settings: Settings, *, send: bool = True
) -> list[str]:
    """Returns lines for the log."""
    kept = EnforcementState(state)
    if not settings.enforce and kept.root() is None and not kept.has_news():
        return []
    try:
        lines, _ = children.run(
            "enforce", state, settings, SEND_SECONDS * send, seconds=JOB_SECONDS
        )
    except JobError as error:
        return [f"Applying the policy {error}."]
    return list(lines)


class BackgroundEnforcer:
    def __init__(self, children: Children, state: StateFolder) -> None:
        self._children, self._state = children, state
        self._kept = EnforcementState(state)
        self._seen: object = None
        self._thread: threading.Thread | None = None
        self._failures, self._retry_at = 0, float("inf")
        self._told: list[str] = []

    def tick(self, settings: Settings) -> None:
        """Three `stat` calls, unless something has changed."""
        kept = self._kept
        seen = (stamp(kept.policy_path), settings, stamp(kept.record_path), stamp(kept.sent_path))
        is_due = seen != self._seen or time.monotonic() >= self._retry_at
        if is_due and not (self._thread and self._thread.is_alive()):
            is_new = not isinstance(self._seen, tuple) or seen[:2] != self._seen[:2]
            self._seen, self._retry_at = seen, float("inf")
            if is_new or self._failures or self._kept.has_news():
                self._thread = threading.Thread(target=self._run, args=(settings,), daemon=True)
                self._thread.start()

    def _run(self, settings: Settings) -> None:
        lines = enforce_once(self._children, self._state, settings)
        for line in lines:
            if line not in self._told:
                log.warning("%s", line)
        self._told = lines
        is_done = not any(line.startswith("Applying") for line in lines)
        self._failures = 0 if is_done and not self._kept.has_news() else self._failures + 1
        if self._failures:
            # After a block the collector is busy, and someone is waiting for our word.
            soon = splayed(RETRY_SECONDS, 0.5) if self._failures <= QUICK_RETRIES else float("inf")
            self._retry_at = time.monotonic() + min(retry_delay(self._failures, None), soon)
