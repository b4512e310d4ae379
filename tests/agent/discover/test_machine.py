"""What belongs to the machine: its users, and what an admin set for all of them."""

import base64
import json
import os
import plistlib
import sys
from dataclasses import replace

import pytest

from roster_agent.discover.homes import homes_of
from roster_agent.host.settings.keys import Settings
from roster_agent.scan import merge, scan_home, scan_managed
from tests.agent.fingerprint.test_processes import START, WAIT, running
from tests.support.homes import ScratchHome, servers

PREFERENCES = "Library/Managed Preferences"
CLAUDE = "etc/claude-code/managed-settings.json"


def machine(root, platform="linux"):
    return ScratchHome(root / "home", platform, confined=False, system_root=str(root))


@pytest.mark.parametrize(
    ("platform", "client", "path", "content"),
    [
        ("linux", "claude-code", "etc/claude-code/managed-mcp.json", servers("it")),
        (
            "windows",
            "claude-code",
            "Program Files/ClaudeCode/managed-settings.d/10.json",
            servers("it", key="managedMcpServers"),
        ),
        (
            "macos",
            "gemini-cli",
            "Library/Application Support/GeminiCli/settings.json",
            servers("it"),
        ),
        ("linux", "codex", "etc/codex/config.toml", "[mcp_servers.it]\ncommand = 'x'"),
        (
            "macos",
            "codex",
            f"{PREFERENCES}/com.openai.codex.plist",
            plistlib.dumps(
                {"config_toml_base64": base64.b64encode(b"mcp_servers.it.command='x'").decode()}
            ),
        ),
        (
            "macos",
            "claude-desktop",
            f"{PREFERENCES}/ana/com.anthropic.claudefordesktop.plist",
            plistlib.dumps(
                {"managedMcpServers": json.dumps([{"name": "it", "url": "https://a.example"}])},
                fmt=plistlib.FMT_BINARY,
            ),
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_managed_server_belongs_to_no_single_user(tmp_path, platform, client, path, content):
    home = machine(tmp_path, platform)
    home.write(f"../{path}", content)
    scan = scan_managed(key=b"k" * 32, cache_dir=None, settings=Settings(), home=home.home)
    assert [(one.client, one.name, one.scope) for one in scan.installs] == [
        (client, "it", "managed")
    ]
    assert home.entries() == {}


@pytest.mark.parametrize(
    ("path", "policy", "enabled"),
    [
        ("etc/claude-code/managed-mcp.json", servers("ours"), {"codex", "gemini", "amp"}),
        (CLAUDE, {"allowedMcpServers": []}, {"codex", "gemini", "amp"}),
        (
            CLAUDE,
            {"deniedMcpServers": [{"serverUrl": "https://*.example/*"}]},
            {"a", "codex", "gemini", "amp"},
        ),
        (
            CLAUDE,
            {
                "allowedMcpServers": [
                    {"serverName": "a"},
                    {"serverName": "b"},
                    {"serverCommand": ["x"]},
                ]
            },
            {"b", "codex", "gemini", "amp"},
        ),
        (
            "etc/codex/requirements.toml",
            "mcp_servers.codex.identity.command = 'y'",
            {"a", "b", "gemini", "amp"},
        ),
        ("etc/gemini-cli/settings.json", {"mcp": {"allowed": ["z"]}}, {"a", "b", "codex", "amp"}),
        (
            "etc/ampcode/managed-settings.json",
            {"amp.mcpPermissions": [{"matches": {"command": "np*"}, "action": "reject"}]},
            {"a", "b", "codex", "gemini"},
        ),
    ],
)
def test_a_policy_switches_users_servers_off(tmp_path, path, policy, enabled):
    home = machine(tmp_path)
    own = {"a": {"command": "y"}, "b": {"url": "https://b.example/mcp"}}
    home.write(".claude.json", {"mcpServers": own})
    home.write(".codex/config.toml", "mcp_servers.codex.command = 'x'")
    home.write(".gemini/settings.json", servers("gemini"))
    home.write(".config/amp/settings.json", servers("amp", key="amp.mcpServers"))
    home.write(f"../{path}", policy)
    assert {name for name, entry in home.entries().items() if entry.enabled} == enabled


def test_directory_users_are_found_by_their_folders(tmp_path):
    if os.geteuid() != 0:
        pytest.skip("needs root, to make folders of several users")
    for name, uid in (("ana", 61001), ("ben", 61002), ("Shared", 0)):
        (tmp_path / name).mkdir()
        os.chown(tmp_path / name, uid, uid)
    accounts = [
        ("ana.b", 61001, f"{tmp_path}/ana"),
        ("gone", 7, f"{tmp_path}/x"),
        ("bin", 2, "/usr"),
    ]
    homes, gaps = homes_of(accounts, str(tmp_path))
    assert ([(home.user, home.uid) for home in homes], gaps) == (
        [("ana.b", 61001), ("ben", 61002)],
        [],
    )


def test_a_wsl_distribution_is_a_gap(tmp_path):
    home = ScratchHome(tmp_path, "windows")
    disk = home.write("AppData/Local/Packages/Canonical.Ubuntu_79r/LocalState/ext4.vhdx")
    home.write("AppData/Local/Packages/Other/LocalState/settings.dat")
    (gap,) = home.scan().gaps
    assert gap.path == str(disk.parent)
    assert "WSL" in gap.reason


@pytest.mark.parametrize(
    ("platform", "path", "policy", "enabled"),
    [
        ("linux", "etc/vscode/policy.json", {"ChatMCP": "none"}, set()),
        ("linux", "etc/vscode/policy.json", {"ChatDeniedMcpServers": [{"serverName": "a"}]}, {"b"}),
        (
            "macos",
            f"{PREFERENCES}/com.microsoft.VSCode.plist",
            plistlib.dumps({"ChatAllowedMcpServers": '[{"serverName": "a"}]'}),
            {"a"},
        ),
        (
            "linux",
            "home/.config/Code/User/settings.json",
            {"chat.mcp.deniedServers": [{"serverName": "b"}]},
            {"a"},
        ),
    ],
)
def test_vs_codes_lists_switch_servers_off(tmp_path, platform, path, policy, enabled):
    home = machine(tmp_path, platform)
    home.write("shop/.vscode/mcp.json", servers("a", "b", key="servers"))
    home.write(f"../{path}", policy)
    assert {name for name, entry in home.entries().items() if entry.enabled} == enabled


def test_a_managed_server_that_runs_is_not_also_listed_as_a_stray_process(tmp_path):
    home, python = machine(tmp_path), os.path.realpath(sys.executable)
    script = home.write("it-mcp/server.py", WAIT)
    client = home.write("client.py", START.format([python, str(script), str(tmp_path)]))
    (home.path / "claude").symlink_to(python)

    def strays():
        return [one for one in home.scan().installs if str(script) in one.launch.args]

    with running(home.path, home.path / "claude", client):
        assert [one.scope for one in strays()] == ["process"]
        managed = {"it": {"command": python, "args": [str(script), str(tmp_path)]}}
        home.write("../etc/claude-code/managed-mcp.json", {"mcpServers": managed})
        assert strays() == []


def test_root_scans_every_user_with_that_users_rights(tmp_path):
    if os.geteuid() != 0:
        pytest.skip("needs root, to make folders of several users")
    ana, ben = ScratchHome(tmp_path / "ana"), ScratchHome(tmp_path / "ben")
    private = ana.write(".cursor/mcp.json", servers("hers"))
    ben.write(".claude.json", servers("his"))
    ben.write(".cursor/mcp.json").unlink()
    (ben.path / ".cursor/mcp.json").symlink_to(private)
    for home, uid in ((ana, 61001), (ben, 61002)):
        for path in (home.path, *home.path.rglob("*")):
            os.lchown(path, uid, uid)
        home.path.chmod(0o700)
    homes, _ = homes_of([], str(tmp_path))
    scan = merge(
        scan_home(replace(home, confined=True), key=b"k", cache_dir=None, settings=Settings())
        for home in homes
    )
    assert [(one.user, one.name) for one in scan.installs] == [("ana", "hers"), ("ben", "his")]
    assert [gap.path for gap in scan.problems] == [f"{ben.path}/.cursor/mcp.json"]
