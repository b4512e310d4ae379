"""Remove this agent's deny lists and hooks from the clients' managed settings.

The uninstallers run this. An agent that still runs with `enforce` on writes them again.
"""

import argparse

from roster_cli.errors import CommandError


def configure(parser: argparse.ArgumentParser) -> None:
    pass


def run(args: argparse.Namespace) -> None:
    import os
    import shutil

    from roster_agent.enforce.index import FOLDER
    from roster_agent.enforce.managed.writing import Wishes, write_all
    from roster_agent.host.settings.sources import load_settings
    from roster_agent.host.state.enforcement import EnforcementState
    from roster_agent.host.state.folder import StateFolder, state_path

    kept = EnforcementState(StateFolder(state_path()))
    place, failures = os.path.dirname(kept.policy_path), dict[str, str]()
    for root in {load_settings().managed_root or "", kept.root()} - {None}:
        failures |= write_all(Wishes(), place, root)
    shutil.rmtree(os.path.join(place, FOLDER), ignore_errors=True)
    if failures:
        told = "; ".join(f"{path} {reason}" for path, reason in failures.items())
        raise CommandError(f"{told}. Mend that, and run this again as an administrator.")
    print("No deny list or hook of mcp-roster is left.")
