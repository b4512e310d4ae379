"""Show exactly what this machine tells the collector, as JSON. Sends nothing.

An account that runs the agent sees the last inventory, as it was signed. Anyone else sees their own
part of it, made afresh by the same code.
"""

import argparse
import json
import sys


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--calls", action="store_true", help="your tool calls through `wrap`, which are sent apart"
    )
    parser.add_argument(
        "--facts", action="store_true", help="what was read from servers' code, which is sent apart"
    )


def run(args: argparse.Namespace) -> None:
    from roster_agent.commands.doctor.outgoing import kept_facts, own_calls, own_inventory
    from roster_agent.host.settings.sources import load_settings
    from roster_agent.host.state.checkpoint import Checkpoint
    from roster_agent.host.state.folder import open_agent_state, open_state
    from roster_agent.host.state.spool import Spool

    if args.calls:
        calls = own_calls(open_state(), load_settings())
        _show(calls, "These are the calls still in your log, as they are sent.")
        return
    state = open_agent_state()
    if args.facts:
        _show(kept_facts(state, load_settings()), "Each of these is sent once, as it stands here.")
        return
    if entry := Spool(state).newest():
        delivered = Checkpoint.load(state).delivered == entry.position
        about = "was delivered" if delivered else "has not been delivered yet"
        inventory, note = entry.inventory, f"This is the newest inventory, which {about}."
    else:
        inventory = own_inventory(state, load_settings())
        note = (
            "This is your part of a report made now. The service's digests of withheld values "
            "use its own key, and it does not see your shell's variables."
        )
    added = (
        "A report adds the device's id, a number and the time. "
        "For what was read from code, give --facts. For tool calls, give --calls."
    )
    _show(inventory, f"{note} {added}")


def _show(document: bytes, note: str) -> None:
    print(json.dumps(json.loads(document), indent=2))
    print(note, file=sys.stderr)
