"""Start a batch file, such as npx.cmd, so that cmd.exe takes no argument for its own syntax."""

import re
from collections.abc import Sequence

from roster_cli.errors import CommandError

# Nothing escapes a percent sign inside quotes, but a variable's value is not expanded again.
PERCENT = "MCP_ROSTER_PERCENT"
_PLAIN = re.compile(r"[\w@./:\\#$*+?-]+", re.ASCII)


def is_batch(program: str) -> bool:
    # Windows ignores dots and spaces at the end of a name.
    return program.lower().rstrip(". ").endswith((".cmd", ".bat"))


def command_line(shell: str, command: Sequence[str]) -> str:
    """For a process whose variable PERCENT holds a percent sign."""
    if any(set(word) & set("\r\n") for word in command):
        raise CommandError(
            "a batch file cannot be given an argument with a line break; "
            "name the program that it starts, such as node."
        )
    program, *args = command
    words = [_quoted(program), *(arg if _PLAIN.fullmatch(arg) else _quoted(arg) for arg in args)]
    return f'"{shell}" /d /v:off /s /c "{" ".join(words)}"'


def _quoted(word: str) -> str:
    """A doubled quote is one quote to the program, and leaves cmd.exe inside the quotes."""
    escaped = re.sub(r'(?<!\\)(\\++)(?="|\Z)', r"\1\1", word).replace('"', '""')
    return '"' + escaped.replace("%", f"%{PERCENT}%") + '"'
