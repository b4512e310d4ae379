"""One bad file is a listed problem, and the rest of the home is still scanned."""

import json
import os
import stat

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from roster_agent.discover.documents import Documents
from roster_agent.discover.search import home_entries
from roster_agent.host.files.reader import Reader
from roster_inventory.codec import parse, serialize
from roster_inventory.records.install import Install
from tests.support.homes import SERVER, ScratchHome, servers

JSON, TOML, YAML = ".cursor/mcp.json", ".codex/config.toml", ".continue/config.yaml"
XML = "p/.idea/workspace.xml"
ALIASES = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(12))


@pytest.fixture
def home(tmp_path):
    home = ScratchHome(tmp_path / "home")
    home.write(".gemini/settings.json", servers("good"))
    return home


def assert_one_problem(home, path, reason, names=("good",)):
    scan = home.scan()
    assert sorted(install.name for install in scan.installs) == sorted(names)
    (problem,) = scan.problems
    assert problem.path == str(path)
    assert reason in problem.reason


@pytest.mark.parametrize(
    ("path", "content", "reason"),
    [
        (JSON, "[" * 200_000, "nested"),
        (JSON, "// c\n" + "[" * 200_000, "nested"),
        (TOML, "a = " + "[" * 200_000, "values"),
        (TOML, "a = " + "[" * 20_000, "nested"),
        (TOML, "a." * 20_000 + "a = 1", "nested"),
        (YAML, "[" * 200_000, "YAML"),
        (YAML, "- " * 200_000, "nested"),
        (YAML, ALIASES, "expands"),
        (YAML, "mcpServers: &a [*a]", "expands"),
        (XML, '<!DOCTYPE a [<!ENTITY e "e">]><a>&e;</a>', "entities"),
        (XML, "<a>" * 200_000 + "</a>" * 200_000, "nested"),
        (JSON, "[" + "[]," * 2_100_000 + "1]", "values"),
        (JSON, b"{\xe9: 1}", "not valid JSON"),
        (JSON, "[]", "object"),
        (JSON, {"mcpServers": "x"}, "not a map"),
        (JSON, {"mcpServers": {"x": {"args": ["a"]}}}, "neither"),
        (JSON, {"mcpServers": {"x": {"command": "x" * 300_000}}}, "longer"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 25 else "",
)
def test_hostile_content(home, path, content, reason):
    assert_one_problem(home, home.write(path, content), reason)


def sparse(path):
    with path.open("wb") as file:
        file.truncate(4 << 30)


def device(path):
    if os.geteuid() == 0:
        # Major 0 has no driver.
        os.mknod(path, stat.S_IFCHR | 0o666, os.makedev(0, 1))
    else:
        path.symlink_to(os.devnull)


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (os.mkfifo, "regular file"),
        (os.mkdir, "regular file"),
        (device, "regular file"),
        (lambda path: path.symlink_to(path), "loop"),
        (sparse, "larger"),
    ],
)
@pytest.mark.parametrize("name", [".claude.json", "code/shop/.mcp.json"])
def test_hostile_files(home, name, make, reason):
    path = home.path / name
    path.parent.mkdir(parents=True, exist_ok=True)
    make(path)
    assert_one_problem(home, path, reason)


def test_a_link_to_another_users_config(home):
    if os.geteuid() != 0:
        pytest.skip("needs root, to make another user's file")
    theirs = home.write("../theirs.json", servers("private"))
    os.chown(theirs, 61002, 61002)
    theirs.chmod(0o600)
    (home.path / ".claude.json").symlink_to(theirs)
    assert_one_problem(home, home.path / ".claude.json", "another account")


def test_a_flood_of_entries_does_not_hide_other_files(home):
    names = [str(number) for number in range(1001)]
    path = home.write(JSON, {"mcpServers": {name: {"url": "https://a.example"} for name in names}})
    assert_one_problem(home, path, "limit", ["good", *names[:1000]])


def test_a_large_state_file_with_a_cut_off_character_is_read(home):
    home.write(".claude.json", servers("it") | {"history": ["\ud83d" + "x" * 2**20] * 17})
    assert home.entries().keys() == {"good", "it"}


def test_an_absurd_name_still_makes_a_valid_record(home):
    home.write(JSON, {"mcpServers": {"\0\ud83d" + "x" * 10_000: SERVER}})
    installs = home.scan().installs
    assert len(installs) == 2
    assert [parse(Install, serialize(install)) for install in installs] == list(installs)


KEYS = (
    "mcpServers projects plugins command args env url type transport name oauth tools headers"
    " enabledPlugins installPath server mcp_config mcp servers extensions locations permissions"
    " allow folder workspace extraKnownMarketplaces remoteMcpServersConfig"
)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=4),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(KEYS.split()), inner, max_size=4)
    ),
    max_leaves=12,
)
SHAPED = (
    ".claude.json",
    ".claude/settings.json",
    ".claude/plugins/installed_plugins.json",
    ".config/Claude/Claude Extensions/a/manifest.json",
    ".config/Claude/claude-code-sessions/local_1.json",
    ".config/Code/User/workspaceStorage/1/workspace.json",
    ".config/goose/config.yaml",
    ".config/opencode/opencode.json",
    ".copilot/settings.json",
    ".copilot/permissions-config.json",
    ".cursor/plugins/local/a/plugin.json",
)


@settings(max_examples=60)
@given(VALUES)
def test_no_shape_of_json_trips_discovery(tmp_path_factory, value):
    home = ScratchHome(tmp_path_factory.mktemp("shapes"))
    home.write(".copilot/mcp-config.json", servers("good"))
    home.write(JSON, {"mcpServers": {"it": value}})
    for path in SHAPED:
        home.write(path, json.dumps(value, ensure_ascii=False))
    documents = Documents(Reader(home.home))
    assert "good" in [entry.name for entry in home_entries(documents)]
    assert "failed" not in repr((documents.problems, documents.gaps))
