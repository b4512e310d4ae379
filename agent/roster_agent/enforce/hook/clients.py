"""How each client tells of a call, and how it is told to refuse one."""

from __future__ import annotations

import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from roster_agent.enforce.index import Json

# Whose entries a client can run. `.mcp.json` is listed under Claude Code, whoever reads it.
FAMILIES = {
    "claude-code": ("claude-code", "claude-desktop"),
    "codex": ("codex",),
    "copilot-cli": ("copilot-cli", "vscode", ".mcp.json"),
    "gemini-cli": ("gemini-cli",),
    "cursor": ("cursor",),
}
ALIASES = {"claude": "claude-code", "copilot": "copilot-cli", "gemini": "gemini-cli"}
# With one of these set, a client reads configs that the agent cannot know of.
MOVED_BY = {
    "claude-code": "CLAUDE_CONFIG_DIR",
    "codex": "CODEX_HOME",
    "copilot-cli": "COPILOT_HOME",
    "gemini-cli": "GEMINI_CLI_HOME",
}
# What comes before a server's name in a tool's, and what follows it.
_SPELLINGS = {
    "claude-code": ("mcp__", "__"),
    "codex": ("mcp__", "__"),
    "copilot-cli": ("", "-"),
    "gemini-cli": ("mcp_", "_"),
}
_MAX_NAME = 500


def can_run(client: str, owner: str, config_path: str) -> bool:
    shared = config_path.endswith(("/.mcp.json", "\\.mcp.json")) and owner == "claude-code"
    return owner in FAMILIES[client] or (shared and ".mcp.json" in FAMILIES[client])


def readings(client: str, event: Json) -> list[tuple[str, str]]:
    """Each (server, tool) that the call may mean. There is none if the tool is not an MCP tool."""
    name = str(event.get("tool_name") or event.get("toolName") or "")[:_MAX_NAME]
    prefix, separator = _SPELLINGS.get(client, ("", "\0"))
    rest = name[len(prefix) :] if name.startswith(prefix) else ""
    cuts = (found.start() for found in re.finditer(f"(?={separator})", rest))
    splits = [(rest[:cut], rest[cut + len(separator) :]) for cut in cuts if cut]
    context = details(event)
    named = context.get("name") or context.get("server_name") or event.get("mcp_server_name")
    if not isinstance(named, str):
        return splits
    plain = re.sub(r"\W", "_", named)
    tools = (tool for server, tool in splits if re.sub(r"\W", "_", server) == plain)
    return [(named, str(context.get("tool_name") or next(tools, name)))]


def details(event: Json) -> Json:
    """What the client says of the server: its source, or its command or URL."""
    found = event.get("mcp_server") or event.get("mcp_context")
    if isinstance(found, dict):
        return found
    return {key: event[key] for key in ("command", "url") if key in event}


def denial(client: str, reason: str) -> Json:
    if client == "cursor":
        return {"permission": "deny", "user_message": reason, "agent_message": reason}
    if client == "gemini-cli":
        return {"decision": "deny", "reason": reason}
    answer = {"permissionDecision": "deny", "permissionDecisionReason": reason}
    if client == "copilot-cli":
        return answer
    return {"hookSpecificOutput": {"hookEventName": "PreToolUse", **answer}}
