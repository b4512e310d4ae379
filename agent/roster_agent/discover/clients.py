"""Where each client keeps its servers. A new client is a row here.

Paths are templates; see `places.py`. A key is a dotted path to the servers in a file.
"""

from typing import NamedTuple

from roster_inventory.records.install import Transport

STANDARD = ("mcpServers",)
# Stand-ins for a key, tried when no other is present: the whole file is the map, or one entry.
WHOLE_MAP = "<map>"
WHOLE_ENTRY = "<entry>"


class Files(NamedTuple):
    scope: str
    paths: tuple[str, ...]
    keys: tuple[str, ...]


class Client(NamedTuple):
    id: str
    files: tuple[Files, ...]
    # What a `url` without a `type` means.
    bare_url: Transport = "http"


def _scope(scope: str, paths: tuple[str, ...], keys: str) -> Files:
    return Files(scope, paths, tuple(keys.split()))


def user(*paths: str, keys: str = "mcpServers") -> Files:
    return _scope("user", paths, keys)


def profile(*paths: str, keys: str = "mcpServers") -> Files:
    return _scope("profile", paths, keys)


def project(*paths: str, keys: str = "mcpServers") -> Files:
    return _scope("project", paths, keys)


def managed(*paths: str, keys: str = "mcpServers") -> Files:
    return _scope("managed", paths, keys)


def _client(name: str, *files: Files, bare_url: Transport = "http") -> Client:
    return Client(name, files, bare_url)


_EITHER = "mcpServers servers"
_SHARED = f"{_EITHER} {WHOLE_MAP}"
_OPENCODE = "mcp.servers mcp"
_CONTINUE = f"mcpServers {WHOLE_ENTRY}"
_KIRO = "mcpServers powers.mcpServers"
_AGENT = "mcpServers mcp_servers mcp-servers"

