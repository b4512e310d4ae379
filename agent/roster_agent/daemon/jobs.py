"""The child's side: read pickled arguments from the daemon, do one job, and answer in JSON."""

import gc
import os
import pickle
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from importlib import import_module
from typing import TYPE_CHECKING, Any

from roster_agent.host.home import Home
from roster_inventory.codec import serialize

if TYPE_CHECKING:
    from roster_agent.delivery.marks import Way
    from roster_agent.fingerprint.snapshots import Snapshots
    from roster_agent.host.settings.keys import Settings
    from roster_agent.host.state.folder import StateFolder
    from roster_agent.host.state.spool import Spool

OUT_OF_MEMORY = 75
MAX_MEMORY_BYTES = 2**30
# Python gives little memory back, so a follower that a scan left larger than this is replaced.
MAX_KEPT_BYTES = 48 * 2**20
# An answer is one line of JSON values with this between them. JSON holds no bare tab.
SEPARATOR = b"\t"

Answer = tuple[object, list[bytes]]


def scan(
    home: Home | None,
    state: "StateFolder",
    settings: "Settings",
    sweep: bool,
    snapshots: "Snapshots",
    niceness: int,
) -> Answer:
    """Scan a home, or with None the configs that an admin manages for the whole machine."""
    _yield_to_users(niceness)

    from roster_agent.daemon.noise_filter import NoiseFilter
    from roster_agent.daemon.plan import plan_watches
    from roster_agent.daemon.requests import Requests
    from roster_agent.delivery.calls.collecting import collect_calls
    from roster_agent.delivery.compose import Part
    from roster_agent.delivery.grants import with_grants
    from roster_agent.delivery.requests import collect_requests
    from roster_agent.fingerprint.snapshots import replaying
    from roster_agent.host.state.answers import REQUESTS_FILE
    from roster_agent.host.state.fleet_key import fleet_key
    from roster_agent.host.state.readings import Readings, place_of
    from roster_agent.scan import scan_home, scan_managed

    key, shared, cache_dir = state.digest_key(), fleet_key(state), state.cache_dir
    answers: dict[str, dict[str, str]] = {}
    replayed: set[str] = set()
    enforcer = None
    if settings.enforce:
        from roster_agent.enforce.applying import ScanEnforcer

        enforcer = ScanEnforcer(home, state, settings)
    if home:
        noise = NoiseFilter(home)
        before = noise.claude_state()
        with replaying(snapshots) as replayed:
            found = scan_home(
                home,
                key=key,
                cache_dir=cache_dir,
                settings=settings,
                sweep=sweep,
                fleet_key=shared,
                remember=True,
            )
        # It stands for this scan only if the scan cannot have read another.
        answers = found.answers | (before if noise.claude_state() == before else {})
    else:
        found = scan_managed(
            key=key, cache_dir=cache_dir, settings=settings, sweep=sweep, fleet_key=shared
        )
    found, hooked = enforcer.applied(found) if enforcer else (found, [])
    if home:
        found = with_grants(collect_calls(found, home, state, hooked), home, settings, shared)
        found = replace(found, watch=(*found.watch, os.path.join(home.path, REQUESTS_FILE)))
        if collect_requests(home, state, found.outgoing):
            # They change no inventory, so nothing else would send them before the next heartbeat.
            Requests(state).make_seldom()
    Readings(state).note_scan(place_of(home), (each.artifact for each in found.installs))
    part = Part.of(found)
    head = {
        "config_paths": [path for path, _ in part.installs],
        "problems": part.problems,
        "gaps": part.gaps,
        "grants": [(store, data.decode()) for store, data in part.grants],
        "folders": plan_watches(home, found.watch),
        "answers": answers,
        "replayed": bool(replayed),
    }
    return head, [data for _, data in part.installs]


def read(
    home: Home | None, state: "StateFolder", settings: "Settings", seconds: float, niceness: int
) -> Answer:
    _yield_to_users(niceness)

    from roster_agent.daemon.read_job import read_home

    with state.lock("read"):
        return read_home(home, state, settings, seconds), []


def facts(state: "StateFolder", settings: "Settings", seconds: float) -> Answer:
    from roster_agent.delivery.facts import ship_facts

    return ship_facts(state, settings, seconds), []


def enforce(state: "StateFolder", settings: "Settings", seconds: float) -> Answer:
    """Apply the policy that is held and, given any `seconds`, tell the collector."""
    from roster_agent.enforce.applying import Enforcer
    from roster_agent.host.state.enforcement import EnforcementState

    failures = Enforcer(state, settings).apply().values()
    lines = sorted({f"{why}." for obstacle, why in failures if obstacle == "write-failed"})
    if seconds and EnforcementState(state).has_news():
        from roster_agent.delivery.enforcement import ship_enforcement

        if error := ship_enforcement(state, settings, seconds):
            lines.append(f"What the policy stops will be told later: {error}")
    return lines, []


