"""Run the command that was typed, importing no other."""

import io
import os
import sys
from types import ModuleType

from roster_cli.errors import CommandError
from roster_cli.output import printable
from roster_cli.parser import build_parser, examples


def dispatch(commands: ModuleType) -> int:
    program, words = commands.PROGRAM, sys.argv[1:] or ["--help"]
    if words[0] == "help":
        words = [*words[1:], "--help"]
    typed = next((word for word in words if not word.startswith("-")), "")
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Names come in any script, and not every terminal's encoding has them.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        args = build_parser(commands, load={typed} & examples(commands).keys()).parse_args(words)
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
