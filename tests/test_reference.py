import ast
import re

import pytest

from roster_agent import commands as agent
from roster_agent.host.settings.keys import KEYS
from roster_cli.parser import build_parser, examples, subcommands
from roster_collector import commands as collector
from roster_collector.rules.alert_kinds import KINDS
from tests.support.programs import ROOT
from tools.reference import commands, settings
from tools.reference.pages import DOCS, current


def sources(*packages):
    paths = (path for package in packages for path in (ROOT / package).rglob("*.py"))
    return [path.read_text(encoding="utf-8") for path in paths]


@pytest.mark.parametrize("columns", ["40", "200"])
def test_no_generated_doc_is_stale(columns, monkeypatch, tmp_path):
    monkeypatch.setenv("COLUMNS", columns)
    monkeypatch.setenv("HOME", str(tmp_path))
    stale = [name for name, text in current().items() if (DOCS / name).read_text("utf-8") != text]
    assert not stale, "run `make docs`"


@pytest.mark.parametrize("program", [agent, collector], ids=["agent", "collector"])
def test_every_flag_in_a_commands_help_is_in_its_entry(program):
    def flags(parser):
        own = set(re.findall(r"^  (--[\w-]+)", parser.format_help(), re.MULTILINE))
        return own.union(*map(flags, subcommands(parser).values()))

    parsers = subcommands(build_parser(program, examples(program)))
    entries = commands.program(program).split("#### ")[1:]
    for parser, entry in zip(parsers.values(), entries, strict=True):
        assert flags(parser) <= set(re.findall(r"--[\w-]+", entry)), parser.prog


def test_every_variable_that_the_code_names_is_listed():
    code = "".join(sources("agent", "audit", "cli", "collector_api"))
    named = set(re.findall(r"MCP_ROSTER_(\w*[A-Z])\b", code))
    named |= {f"OIDC_{name}" for name in re.findall(r'\b_setting\("(\w+)"', code)}
    listed = {*settings.AGENT, *settings.COLLECTOR}
    # Only the rpm's script reads PURGE.
    assert named - {key.name.upper() for key in KEYS} == listed - {"PURGE"}


def test_every_severity_that_a_rule_spells_out_is_listed_for_its_kind():
    checked = set()
    for source in sources("collector_api/roster_collector/rules"):
        for call in (node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Call)):
            given = {word.arg: getattr(word.value, "value", None) for word in call.keywords}
            kind, severity = given.get("kind"), given.get("severity")
            if isinstance(kind, str) and isinstance(severity, str):
                assert severity in KINDS[kind].severity.lower(), kind
                checked.add(kind)
    assert {"new", "unpinned", "blocked"} <= checked
