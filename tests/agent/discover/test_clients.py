"""Paths here are written out, so that they check the rows and do not repeat them."""

import json

import pytest

from roster_agent.discover.clients import BY_ID
from tests.support.homes import SERVER, ScratchHome, servers

APP = {"linux": ".config", "macos": "Library/Application Support", "windows": "AppData/Roaming"}
STORAGE = "APP/Cursor/User/globalStorage"
STANDARD = servers("it")
TOML = '[mcp_servers.it]\ncommand = "npx"\nargs = ["-y", "example-notes-mcp"]\n'
OPENCODE = {"type": "local", "command": ["npx", "-y", "example-notes-mcp"]}
XML = """<{root}><component name="Mcp{level}ServerCommands"><commands><McpServerCommand>
<option name="name" value="it"/><option name="programPath" value="npx"/>
<option name="arguments" value="-y &quot;example-notes-mcp&quot;"/>
</McpServerCommand><McpServerCommand><option name="name" value="only a state"/></McpServerCommand>
</commands></component></{root}>"""
SUBAGENT = f"---\nname: a\nmcpServers:\n  it: {json.dumps(SERVER)}\n---\nText"
COPILOT_AGENT = SUBAGENT.replace("mcpServers", "mcp-servers")
IT = STANDARD["mcpServers"]