def follow(home: Home, niceness: int) -> Answer:
    """Answer one question after another, until the daemon has no more."""
    _yield_to_users(niceness)

    from roster_agent.daemon.noise_filter import NoiseFilter

    noise = NoiseFilter(home)
    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        question, *arguments = pickle.load(sys.stdin.buffer)  # noqa: S301
        if question == "unchanged":
            _say((noise.is_unchanged(*arguments), []))
        else:
            # A lower priority cannot be taken back, but on Linux it ends with its thread.
            (thread := threading.Thread(target=_scan_and_stay, args=arguments)).start()
            with _guarded():
                thread.join()
            # Readers that are left in cycles hold folders open, and so bar ejecting their disk.
            gc.collect()
            # What is left is modules, which the next collection need not go through again.
            gc.freeze()
    return None, []


def _scan_and_stay(*arguments: Any) -> None:
    try:
        head, lines = scan(*arguments)
        _say(({"scan": head, "grown": _resident_bytes() > MAX_KEPT_BYTES}, lines))
    except Exception as error:
        _say((_failure(error), []))


def ship(state: "StateFolder", settings: "Settings", spool: "Spool", seconds: float) -> Answer:
    from roster_agent.delivery import shipper

    return shipper.ship(state, settings, spool, seconds), []


def join(state: "StateFolder", settings: "Settings", seconds: float) -> Answer:
    from roster_agent.delivery import shipper

    return shipper.join(state, settings, seconds), []


def policy(
    state: "StateFolder", settings: "Settings", way: "Way", mark: str | None, seconds: float
) -> Answer:
    from roster_agent.delivery.calls.refresh import refresh

    return refresh(state, settings, way, mark, seconds), []


_JOBS: dict[str, Callable[..., Answer]] = {
    "scan": scan,
    "read": read,
    "facts": facts,
    "enforce": enforce,
    "follow": follow,
    "ship": ship,
    "join": join,
    "policy": policy,
}


def _load_shipper() -> None:
    """Before there is anything to ship, since this child may be started while the scan runs."""
    for module in ("roster_agent.delivery.shipper", "httpcore"):
        import_module(module)


def _yield_to_users(niceness: int) -> None:
    if sys.platform != "win32":
        # On Linux the priority of disk reads follows this too.
        os.nice(niceness)


@contextmanager
def _guarded() -> Iterator[None]:
    """End this process if it grows too large meanwhile, or if nobody waits for it any more."""
    parent, done = os.getppid(), threading.Event()

    def guard() -> None:
        pause = 1.0
        while not done.wait(pause):
            import psutil

            if _resident_bytes() >= MAX_MEMORY_BYTES:
                os._exit(OUT_OF_MEMORY)
            if not psutil.pid_exists(parent) or os.getppid() != parent:
                os._exit(1)
            pause = 0.25

    threading.Thread(target=guard, daemon=True).start()
    try:
        yield
    finally:
        done.set()


def _resident_bytes() -> int:
    import psutil

    return int(psutil.Process().memory_info().rss)


def _say(answer: Answer) -> None:
    head, lines = answer
    sys.stdout.buffer.write(SEPARATOR.join([serialize(head), *lines]) + b"\n")
    sys.stdout.buffer.flush()


def _failure(error: Exception) -> str:
    """Where it went wrong, but not the message, which can quote a config."""
    trace = error.__traceback__
    while trace and trace.tb_next:
        trace = trace.tb_next
    module = trace.tb_frame.f_globals.get("__name__") if trace else None
    cause = os.strerror(error.errno) if isinstance(error, OSError) and error.errno else None
    return f"failed ({cause or type(error).__name__} in {module}, line {trace and trace.tb_lineno})"


def main() -> None:
    job = sys.argv[1]
    # Most of a child's short life is imports, which make no garbage.
    gc.set_threshold(100_000)
    # httpx would load its own command line, with click, rich and pygments.
    sys.modules["httpx._main"] = None  # type: ignore[assignment]
    try:
        # Between scans a follower waits for hours, reads within limits, and ends with its pipe.
        with nullcontext() if job == "follow" else _guarded():
            if job == "ship":
                _load_shipper()
            arguments = pickle.load(sys.stdin.buffer)  # noqa: S301 - from our parent, by a pipe
            answer = _JOBS[job](*arguments)
    except Exception as error:
        answer = _failure(error), []
    _say(answer)
    # Tearing the interpreter down would only delay the report.
    os._exit(0)


if __name__ == "__main__":
    main()
