"""One round: scan every home, spool the inventory, and deliver all that waits."""

import time
from concurrent.futures import ThreadPoolExecutor

from roster_agent.daemon.children import Children
from roster_agent.daemon.enforcing import enforce_once
from roster_agent.daemon.reading import deliver_facts, read_once
from roster_agent.daemon.requests import Requests
from roster_agent.daemon.scanning import PROMPT, Scanner, list_homes
from roster_agent.daemon.uploader import deliver, join, remember
from roster_agent.delivery.compose import Part
from roster_agent.delivery.outcome import Outcome
from roster_agent.delivery.recorder import Recorder
from roster_agent.host.home import Home
from roster_agent.host.settings.keys import Settings
from roster_agent.host.state.checkpoint import Attempt
from roster_agent.host.state.fleet_key import fleet_key
from roster_agent.host.state.folder import StateFolder
from roster_cli.errors import CommandError

# With starting up and the child's grace, this gives up within ten seconds.
ROUND_SECONDS = 8
# Delivery gets this long even after a slow scan.
MIN_DELIVERY_SECONDS = 4


def run_once(state: StateFolder, settings: Settings, only: Home | None) -> Outcome:
    began, children = time.monotonic(), Children()
    try:
        news = join(children, state, settings).news
        key = fleet_key(state)
        outcome = _round(state, settings, only, children, began)
        if outcome.error is None and fleet_key(state) != key:
            # The key came with the receipt, and identities depend on it.
            news += outcome.news
            outcome = _round(state, settings, only, children, time.monotonic())
        outcome.news += enforce_once(children, state, settings, send=outcome.error is None)
        # After the report, so that a change is told before its verdict is known.
        outcome.news += read_once(children, state, settings, list_homes(state, only).homes)
        if outcome.error is None:
            outcome.news += deliver_facts(children, state, settings)
    finally:
        children.stop()
    remember(state, Attempt(error=outcome.error))
    return Outcome(news=news + outcome.news, error=outcome.error)


def _round(
    state: StateFolder, settings: Settings, only: Home | None, children: Children, began: float
) -> Outcome:
    recorder = Recorder(state)
    _scan_or_ask(state, settings, only, children, recorder)
    deadline = max(began + ROUND_SECONDS, time.monotonic() + MIN_DELIVERY_SECONDS)
    news: list[str] = []
    while True:
        outcome = deliver(children, state, settings, recorder.spool, deadline - time.monotonic())
        news += outcome.news
        pause = outcome.retry_after
        if pause is None or time.monotonic() + pause + 1 > deadline:
            return Outcome(news=news, error=outcome.error)
        time.sleep(pause)


def scan_all(
    state: StateFolder, settings: Settings, only: Home | None, children: Children
) -> list[Part]:
    listed = list_homes(state, only)

    def scan(place: str) -> Part:
        scanner = Scanner(place, listed.homes[place], state, children)
        return scanner.scan(settings, sweep=True, niceness=PROMPT)[0]

    with ThreadPoolExecutor(len(listed.homes)) as pool:
        return [Part(gaps=listed.gaps), *pool.map(scan, listed.homes)]


def _scan_or_ask(
    state: StateFolder,
    settings: Settings,
    only: Home | None,
    children: Children,
    recorder: Recorder,
) -> None:
    """Of two scanners, the slower would spool an older picture last. So a daemon scans for us."""
    lock, requests, request = state.lock("scan"), Requests(state), None
    deadline = time.monotonic() + settings.scan_timeout_seconds + ROUND_SECONDS
    try:
        while request is None or request in requests.pending():
            try:
                lock.acquire(timeout=0)
            except TimeoutError:
                if time.monotonic() > deadline:
                    raise CommandError("The running agent did not scan; restart it.") from None
                request = request or requests.make()
                time.sleep(0.05)
            else:
                with children.expecting("ship"):
                    recorder.record(scan_all(state, settings, only, children), settings)
                return
    finally:
        lock.release()
        requests.close([request] if request else [])