FILES = [
    ("claude-desktop", "user", "APP/Claude/claude_desktop_config.json", STANDARD),
    ("claude-code", "user", ".claude.json", STANDARD),
    ("claude-code", "project", "p/.mcp.json", servers("it", key="servers")),
    ("claude-code", "project", "p/.claude/agents/a.md", SUBAGENT.replace("  it", "- x\n- it")),
    ("cursor", "user", ".cursor/mcp.json", STANDARD),
    ("vscode", "user", "APP/Code - Insiders/User/mcp.json", servers("it", key="servers")),
    ("vscode", "user", ".vscode-server/data/User/mcp.json", servers("it", key="servers")),
    ("vscode", "profile", "APP/Code/User/profiles/-4f/mcp.json", servers("it", key="servers")),
    ("vscode", "user", "APP/VSCodium/User/settings.json", servers("it", key="mcp.servers")),
    ("vscode", "project", "p/A.code-workspace", {"settings": servers("it", key="mcp.servers")}),
    (
        "vscode",
        "project",
        "p/.devcontainer/devcontainer.json",
        {"customizations": {"vscode": {"mcp": servers("it", key="servers")}}},
    ),
    ("windsurf", "user", ".codeium/mcp_config.json", STANDARD),
    ("windsurf", "project", "p/.devin/mcp_config.local.json", STANDARD),
    ("codex", "profile", ".codex/work.config.toml", TOML),
    ("codex", "project", "p/.codex/config.toml", TOML),
    ("gemini-cli", "project", "p/.gemini/settings.json", STANDARD),
    ("gemini-cli", "user", ".gemini/agents/a.md", SUBAGENT),
    ("copilot-cli", "project", "p/.github/mcp.json", STANDARD),
    ("opencode", "user", ".config/opencode/config.json", {"mcp": {"servers": {"it": OPENCODE}}}),
    ("opencode", "project", "p/.opencode/opencode.jsonc", {"mcp": {"it": OPENCODE}}),
    ("zed", "project", "p/.zed/settings.json", servers("it", key="context_servers")),
    (
        "cline",
        "user",
        ".cline/data/settings/cline_mcp_settings.json",
        {"mcpServers": {"it": {"transport": {"type": "stdio", **SERVER}}}},
    ),
    (
        "roo-code",
        "user",
        f"{STORAGE}/rooveterinaryinc.roo-cline/settings/mcp_settings.json",
        STANDARD,
    ),
    ("kilo-code", "project", "p/kilo.jsonc", {"mcp": {"it": OPENCODE, "x": {"enabled": False}}}),
    ("continue", "user", ".continue/mcpServers/it.json", SERVER),
    (
        "continue",
        "project",
        "p/.continue/mcpServers/a.yaml",
        {"mcpServers": [{"name": "it", **SERVER}]},
    ),
    ("goose", "plugin", ".agents/plugins/x/.mcp.json", STANDARD),
    ("kiro", "user", ".kiro/settings/mcp.json", {"powers": STANDARD}),
    ("kiro", "plugin", ".kiro/powers/installed/x/mcp.json", STANDARD),
    ("amazon-q", "project", "p/.amazonq/cli-agents/a.json", STANDARD),
    ("amp", "project", "p/.amp/settings.jsonc", servers("it", key="amp.mcpServers")),
    (
        "jetbrains",
        "user",
        "APP/JetBrains/PyCharm2025.2/options/llm.mcpServers.xml",
        XML.format(root="application", level="Application"),
    ),
    ("jetbrains", "project", "p/.idea/workspace.xml", XML.format(root="project", level="Project")),
    ("antigravity", "user", ".gemini/config/mcp_config.json", STANDARD),
    ("lm-studio", "user", ".cache/lm-studio/mcp.json", STANDARD),
    ("visual-studio", "project", "p/.vs/mcp.json", servers("it", key="servers")),
    ("warp", "user", ".warp/.mcp.json", STANDARD),
    ("factory", "project", "p/.factory/mcp.json", STANDARD),
    ("qwen-code", "user", ".qwen/settings.json", STANDARD),
    ("trae", "user", "APP/Trae/User/mcp.json", STANDARD),
    ("augment", "user", ".augment/settings.json", STANDARD),
    ("kimi-cli", "user", ".kimi/mcp.json", STANDARD),
    ("kimi-code", "user", ".kimi-code/mcp.json", STANDARD),
    ("kimi-code", "project", "p/.kimi-code/mcp.json", STANDARD),
    ("claude-desktop", "user", "APP/Claude-3p/claude_desktop_config.json", STANDARD),
    ("claude-code", "user", ".claude/agents/qa/web/a.md", SUBAGENT),
    ("claude-code", "project", "p/.claude/agents/qa/a.md", SUBAGENT),
    ("claude-code", "project", "bare/.mcp.json", {"it": SERVER}),
    ("codex", "user", ".codex/agents/a.toml", TOML),
    ("codex", "project", "p/.codex/agents/a.toml", TOML),
    ("copilot-cli", "project", "bare/.github/mcp.json", {"it": SERVER}),
    ("copilot-cli", "user", ".copilot/agents/a.md", COPILOT_AGENT),
    ("copilot-cli", "project", "p/.github/agents/a.agent.md", COPILOT_AGENT),
    ("copilot-ide", "user", ".config/github-copilot/xcode/mcp.json", servers("it", key="servers")),
    ("vscode", "user", ".vscode-server/data/Machine/settings.json", {"mcp": {"servers": IT}}),
    (
        "cursor",
        "project",
        "latin/.cursor/mcp.json",
        b"// caf\xe9\n" + json.dumps(STANDARD).encode(),
    ),
    ("codex", "project", "latin/.codex/config.toml", b"# caf\xe9\n" + TOML.encode()),
]


def test_every_client_has_a_sample():
    assert {row[0] for row in FILES} == BY_ID.keys()


@pytest.mark.parametrize(("client", "scope", "path", "content"), FILES, ids=[r[2] for r in FILES])
def test_found_once_on_every_platform(tmp_path, client, scope, path, content):
    for platform, folder in APP.items():
        home = ScratchHome(tmp_path / platform, platform)
        written = home.write(path.replace("APP", folder), content)
        (entry,) = home.entries().values()
        assert (entry.client, entry.name, entry.scope) == (client, "it", scope)
        assert (entry.command, entry.args) == ("npx", ("-y", "example-notes-mcp"))
        assert entry.config_path == str(written)


@pytest.mark.parametrize(
    ("platform", "path", "key"),
    [
        ("linux", ".var/app/dev.zed.Zed/config/zed/settings.json", "context_servers"),
        ("linux", ".var/app/com.vscodium.codium/config/VSCodium/User/mcp.json", "servers"),
        ("windows", "AppData/Local/github-copilot/intellij/mcp.json", "servers"),
        ("windows", "AppData/Local/Claude-3p/claude_desktop_config.json", "mcpServers"),
    ],
)
def test_found_where_only_one_platform_keeps_it(tmp_path, platform, path, key):
    home = ScratchHome(tmp_path, platform)
    home.write(path, servers("it", key=key))
    assert list(home.entries()) == ["it"]


