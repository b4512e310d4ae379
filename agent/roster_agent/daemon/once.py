"""One round: scan every home, spool the inventory, and deliver all that waits."""

import time
from concurrent.futures import ThreadPoolExecutor

from roster_agent.daemon.children import Children
from roster_agent.daemon.requests import Requests
from roster_agent.daemon.scanning import PROMPT, Scanner, list_homes
from roster_agent.daemon.uploader import deliver, remember
from roster_agent.delivery.compose import Part
from roster_agent.delivery.outcome import Outcome
from roster_agent.delivery.recorder import Recorder
from roster_agent.host.home import Home
from roster_agent.host.settings.keys import Settings
from roster_agent.host.state.checkpoint import Attempt
from roster_agent.host.state.folder import StateFolder
from roster_cli.errors import CommandError

# With starting up and the child's grace, this gives up within ten seconds.
ROUND_SECONDS = 8
# Delivery gets this long even after a slow scan.
MIN_DELIVERY_SECONDS = 4


def run_once(state: StateFolder, settings: Settings, only: Home | None) -> Outcome:
    began = time.monotonic()
    children, recorder = Children(), Recorder(state)
    try:
        _scan_or_ask(state, settings, only, children, recorder)
        deadline = max(began + ROUND_SECONDS, time.monotonic() + MIN_DELIVERY_SECONDS)
        news: list[str] = []
        while True:
            left = deadline - time.monotonic()
            outcome = deliver(children, state, settings, recorder.spool, left)
            news += outcome.news
            pause = outcome.retry_after
            if pause is None or time.monotonic() + pause + 1 > deadline:
                break
            time.sleep(pause)
    finally:
        children.stop()
    remember(state, Attempt(error=outcome.error))
    return Outcome(news=news, error=outcome.error)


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
                children.expect("ship")
                recorder.record(scan_all(state, settings, only, children), settings)
                return
    finally:
        lock.release()
        requests.close([request] if request else [])
