"""Answer a client's hook for one tool call: refuse it, or say nothing.

With `enforce` on, the agent installs this in each client. It reads the client's JSON on standard
input, and always exits 0.
"""

import argparse

from roster_agent.enforce.hook.clients import FAMILIES


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("client", metavar="CLIENT", help=", ".join(FAMILIES))
    parser.add_argument(
        "--policy",
        metavar="DIR",
        help="the agent's published folder, whatever the environment says",
    )


def run(args: argparse.Namespace) -> int:
    from roster_agent.enforce.hook.call import answer

    return answer([args.client, *(["--policy", args.policy] if args.policy else [])])