def test_a_loop_of_linked_agent_folders_lists_each_agent_once(tmp_path):
    home = ScratchHome(tmp_path)
    team = home.write(".dotfiles/team/a.md", SUBAGENT).parent
    agents = home.write(".claude/agents/plain.md", "---\nabout: mcp-servers: a: b\n---").parent
    (agents / "team").symlink_to(team)
    (team / "back").symlink_to(agents)
    assert list(home.entries()) == ["it"]


def test_only_installed_vscode_plugins_are_listed(tmp_path):
    home, market = ScratchHome(tmp_path), ".vscode-insiders/agent-plugins"
    folders = [
        home.write(f"{market}/shop/{name}/.mcp.json", servers(name)).parent
        for name in ("used", "named", "unused")
    ]
    home.write(f"{market}/installed.json", {"installed": [{"pluginUri": folders[0].as_uri()}]})
    home.write(
        ".config/Code/User/settings.json", {"chat.pluginLocations": {str(folders[1]): False}}
    )
    assert {name: one.enabled for name, one in home.entries().items()} == {
        "used": True,
        "named": False,
    }


@pytest.mark.parametrize(
    ("path", "content", "strange"),
    [
        (".cursor/mcp.json", {"servers": IT}, True),
        (".cursor/mcp.json", IT, True),
        (".cursor/mcp.json", {"version": 2, "connections": [{"run": "x"}]}, True),
        ("p/.mcp.json", {"tools": ["x"]}, True),
        (".config/Claude/claude_desktop_config.json", {"mcpservers": IT}, True),
        (".config/Claude/claude_desktop_config.json", {"preferences": {}} | IT, True),
        (".config/Code/User/settings.json", STANDARD, True),
        (".codex/config.toml", TOML.replace("mcp_servers", "mcp.servers"), True),
        (".claude.json", {"servers": IT}, True),
        (".qwen/settings.json", {"context_servers": IT}, True),
        (".qwen/settings.json", {"command": "npx", "args": ["notes"]}, True),
        (".cursor/mcp.json", {"mcpServers": {}, "servers": IT}, True),
        (".claude/plugins/installed_plugins.json", {"version": 9, "items": ["notes"]}, True),
        (".vscode/agent-plugins/installed.json", {"installed": {"notes": {}}}, True),
        (".docker/mcp/registry.yaml", "- github", True),
        (".docker/mcp/registry.yaml", "registry:", False),
        (".claude/plugins/installed_plugins.json", {"version": 2}, False),
        (".claude.json", {"cachedFeatures": {"mcp_directory": IT}, "mcpServers": {}}, False),
        (".cursor/mcp.json", {}, False),
        (".cursor/mcp.json", {"$schema": "x", "mcpServers": None}, False),
        ("p/.vscode/mcp.json", {"inputs": [{"id": "token"}]}, False),
        (".config/Claude/claude_desktop_config.json", {"preferences": {"a": 1}}, False),
        (".config/zed/settings.json", {"agent_servers": IT}, False),
        (
            ".config/Code/User/settings.json",
            {"chat.mcp.deniedServers": [{"serverUrl": "x"}]},
            False,
        ),
    ],
)
def test_an_unknown_shape_is_a_problem_and_an_empty_config_is_not(tmp_path, path, content, strange):
    home = ScratchHome(tmp_path)
    written = home.write(path, content)
    scan = home.scan()
    assert not scan.installs
    assert [one.path for one in scan.problems] == [str(written)] * strange


def test_two_clients_share_one_file_on_windows(tmp_path):
    home = ScratchHome(tmp_path, "windows")
    home.write(".mcp.json", servers("a") | servers("b", key="servers"))
    clients = {name: entry.client for name, entry in home.entries().items()}
    assert clients == {"a": "claude-code", "b": "visual-studio"}
    for key in ("mcpServers", "servers"):
        home.write(".mcp.json", servers("a", key=key))
        assert list(home.entries()) == ["a"]


