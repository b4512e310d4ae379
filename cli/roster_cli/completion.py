"""Completion scripts. They are static, so pressing Tab never starts the program."""

import argparse
import re
from types import ModuleType

from roster_cli.parser import build_parser, examples, subcommands

SHELLS = ("bash", "zsh", "fish")


def script(commands: ModuleType, shell: str) -> str:
    import shtab

    def mark_paths(parser: argparse.ArgumentParser) -> None:
        for command in subcommands(parser).values():
            mark_paths(command)
        for action in parser._actions:
            if kind := re.search(r"\b(FILE|PATH|DIR)\b", str(action.metavar)):
                vars(action)["complete"] = shtab.DIRECTORY if kind[0] == "DIR" else shtab.FILE

    parser = build_parser(commands, load=examples(commands))
    mark_paths(parser)
    return shtab.complete(parser, shell)
