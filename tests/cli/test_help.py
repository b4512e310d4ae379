import os
import shlex
import subprocess
import sys
from pkgutil import iter_modules

import pytest

from roster_agent import commands as agent
from roster_cli.dispatch import dispatch
from roster_cli.parser import build_parser, examples
from roster_collector import commands as collector

both = pytest.mark.parametrize("commands", [agent, collector], ids=["agent", "collector"])


@pytest.fixture
def typed(monkeypatch, capsys):
    def run(commands, line):
        monkeypatch.setattr(sys, "argv", [commands.PROGRAM, *line.split()])
        try:
            code = dispatch(commands)
        except SystemExit as stop:
            code = stop.code
        return code, "".join(capsys.readouterr())

    return run


@both
def test_every_command_is_in_one_group(commands):
    listed = [name for group in commands.GROUPS.values() for name in group]
    modules = [module.name for module in iter_modules(commands.__path__)]
    assert sorted(listed) == sorted(name for name in modules if not name.startswith("_"))


@both
def test_every_example_parses_and_is_in_its_commands_help(commands, typed):
    for name, example in examples(commands).items():
        args = build_parser(commands, [name]).parse_args(shlex.split(example)[1:])
        assert args.run.__module__.startswith(f"{commands.__name__}.{name}")
        code, said = typed(commands, f"{name} --help")
        assert code == 0
        assert said.endswith(f"example:\n  {example}\n")


@both
@pytest.mark.parametrize("line", ["", "--help"])
def test_help_starts_with_the_everyday_commands_and_shows_each_example(commands, line, typed):
    code, said = typed(commands, line)
    assert code == 0
    assert said.split("\n\n")[2].startswith("Everyday:\n")
    shown = [row.strip()[2:] for row in said.splitlines() if row.strip().startswith("$ ")]
    assert shown == list(examples(commands).values())


@pytest.mark.parametrize(
    ("commands", "line", "meant"),
    [
        (agent, "enrol --token x", "`enroll`"),
        (agent, "sacn", "`scan`"),
        (agent, "SCAN", "`scan`"),
        (agent, "grants revok", "`revoke`"),
        (collector, "aprove notes", "`approve`"),
        (collector, "ack 12", "`acknowledge`"),
        (collector, "res", "`restore`"),
        (collector, "dev", "`develop` or `devices` or `device`"),
        (collector, "token craete", "`create`"),
        (collector, "advisory fetch stauts", "`status`"),
        (collector, "alerts --state snozed", "`snoozed`"),
    ],
)
def test_a_mistyped_word_suggests_the_nearest(commands, line, meant, typed):
    code, said = typed(commands, line)
    assert code == 2
    assert said.endswith(f"did you mean {meant}?\n")


def test_a_word_like_no_command_points_to_the_help(typed):
    code, said = typed(agent, "xyzzy")
    assert code == 2
    assert said == "mcp-roster: there is no `xyzzy`; see `mcp-roster --help`.\n"


@pytest.mark.parametrize("command", ["", "scan"])
def test_help_is_also_a_word(typed, command):
    assert typed(agent, f"help {command}") == typed(agent, f"{command} --help")


@pytest.mark.parametrize(
    ("line", "loaded"), [("wrap", {"wrap"}), ("scan --x", {"scan"}), ("--version", set())]
)
def test_only_the_typed_command_is_imported(line, loaded, tmp_path):
    probe = "import atexit, sys; atexit.register(lambda: print(*sys.modules));"
    probe += "from roster_agent.__main__ import main; main()"
    command = [sys.executable, "-c", probe, *line.split()]
    env = os.environ | {"HOME": str(tmp_path)}
    modules = subprocess.run(command, capture_output=True, text=True, env=env).stdout.split()
    assert "roster_agent.commands" in modules
    assert {m.split(".")[2] for m in modules if m.startswith("roster_agent.commands.")} == loaded
    assert "shtab" not in modules
