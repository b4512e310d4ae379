"""Report this machine's MCP servers now, and whenever they change.

Runs until it is stopped. Reports wait on disk while the collector is away.
"""

import argparse
import sys

from roster_cli.errors import CommandError
from roster_cli.output import printable


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--once", action="store_true", help="report once, and exit 0 only if it was delivered"
    )
    parser.add_argument("--home", metavar="DIR", help="look for configs in this folder alone")


def run(args: argparse.Namespace) -> None:
    from roster_agent.discover.homes import given_home
    from roster_agent.host.settings.sources import load_settings
    from roster_agent.host.state.folder import open_agent_state

    only = given_home(args.home) if args.home else None
    state = open_agent_state()
    # Made here, since a child cannot say in words why it failed.
    state.digest_key()
    if args.once:
        from roster_agent.daemon.once import run_once

        settings = load_settings()
        for problem in settings.problems:
            print(printable(problem), file=sys.stderr)
        outcome = run_once(state, settings, only)
        for line in outcome.news:
            print(printable(line))
        if outcome.error:
            raise CommandError(outcome.error)
    else:
        from roster_agent.daemon.console import run_until_signalled

        run_until_signalled(state, only)
