"""Run the command that was typed, importing no other.

A command is a module in a `commands` package. The first line of its docstring is its help, and it
defines `configure(parser)` and `run(args)`, which returns the exit code or None for 0.
"""

import argparse
import io
import os
import sys
from functools import partial
from importlib import import_module
from types import ModuleType
from typing import Any, NoReturn

from roster_cli import __version__
from roster_cli.errors import CommandError
from roster_cli.output import printable


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        # Each new option makes a formatter, and one without a width imports shutil to find it.
        super().__init__(formatter_class=partial(argparse.HelpFormatter, width=80), **options)

    def format_help(self) -> str:
        self.formatter_class = argparse.HelpFormatter
        return super().format_help()

    def error(self, message: str) -> NoReturn:
        raise CommandError(f"{message}; see `{self.prog} --help`.")


def dispatch(program: str, summary: str, commands: ModuleType) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Names come in any script, and not every terminal's encoding has them.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        args = _parser(program, summary, commands).parse_args(sys.argv[1:] or ["--help"])
        code: int = args.run(args) or 0
        sys.stdout.flush()
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        # The reader left, as `head` does. Keep Python's flush at exit quiet too.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except CommandError as error:
        return _fail(program, str(error))
    except OSError as error:
        place = f" ({error.filename})" if error.filename else ""
        return _fail(program, f"{error.strerror or error}{place}; fix that and run it again.")
    return code


def _fail(program: str, message: str) -> int:
    print(f"{program}: {printable(message)}", file=sys.stderr)
    return 2


def _parser(program: str, summary: str, commands: ModuleType) -> argparse.ArgumentParser:
    parser = _Parser(prog=program, description=summary)
    parser.add_argument("--version", action="version", version=f"{program} {__version__}")
    subparsers = parser.add_subparsers(metavar="COMMAND", required=True)
    files = os.listdir(commands.__path__[0])
    names = sorted(file.removesuffix(".py") for file in files if file[0].isalpha())
    for name in [name for name in names if name in sys.argv[1:2]] or names:
        module = import_module(f"{commands.__name__}.{name}")
        about = module.__doc__ or ""
        command = subparsers.add_parser(name, help=about.partition("\n")[0], description=about)
        module.configure(command)
        command.set_defaults(run=module.run)
    return parser
