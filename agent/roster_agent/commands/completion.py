"""Print a script that completes commands and flags in your shell."""

import argparse

from roster_agent import commands
from roster_cli.completion import SHELLS, script


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("shell", choices=SHELLS)


def run(args: argparse.Namespace) -> None:
    print(script(commands, args.shell))
