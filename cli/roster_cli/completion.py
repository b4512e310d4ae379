"""Completion scripts. They are static, so pressing Tab never starts the program."""

import argparse
import re
from types import ModuleType

from roster_cli.parser import build_parser, examples, subcommands

SHELLS = ("bash", "zsh", "fish")


def script(commands: ModuleType, shell: str) -> str:
    import shtab

    def add_hints(parser: argparse.ArgumentParser) -> None:
        for command in subcommands(parser).values():
            add_hints(command)
        for action in parser._actions:
            if kind := re.search(r"\b(FILE|PATH|DIR)\b", str(action.metavar)):
                vars(action)["complete"] = shtab.DIRECTORY if kind[0] == "DIR" else shtab.FILE
            elif shell == "zsh" and not action.option_strings and not action.choices:
                # With no list at all, zsh only shows the flags that could stand here instead.
                vars(action)["complete"] = {"zsh": "( )"}

    parser = build_parser(commands, load=examples(commands))
    add_hints(parser)
    return shtab.complete(parser, shell)
