"""Start a batch file, such as npx.cmd, so that cmd.exe takes no argument for its own syntax."""

import ntpath
import os
import re
import shutil
from collections.abc import Sequence

from roster_cli.errors import CommandError

# Nothing escapes a percent sign inside quotes, but a variable's value is not expanded again.
PERCENT = "ROSTER_WRAP_PERCENT"
_PLAIN = re.compile(r"[\w@./:\\#$*+?-]+", re.ASCII)
_MAX_BYTES = 2**13
# How npm's shims end, and a file that does nothing but pass its arguments to one program.
_NPM_SHIM = re.compile(r'SET "_prog=node"\n.*"%_prog%" +"%dp0%([^"%]+)" %\*\s*', re.DOTALL)
_FORWARDER = re.compile(r"(?:@echo off\s+)?@?([^\n%&|<>^]+) %\*\s*", re.IGNORECASE)


def started_by(path: str) -> list[str] | None:
    """The command to which a plain shim passes its arguments, which can be started without it."""
    folder, name = ntpath.split(path)
    with open(path, errors="replace") as file:
        text = file.read(_MAX_BYTES)
    node = shutil.which(ntpath.join(folder, "node.exe")) or shutil.which("node.exe") or "node"
    bundled = ntpath.join(folder, "node_modules", "npm", "bin", f"{name[:3].lower()}-cli.js")
    if name.lower() in ("npm.cmd", "npx.cmd") and os.path.isfile(bundled):
        return [node, bundled]
    if shim := _NPM_SHIM.search(text):
        return [node, folder + shim[1]]
    if line := _FORWARDER.fullmatch(text.replace("%~dp0", "\0")):
        words = re.findall(r'"[^"]*"|\S+', line[1])
        program, *args = (word.replace('"', "").replace("\0", folder + "\\") for word in words)
        found = shutil.which(program)
        return [found, *args] if found and not is_batch(found) else None
    return None


def is_beyond_quoting(args: Sequence[str]) -> bool:
    return any(set(arg) & set("%\r\n") for arg in args)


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