def test_variables_move_a_clients_files_unless_a_home_is_given(tmp_path):
    other = ScratchHome(tmp_path / "other")
    other.write("config.toml", TOML)
    environ = {
        "CODEX_HOME": str(other.path),
        "OPENCODE_CONFIG_CONTENT": json.dumps({"mcp": {"inline": OPENCODE}}),
    }
    own = ScratchHome(tmp_path / "home", confined=False, environ=environ, system_root=str(tmp_path))
    assert own.entries().keys() == {"it", "inline"}
    assert ScratchHome(tmp_path / "home").entries() == {}


@pytest.mark.parametrize(
    ("definition", "expected"),
    [
        ({"url": "wss://a.example/x"}, {"transport": "ws"}),
        ({"url": "https://a.example/sse"}, {"transport": "sse"}),
        ({"url": "https://a.example/sse", "type": "Streamable_HTTP"}, {"transport": "http"}),
        ({"command": "x", "url": "https://a.example"}, {"transport": "stdio", "url": None}),
        ({"command": "x", "url": "https://a.example", "type": "http"}, {"command": None}),
        ({"command": "x", "args": "a 'b c' C:\\d"}, {"args": ("a", "b c", "C:\\d")}),
        ({"command": "x", "args": [1, True, None]}, {"args": ("1", "true")}),
        ({"command": "x", "env": {"A": None, "B": 2}}, {"env": {"B": "2"}}),
        ({"command": "x", "alwaysAllow": ["b", "a"]}, {"auto_approve": ("a", "b")}),
        ({"command": "${workspaceFolderBasename}${/}${X}"}, {"command": "p/${X}"}),
        (
            {"url": "https://a.example", "oauth": {"clientId": "c", "tokens": {"access": "t"}}},
            {"options": {"oauth.clientId": "c"}},
        ),
    ],
)
def test_spellings(tmp_path, definition, expected):
    home = ScratchHome(tmp_path)
    home.write("p/.cursor/mcp.json", {"mcpServers": {"it": definition}})
    entry = home.entries()["it"]
    assert {field: getattr(entry, field) for field in expected} == expected


def test_an_opencode_server_may_be_called_servers(tmp_path):
    home = ScratchHome(tmp_path)
    home.write(".config/opencode/opencode.json", {"mcp": {"servers": OPENCODE}})
    assert home.entries().keys() == {"servers"}


def test_an_admin_adds_a_client_and_a_search_root(tmp_path):
    home = ScratchHome(tmp_path / "home", confined=False, system_root=str(tmp_path))
    home.write(".acme/tools.yaml", {"agent": servers("mine", key="tools")})
    home.write("../srv/shop/acme.json", {"agent": servers("ours", key="tools")})
    row = {"id": "acme", "user": "~/.acme/*.yaml", "project": ["acme.json"], "key": "agent.tools"}
    scan = home.scan(clients=(row, {"id": "x", "user": "y"}), search_roots=(f"{tmp_path}/srv",))
    found = [(one.client, one.name) for one in scan.installs if one.scope != "process"]
    assert found == [("acme", "mine"), ("acme", "ours")]
    assert "settings: clients, row 2" in [gap.path for gap in scan.gaps]


@pytest.mark.parametrize(
    ("path", "content"),
    [
        ("shop/.mcp.json", servers("notes") | servers("notes", key="servers")),
        (
            ".config/opencode/opencode.json",
            {"mcp": {"timeout": 5} | servers("notes", key="servers")},
        ),
        (
            "shop/.codex/config.toml",
            "mcp_servers.notes.command = 'x'\nmcp_servers.other.startup_timeout_sec = 30",
        ),
    ],
)
def test_repeats_and_settings_beside_a_server_are_neither_servers_nor_problems(
    tmp_path, path, content
):
    home = ScratchHome(tmp_path)
    home.write(path, content)
    assert list(home.entries()) == ["notes"]
