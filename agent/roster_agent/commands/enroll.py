"""Join a collector.

The token can also come from --token-file, MCP_ROSTER_TOKEN or the managed settings, which keeps
it out of the process list. Enrolling again keeps the device's identity.
"""

import argparse
import os
from dataclasses import replace

from roster_cli.errors import CommandError

PATIENCE_SECONDS = 20


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--collector", metavar="URL", help="the collector's address")
    token = parser.add_mutually_exclusive_group()
    token.add_argument("--token", help="from `mcp-roster-collector token create`")
    token.add_argument("--token-file", metavar="FILE", help="a file that holds the token")
    parser.add_argument("--ca-file", metavar="FILE", help="trust these PEM certificates")
    parser.add_argument(
        "--new-identity",
        action="store_true",
        help="give up this device's key and join as a new device, as a cloned disk must",
    )


def run(args: argparse.Namespace) -> None:
    from roster_agent.delivery.device import connect, token_at_hand
    from roster_agent.host.settings.sources import load_settings
    from roster_agent.host.state.checkpoint import Attempt
    from roster_agent.host.state.folder import open_agent_state
    from roster_agent.host.state.identity import Membership

    settings = load_settings()
    given = replace(settings, token=args.token, token_file=args.token_file)
    token = (token_at_hand(given if args.token or args.token_file else settings) or "").strip()
    state = open_agent_state()
    cause = "".join(f" ({problem})" for problem in settings.problems[:1])
    if not (args.collector or settings.collector or Membership.load(state)):
        raise CommandError(f"No collector is set{cause}; give its address with --collector.")
    if not token or not token.isprintable():
        raise CommandError(
            f"No usable token is set{cause}; give --token one from "
            "`mcp-roster-collector token create`."
        )
    address = args.collector and args.collector.strip()
    ca_file = args.ca_file and os.path.abspath(args.ca_file)
    with connect(state, settings, PATIENCE_SECONDS, address=address, ca_file=ca_file) as device:
        device.enrol(token, by_admin=True, new_identity=args.new_identity)
        Attempt().save(state)
        print(f"Enrolled with {device.link.address} as device {device.id}.")
