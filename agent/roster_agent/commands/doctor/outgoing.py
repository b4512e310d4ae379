"""What the service would send about this account's home, made by the code that it uses."""

import math
import os
import sys
import tempfile
from pathlib import Path

from roster_agent.delivery.calls.collecting import collect_calls
from roster_agent.delivery.compose import Part, compose, this_machine
from roster_agent.delivery.grants import with_grants
from roster_agent.discover.homes import own_home
from roster_agent.host.call_log.chain import MAX_FILES
from roster_agent.host.settings.keys import Settings
from roster_agent.host.state.batches import waiting_batches
from roster_agent.host.state.fleet_key import fleet_key
from roster_agent.host.state.folder import StateFolder
from roster_agent.host.state.readings import SENT, WAITING, Readings
from roster_agent.host.state.spool import Spool
from roster_agent.scan import Scan, scan_home


def own_inventory(state: StateFolder, settings: Settings) -> bytes:
    scan = with_grants(_scan(state, settings), own_home(), settings)
    return compose(this_machine(settings), [Part.of(scan)])[0]


def kept_facts(state: StateFolder, settings: Settings) -> bytes:
    """The agent's readings as a JSON list. An account that runs no agent reads its own code now."""
    if not Spool(state).newest():
        from roster_agent.daemon.read_job import read_home

        print("Reading your servers' code, which takes a while the first time.", file=sys.stderr)
        with state.lock("read"):
            while read_home(own_home(), state, settings, math.inf):
                pass
    readings = Readings(state)
    return b"[%b]" % b",".join(filter(None, map(readings.load, readings.paths(WAITING, SENT))))


def own_calls(state: StateFolder, settings: Settings) -> bytes:
    """The call log as a JSON list of batches, whether or not they have left."""
    scan, batches = _scan(state, settings), []
    # An outbox of its own, so that the real one's bookmark does not move.
    with tempfile.TemporaryDirectory() as scratch:
        outbox = StateFolder(scratch)
        # It fills up, but takes at least one file of the log each time.
        for _ in range(MAX_FILES):
            collect_calls(scan, own_home(), outbox)
            for path in waiting_batches(outbox):
                batches.append(Path(path).read_bytes())
                os.unlink(path)
    return b"[%b]" % b",".join(batches)


def _scan(state: StateFolder, settings: Settings) -> Scan:
    key = state.digest_key()
    return scan_home(
        own_home(), key=key, cache_dir=state.cache_dir, settings=settings, fleet_key=fleet_key()
    )
