"""Build a program's parser and its help from a `commands` package.

The package names its `PROGRAM` and `SUMMARY`, and lists each command with an example in `GROUPS`.
A command is a module in it. The first line of its docstring is its help, and it defines
`configure(parser)` and `run(args)`, which returns the exit code or None for 0.
"""

import argparse
import re
from collections.abc import Collection
from functools import partial
from importlib import import_module
from types import ModuleType
from typing import Any, NoReturn

from roster_cli import __version__
from roster_cli.errors import CommandError


class _Parser(argparse.ArgumentParser):
    # Set on a program's parser, and on a command's.
    commands: ModuleType | None = None
    example = ""

    def __init__(self, **options: Any) -> None:
        # Each new option makes a formatter, and one without a width imports shutil to find it.
        super().__init__(formatter_class=partial(argparse.HelpFormatter, width=80), **options)

    def format_help(self) -> str:
        if self.commands:
            return _overview(self.commands)
        self.formatter_class = argparse.HelpFormatter
        return super().format_help() + (f"\nexample:\n  {self.example}\n" if self.example else "")

    def error(self, message: str) -> NoReturn:
        # The help lists the commands by task, which argparse's one long line does not.
        short = re.sub(r"^argument COMMAND: .+?: '(.+)' \(choose .+", r"there is no `\1`", message)
        raise CommandError(_suggestion(message) or f"{short}; see `{self.prog} --help`.")


def examples(commands: ModuleType) -> dict[str, str]:
    """Each command's name, and its example as a whole line."""
    return {
        name: f"{commands.PROGRAM} {name} {arguments}".rstrip()
        for group in commands.GROUPS.values()
        for name, arguments in group.items()
    }


def build_parser(commands: ModuleType, load: Collection[str]) -> argparse.ArgumentParser:
    """Import only the commands in `load`. With none, it knows all names, to suggest one."""
    parser = _Parser(prog=commands.PROGRAM, description=commands.SUMMARY)
    parser.commands = commands
    parser.add_argument("--version", action="version", version=f"{parser.prog} {__version__}")
    subparsers = parser.add_subparsers(metavar="COMMAND", required=True)
    lines = examples(commands)
    for name in load:
        module = import_module(f"{commands.__name__}.{name}")
        command = subparsers.add_parser(name, help=_summary(module), description=module.__doc__)
        command.example = lines[name]
        module.configure(command)
        command.set_defaults(run=module.run)
    for name in () if load else lines:
        subparsers.add_parser(name)
    return parser


def subcommands(parser: argparse.ArgumentParser) -> dict[str, argparse.ArgumentParser]:
    # argparse has no public way to list a parser's arguments.
    found = (action.choices for action in parser._actions if action.nargs == argparse.PARSER)
    return next((choices for choices in found if isinstance(choices, dict)), {})


def _summary(command: ModuleType) -> str:
    return (command.__doc__ or "").partition("\n")[0]


def _overview(commands: ModuleType) -> str:
    import shutil
    import textwrap

    program, example = commands.PROGRAM, examples(commands)
    margin = " " * (max(map(len, example)) + 4)
    width = max(shutil.get_terminal_size().columns - 2, 60)
    lines = [f"usage: {program} [-h] [--version] COMMAND ...", "", commands.SUMMARY]
    for title, names in commands.GROUPS.items():
        lines += ["", f"{title}:"]
        for name in names:
            about = _summary(import_module(f"{commands.__name__}.{name}"))
            first = f"  {name}".ljust(len(margin))
            lines += textwrap.wrap(about, width, initial_indent=first, subsequent_indent=margin)
            lines.append(f"{margin}$ {example[name]}")
    return "\n".join([*lines, "", f"`{program} COMMAND --help` explains a command's flags.", ""])


def _suggestion(message: str) -> str | None:
    """Reword argparse's refusal of a command or another choice, if one choice is near."""
    from difflib import get_close_matches

    refusal = re.fullmatch(r"argument .+?: invalid choice: '(.+)' \(choose from (.+)\)", message)
    if not refusal:
        return None
    typed, choices = refusal[1].lower(), refusal[2].replace("'", "").split(", ")
    near = [choice for choice in choices if choice.startswith(typed)]
    near = near or get_close_matches(typed, choices, n=1)
    if not near:
        return None
    return f"there is no `{refusal[1]}`; did you mean {' or '.join(f'`{n}`' for n in near)}?"