# A file that several clients read is listed once, under the first of them.
CLIENTS = (
    _client(
        "claude-desktop",
        user("DESKTOP/claude_desktop_config.json"),
        managed(
            "PREFERENCES/com.anthropic.claudefordesktop.plist",
            "POLICIES/Claude",
            keys="managedMcpServers",
        ),
    ),
    _client(
        "claude-code",
        user("~/.claude.json", "$CLAUDE_CONFIG_DIR/.claude.json", "CLAUDE/agents/**/*.md"),
        project(".mcp.json", keys=_SHARED),
        project(".claude/agents/**/*.md"),
        managed("CLAUDE_SYSTEM/managed-mcp.json"),
        managed(
            "CLAUDE_SYSTEM/managed-settings.json",
            "CLAUDE_SYSTEM/managed-settings.d/*.json",
            "PREFERENCES/com.anthropic.claudecode.plist",
            "POLICIES/ClaudeCode",
            keys="managedMcpServers",
        ),
    ),
    _client("cursor", user("~/.cursor/mcp.json"), project(".cursor/mcp.json")),
    _client(
        "vscode",
        user("{VSCODE,VSCODE_REMOTE}/mcp.json", keys=_EITHER),
        user("{VSCODE,VSCODE_REMOTE}/settings.json", keys="mcp.servers"),
        profile("VSCODE/profiles/*/mcp.json", keys=_EITHER),
        profile("VSCODE/profiles/*/settings.json", keys="mcp.servers"),
        project(".vscode/mcp.json", keys=_EITHER),
        project(".vscode/settings.json", keys="mcp.servers"),
        project("*.code-workspace", keys="settings.mcp.servers"),
        project(
            ".devcontainer.json",
            ".devcontainer/{,*/}devcontainer.json",
            keys="customizations.vscode.mcp.servers",
        ),
    ),
    _client(
        "windsurf",
        user(
            "~/.codeium/{windsurf/,windsurf-next/,}mcp_config.json",
            "CONFIG/devin/mcp_config.json",
            "windows:APP/devin/mcp_config.json",
        ),
        project(".devin/mcp_config{,.local}.json"),
    ),
    _client(
        "codex",
        user("CODEX/config.toml", "CODEX/agents/**/*.toml", keys="mcp_servers"),
        profile("CODEX/*.config.toml", keys="mcp_servers"),
        project(".codex/config.toml", ".codex/agents/**/*.toml", keys="mcp_servers"),
        managed(
            "CODEX_SYSTEM/{,managed_}config.toml",
            "PREFERENCES/com.openai.codex.plist",
            keys="mcp_servers",
        ),
    ),
    _client(
        "gemini-cli",
        user("GEMINI/settings.json"),
        user("GEMINI/agents/*.md", keys=_AGENT),
        project(".gemini/settings.json"),
        project(".gemini/agents/*.md", keys=_AGENT),
        managed("GEMINI_SYSTEM/{settings,system-defaults}.json"),
        bare_url="sse",
    ),
    _client(
        "copilot-cli",
        user("COPILOT/mcp-config.json"),
        user("COPILOT/agents/**/*.md", keys=_AGENT),
        project(".github/mcp.json", keys=_SHARED),
        project(".github/agents/**/*.md", keys=_AGENT),
        managed(
            "COPILOT_SYSTEM/managed-settings.json",
            "PREFERENCES/com.github.copilot.plist",
            "POLICIES/GitHubCopilot",
            keys="managedMcpServers",
        ),
    ),
    _client("copilot-ide", user("COPILOT_IDE/*/mcp.json", keys=_EITHER)),
    _client(
        "opencode",
        user(
            "OPENCODE/{opencode.json,opencode.jsonc,config.json}",
            "$OPENCODE_CONFIG",
            keys=_OPENCODE,
        ),
        project("{,.opencode/}opencode.{json,jsonc}", keys=_OPENCODE),
        managed(
            "OPENCODE_SYSTEM/opencode.{json,jsonc}",
            "PREFERENCES/ai.opencode.managed.plist",
            keys=_OPENCODE,
        ),
    ),
    _client(
        "zed",
        user("ZED/settings.json", keys="context_servers"),
        project(".zed/settings.json", keys="context_servers"),
    ),
    _client(
        "cline",
        user(
            "~/.cline/data/settings/cline_mcp_settings.json",
            "$CLINE_DATA_DIR/settings/cline_mcp_settings.json",
            "$CLINE_MCP_SETTINGS_PATH",
            "EDITORS/globalStorage/saoudrizwan.claude-dev/settings/cline_mcp_settings.json",
        ),
        bare_url="sse",
    ),
    _client(
        "roo-code",
        user("EDITORS/globalStorage/rooveterinaryinc.roo-cline/settings/mcp_settings.json"),
        project(".roo/mcp.json"),
    ),
    _client(
        "kilo-code",
        user("CONFIG/kilo/kilo.{json,jsonc}", keys=_OPENCODE),
        user("EDITORS/globalStorage/kilocode.kilo-code/settings/mcp_settings.json"),
        project("{,.kilo/}kilo.{json,jsonc}", keys=_OPENCODE),
        project("{.kilo,.kilocode}/mcp.json"),
    ),
    _client(
        "continue",
        user("~/.continue/config.yaml"),
        user("~/.continue/mcpServers/*.{yaml,yml,json}", keys=_CONTINUE),
        project(".continue/mcpServers/*.{yaml,yml,json}", keys=_CONTINUE),
    ),
    _client(
        "goose",
        user("GOOSE/config.yaml", keys="extensions"),
        _scope("plugin", ("~/.agents/plugins/*/.mcp.json",), "mcpServers"),
        project(".agents/plugins/*/.mcp.json"),
    ),
    _client(
        "kiro",
        user("~/.kiro/settings/mcp.json", "~/.kiro/agents/*.json", keys=_KIRO),
        _scope("plugin", ("~/.kiro/powers/installed/*/mcp.json",), "mcpServers"),
        project(".kiro/settings/mcp.json", ".kiro/agents/*.json", keys=_KIRO),
    ),
    _client(
        "amazon-q",
        user("~/.aws/amazonq/{mcp,default,cli-agents/*,agents/*}.json"),
        project(".amazonq/{mcp,default,cli-agents/*,agents/*}.json"),
    ),
    _client(
        "amp",
        user(
            "CONFIG/amp/settings.{json,jsonc}",
            "windows:APP/amp/settings.{json,jsonc}",
            keys="amp.mcpServers",
        ),
        project(".amp/settings.{json,jsonc}", keys="amp.mcpServers"),
        managed("AMP_SYSTEM/managed-settings.json", keys="amp.mcpServers"),
    ),
    _client(
        "jetbrains",
        user("~/{.junie,.ai}/mcp/mcp.json", "JETBRAINS/*/options/llm.mcpServers.xml"),
        project("{.junie,.ai}/mcp/mcp.json", ".idea/workspace.xml"),
    ),
    _client(
        "antigravity",
        user("~/.gemini/{config,antigravity}/mcp_config.json"),
        project(".agents/mcp_config.json"),
    ),
    _client("lm-studio", user("~/{.lmstudio,.cache/lm-studio}/mcp.json")),
    _client(
        "visual-studio",
        user("windows:~/.mcp.json", keys="servers"),
        project(".vs/mcp.json", keys=_EITHER),
    ),
    _client("warp", user("~/.warp/.mcp.json"), project(".warp/.mcp.json")),
    _client("factory", user("~/.factory/mcp.json"), project(".factory/mcp.json")),
    _client(
        "qwen-code",
        user("QWEN/settings.json", "QWEN/agents/*.md"),
        project(".qwen/settings.json", ".qwen/agents/*.md"),
        managed("QWEN_SYSTEM/{settings,system-defaults}.json"),
        bare_url="sse",
    ),
    _client("trae", user("APP/Trae/User/mcp.json"), project(".trae/mcp.json")),
    _client("augment", user("~/.augment/settings.json"), project(".augment/settings.json")),
    _client("kimi-cli", user("~/.kimi/mcp.json")),
    _client(
        "kimi-code",
        user("{~/.kimi-code,$KIMI_CODE_HOME}/mcp.json"),
        project(".kimi-code/mcp.json"),
    ),
)
BY_ID = {client.id: client for client in CLIENTS}
