"""Run a stdio MCP server behind a call log, a rate cap and your company's policy.

Put it before the server's command in a client's config: `mcp-roster wrap --rate 60 -- npx ...`.
It needs no enrolment and no network.
"""

import argparse

from roster_cli.errors import CommandError


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [--rate CALLS_PER_MINUTE] [--log-arguments] -- COMMAND [ARG ...]"
    parser.add_argument(
        "--rate", type=int, metavar="CALLS_PER_MINUTE", help="for each tool, in any 60 seconds"
    )
    parser.add_argument(
        "--log-arguments",
        action="store_true",
        help="keep calls' arguments in the local log; they are never sent",
    )
    parser.add_argument("command", nargs=argparse.REMAINDER, help="the server's command")


def run(args: argparse.Namespace) -> None:
    from roster_agent.enforce.wrap.session import wrap
    from roster_inventory.records.policy import MAX_RATE

    command = args.command[1:] if args.command[:1] == ["--"] else args.command
    if not command or not command[0]:
        raise CommandError("no server was named; put its command after `--`.")
    if args.rate is not None and not 1 <= args.rate <= MAX_RATE:
        raise CommandError(f"give --rate a number of calls a minute from 1 to {MAX_RATE:,}.")
    wrap(command, args.rate, args.log_arguments)
