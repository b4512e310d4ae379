import plistlib
from dataclasses import fields

import pytest

from roster_agent.host.settings.keys import KEYS, Settings
from roster_agent.host.settings.sources import load_settings
from tests.support.programs import ROOT

CLEAN = 'collector = "https://roster.example.com"\ntoken = "hunter2"\npoll_seconds = 5\n'


@pytest.fixture
def read(tmp_path, monkeypatch):
    def read(content, name="agent.toml"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        monkeypatch.setenv("MCP_ROSTER_SETTINGS", str(tmp_path / name))
        return load_settings()

    return read


def test_every_key_is_a_setting_and_is_documented():
    names = {field.name for field in fields(Settings)} - {"sources", "problems", "complete"}
    assert {key.name for key in KEYS} == names
    manual = (ROOT / "docs/reference/settings.md").read_text()
    assert [name for name in names if f"| `{name}` |" not in manual] == []


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n\r\n"),
        CLEAN.replace("poll_seconds = 5", 'PollSeconds = " 5"'),
        CLEAN.replace('"hunter2"', '" hunter2 "') + 'email = ""',
    ],
)
def test_a_file_as_people_save_it_reads_as_the_clean_one(read, text):
    assert read(text) == read(CLEAN)
    assert (read(text).token, read(text).poll_seconds, read(text).problems) == ("hunter2", 5, ())


@pytest.mark.parametrize("form", [plistlib.FMT_XML, plistlib.FMT_BINARY])
def test_managed_preferences_are_read(read, form, monkeypatch):
    monkeypatch.delenv("MCP_ROSTER_ENGINE_SOCKET")
    profile = {"PayloadUUID": "1", "serial": 12345, "engine_socket": False, "search_roots": ["/a"]}
    settings = read(plistlib.dumps(profile, fmt=form), "io.mcp-roster.agent.plist")
    assert (settings.serial, settings.engine_socket) == ("12345", False)
    assert (settings.search_roots, settings.problems) == (("/a",), ())


def test_the_environment_wins_key_by_key(read, monkeypatch):
    monkeypatch.setenv("MCP_ROSTER_POLL_SECONDS", "7")
    monkeypatch.setenv("MCP_ROSTER_PUBLIC_HOSTS", "a.example.com, b.example.com")
    monkeypatch.setenv("MCP_ROSTER_CLIENTS", '[{"id": "mine"}]')
    settings = read(CLEAN)
    assert (settings.token, settings.poll_seconds) == ("hunter2", 7)
    assert settings.public_hosts == ("a.example.com", "b.example.com")
    assert settings.clients == ({"id": "mine"},)


@pytest.mark.parametrize("rest", ["", "@example.com"])
@pytest.mark.parametrize("value", ["$EMAIL", "${EMAIL}", "{{mail}}", "%EMAIL%", "[EMAIL]"])
def test_a_variable_that_the_mdm_left_unfilled_is_absent(read, value, rest):
    settings = read(f'{CLEAN}email = "{value}{rest}"')
    assert (settings.email, settings.token) == (None, "hunter2")
    assert "did not fill in" in settings.problems[0]


def test_a_password_or_a_path_may_look_like_a_variable(read):
    settings = read("proxy = 'http://ana:pa$word@proxy'\nca_file = '/srv/[CA]/ca.pem'")
    assert (settings.proxy, settings.ca_file) == ("http://ana:pa$word@proxy", "/srv/[CA]/ca.pem")


def test_a_token_in_the_wrong_place_is_neither_used_nor_quoted(read):
    token = "mre_0123abcd_" + "5e" * 24
    lines = [f'{key.name} = "{token}"' for key in KEYS if key.name != "token"]
    settings = read("\n".join([*lines, f"{token} = 1"]))
    assert len(settings.problems) == len(KEYS)
    assert "`collector` holds an enrolment token" in settings.problems[0]
    assert "5e5e" not in str(vars(settings))
    assert read(f'token = "{token}"').token == token


def test_keys_under_a_heading_are_said_to_be_unread(read):
    assert "under such a heading" in read(f"[mcp-roster]\n{CLEAN}").problems[0]


@pytest.mark.parametrize(
    "line",
    [
        "sweep_seconds = 0",
        "sweep_seconds = true",
        'sweep_seconds = "hunter2"',
        "email = [1]",
        "search_roots = 3",
        'clients = "hunter2"',
        'engine_socket = "hunter2"',
        'tokken = "hunter2"',
    ],
)
def test_a_wrong_value_costs_only_its_key_and_is_not_quoted(read, line):
    settings = read(CLEAN + line)
    [problem] = settings.problems
    assert f"`{line.split()[0]}`" in problem
    assert (settings.poll_seconds, settings.sweep_seconds) == (5, Settings.sweep_seconds)
    assert "hunter2" not in repr(settings)


@pytest.mark.parametrize(
    ("content", "name", "cause"),
    [
        ('token = "hunter2', "agent.toml", "not valid TOML"),
        ("a = " + "[" * 5000, "agent.toml", "not valid TOML"),
        (CLEAN.encode("utf-16"), "agent.toml", "UTF-8"),
        ("#" * 2**21, "agent.toml", "over 1 MiB"),
        ("<plist>hunter2", "agent.plist", "not a property list"),
    ],
    ids=["cut", "deep", "utf-16", "large", "plist"],
)
def test_an_unreadable_file_names_the_cause(read, content, name, cause):
    settings = read(content, name)
    assert cause in settings.problems[0]
    assert not settings.complete
    assert "hunter2" not in repr(settings)
