"""What a collector's commands show."""

import json
import os
import subprocess
import sys

COMMANDS = [
    *("servers", "devices", "history", "calls", "decisions", "policy", "retention", "verify"),
    *(f"{noun} list" for noun in ("people", "user", "token", "api-token", "sink")),
    *(f"alerts --state {state}" for state in ("open", "acknowledged", "snoozed", "resolved")),
]
# All in one process, which saves a start for each.
_PRINT = """
import sys
from roster_collector.__main__ import main
for command in sys.argv[1:]:
    sys.argv[1:] = [*command.split(), "--json"]
    assert not main(), command
    print("\\0")
"""


def shown(collector):
    python = collector.program[0] if len(collector.program) > 1 else sys.executable
    done = subprocess.run(
        [python, "-P", "-c", _PRINT, *COMMANDS],
        env=os.environ | collector.environment,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return dict(zip(COMMANDS, map(json.loads, done.stdout.split("\0")[:-1]), strict=True))


# A later release may word these otherwise, or work them out anew.
_FREE = {"summary", "fix", "identity", "sha256", "before", "after", "subject"}
# It may also find more to say, but not that something has changed or that a decision is lacking.
_GROWING = {"decisions", "alerts", *(name for name in COMMANDS if name.startswith("alerts"))}
_SETTLED = {"new", "rug-pull", "config-drift", "ownerless", "blocked", "device-cloned"}


def assert_nothing_lost(before, after, times=True):
    """Whatever `before` showed, `after` shows too, in any order and under any server ids."""
    before, after = _plain(before, times), _plain(after, times)
    for command in COMMANDS:
        old, new = before[command], after[command]
        if isinstance(old, list):
            lost = [item for item in old if not any(_holds(other, item) for other in new)]
            assert not lost, f"`{command}` lost {lost[0]}\nIt shows {new}"
        assert _holds(new, old, command), f"`{command}` showed {old}\nIt shows {new}"
        if command.startswith("alerts"):
            assert _settled(new) == _settled(old), command


def _settled(alerts):
    return sorted((a["kind"], a["server"] or "") for a in alerts if a["kind"] in _SETTLED)


def _plain(listings, times):
    """Servers go by the names of their entries."""
    servers = listings["servers"]
    names = {s[key]: "+".join(s["names"]) for s in servers for key in ("id", "label", "identity")}

    def kept(key, value):
        if key == "id" and len(str(value)) == 32:
            return value in {device["id"] for device in listings["devices"]}
        # Times and numbers that were given out after the upgrade depend on when it was.
        given = f"_{key}".endswith(("_at", "_seen")) or (key == "id" and type(value) is int)
        return key not in _FREE and (times or not given)

    def plain(value, key=""):
        if isinstance(value, dict):
            return {k: plain(v, k) for k, v in value.items() if kept(k, v)}
        if isinstance(value, list):
            return [plain(item) for item in value]
        if key.endswith("status") and value == "changed":
            return "approved"  # The same approval, of a server whose code has since moved.
        return names.get(value, value)

    return {command: plain(listings[command]) for command in COMMANDS}


def _holds(new, old, key=""):
    if isinstance(old, dict):
        return isinstance(new, dict) and all(k in new and _holds(new[k], old[k], k) for k in old)
    if isinstance(old, list):
        if not isinstance(new, list) or (len(new) != len(old) and key not in _GROWING):
            return False
        return all(any(_holds(other, item) for other in new) for item in old)
    # A logged call now shows that a server ran.
    return new == old or (key == "seen_running" and new is True)
