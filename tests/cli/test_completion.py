"""Press Tab in real shells."""

import os
import select
import subprocess
import time
from functools import cache

import pytest

from tests.support.programs import AGENT, COLLECTOR, require

pty = pytest.importorskip("pty")

# As docs/reference/commands.md says to load them.
SHELLS = {
    "bash": (["--norc", "-i"], 'eval "$(cat {})"'),
    "zsh": (["-f", "-i"], 'autoload -U compinit; compinit -u; eval "$(cat {})"'),
}
LINES = {
    "mcp-roster enr": "enroll",
    "mcp-roster scan --fail-on cri": "scan --fail-on critical",
    "mcp-roster audit --rules team": "audit --rules team-rules.toml",
    "mcp-roster-collector ackn": "acknowledge",
    "mcp-roster-collector advisory fetch sta": "advisory fetch status",
    "mcp-roster-collector approve --rea": "approve --reason",
}


@cache
def scripts(shell):
    return [subprocess.check_output([name, "completion", shell]) for name in (AGENT, COLLECTOR)]


@pytest.fixture
def home(tmp_path):
    (tmp_path / "team-rules.toml").touch()
    return tmp_path


def saved(shell, home):
    paths = [home / "agent", home / "collector"]
    for path, script in zip(paths, scripts(shell), strict=True):
        path.write_bytes(script)
    return paths


def read_until(terminal, wanted):
    seen, deadline = b"", time.monotonic() + 60
    waiting = select.poll()  # select() refuses descriptors past 1,023.
    waiting.register(terminal, select.POLLIN)
    while wanted.encode() not in seen:
        assert time.monotonic() < deadline, seen
        if waiting.poll(1000):
            seen += os.read(terminal, 4096)


@pytest.mark.parametrize("shell", SHELLS)
def test_tab_completes_commands_flags_choices_and_files(shell, home):
    flags, load = SHELLS[shell]
    command = [require(shell), *flags]
    setup = [load.format(f"./{path.name}") for path in saved(shell, home)]
    # Stand-ins print the line that Tab made, so that nothing runs.
    setup += [f'{name}() {{ echo "<$*>"; }}' for name in ("mcp-roster", "mcp-roster-collector")]
    (home / "setup").write_text("\n".join(setup))
    terminal, other_end = pty.openpty()
    env = {"HOME": str(home), "TERM": "xterm", "PATH": os.defpath}
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), other_end)
    with subprocess.Popen(command, cwd=home, env=env, start_new_session=True, **streams) as process:
        try:
            os.write(terminal, b"source ./setup; echo loaded-$?\n")
            read_until(terminal, "loaded-0")
            for line, completed in LINES.items():
                os.write(terminal, f"{line}\t\n".encode())
                read_until(terminal, f"<{completed}>")
        finally:
            process.kill()
            os.close(terminal)
            os.close(other_end)


def test_fish_offers_the_same(home):
    fish = require("fish")
    load = "".join(f"source {path.name}; " for path in saved("fish", home))
    env = {"HOME": str(home), "PATH": os.path.dirname(AGENT) + os.pathsep + os.defpath}
    for line, completed in LINES.items():
        command = [fish, "--no-config", "-c", f"{load}complete -C '{line}'"]
        offered = subprocess.check_output(command, cwd=home, env=env, text=True)
        assert offered.split()[:1] == completed.split()[-1:], line
