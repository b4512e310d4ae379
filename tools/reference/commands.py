"""Every command and flag, read from the parsers.

argparse's own text changes with the terminal and the Python version, so none of it is used.
"""

import argparse
import inspect
from collections.abc import Iterator
from types import ModuleType

from roster_cli.parser import build_parser, examples, subcommands


def program(commands: ModuleType) -> str:
    example = examples(commands)
    parsers = subcommands(build_parser(commands, load=example))
    parts = []
    for title, names in commands.GROUPS.items():
        parts.append(f"### {title}")
        for name in names:
            usages, notes = zip(*_forms(name, parsers[name]), strict=True)
            parts += [
                f"#### `{commands.PROGRAM} {name}`",
                inspect.cleandoc(parsers[name].description or ""),
                "\n".join(["```", *filter(None, usages), f"$ {example[name]}", "```"]),
                "\n".join(dict.fromkeys(note for some in notes for note in some)),
            ]
    return "\n\n".join(filter(None, parts)) + "\n"


def _forms(
    typed: str, parser: argparse.ArgumentParser, about: str | None = None
) -> Iterator[tuple[str, list[str]]]:
    """A usage line and its notes, for the command and for each one below it."""
    words, notes = [], [f"- `{typed.partition(' ')[2]}`: {about}"] if about else []
    below = subcommands(parser)
    helps: dict[str, str | None] = {}
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            helps = {choice.dest: choice.help for choice in action._choices_actions}
        elif action.dest != "help" and action.help != argparse.SUPPRESS:
            words.append(_usage(action))
            notes += _note(action)
    if parser.usage:
        yield parser.usage % {"prog": typed}, notes
    else:
        yield " ".join([typed, *words]) if words or (about and not below) else "", notes
    for name, command in below.items():
        yield from _forms(f"{typed} {name}", command, helps.get(name))


def _value(action: argparse.Action) -> str:
    return str(action.metavar or "|".join(action.choices or ()) or action.dest.upper())


def _usage(action: argparse.Action) -> str:
    value = _value(action) + ("..." if action.nargs in ("+", "*", argparse.REMAINDER) else "")
    if not action.option_strings:
        return f"[{value}]" if action.nargs in ("?", "*") else value
    flag = action.option_strings[-1] + ("" if action.nargs == 0 else f" {value}")
    return flag if action.required else f"[{flag}]"


def _note(action: argparse.Action) -> list[str]:
    about = (action.help or "") % vars(action)
    default = action.default
    if (
        isinstance(default, str)
        and default not in (argparse.SUPPRESS, "-")
        and default not in about
    ):
        about = "; ".join(filter(None, [about, f"default: {default}"]))
    # The page says these two once.
    if about in ("", "print JSON", "id or package name"):
        return []
    return [
        f"- `{action.option_strings[-1] if action.option_strings else _value(action)}`: {about}"
    ]
