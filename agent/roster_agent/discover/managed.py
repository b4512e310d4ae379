"""What administrators push to clients: servers, and rules on which others may run."""

import os
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from typing import Any

from roster_agent.discover.clients import BY_ID, Client
from roster_agent.discover.configs import Config
from roster_agent.discover.documents import Documents, dig, items, mapping, strings
from roster_agent.discover.entry import Entry
from roster_agent.discover.own_rules import DROP_IN, theirs
from roster_agent.discover.syntax import parse

# Where a client's rules are not in the files that hold its managed servers.
_POLICY_FILES = {
    "codex": ("CODEX_SYSTEM/requirements.toml",),
    "vscode": (
        "linux:/etc/vscode/policy.json",
        "PREFERENCES/com.microsoft.VSCode.plist",
        "POLICIES/Microsoft/VSCode",
    ),
}


def managed_configs(documents: Documents, clients: Sequence[Client]) -> Iterator[Config]:
    for client in clients:
        for scope, paths, keys in client.files:
            for path in documents.find(*paths) if scope == "managed" else ():
                if (document := _load(documents, path)) is not None:
                    yield Config(client, path, scope, keys, document=document)


def forbidden(documents: Documents, entry: Entry) -> bool:
    """Whether a machine-wide policy keeps the entry's client from running it."""
    if documents.home.confined or entry.client not in _RULES or entry.scope == "managed":
        return False
    policies = documents.once(company_policies, entry.client).values()
    return any(_RULES[entry.client](policy, entry) for policy in policies)


def company_policies(documents: Documents, client: str) -> dict[str, Any]:
    """By path. Our own denials are left out: a blocked entry must not pass for one that is off."""
    rows = (files.paths for files in BY_ID[client].files if files.scope == "managed")
    templates = _POLICY_FILES.get(client) or [template for paths in rows for template in paths]
    # macOS keeps one user's profile in a folder of their name.
    owners = ("Managed Preferences", documents.home.user)
    return {
        path: theirs(_load(documents, path))
        for path in documents.find(*templates)
        if os.path.basename(path) != DROP_IN
        and (not path.endswith(".plist") or os.path.basename(os.path.dirname(path)) in owners)
    }


def _load(documents: Documents, path: str) -> Any:
    if path.startswith("HKLM"):
        from roster_agent.discover.registry import policy

        values = policy(path.removeprefix("HKLM" + os.sep))
    elif path.endswith(".plist"):
        values = mapping(documents.load(path, config=True))
    else:
        return documents.load(path, config=True)
    # Profiles and the registry carry structured settings as text.
    with documents.noting(path, config=True):
        if isinstance(toml := values.get("config_toml_base64"), str):
            from base64 import b64decode

            return parse("toml", b64decode(toml))
        if isinstance(settings := values.get("Settings"), str):
            return parse("jsonc", settings.encode())
        lists = {
            key: parse("jsonc", text.encode())
            for key, text in values.items()
            if key.endswith("McpServers") and isinstance(text, str)
        }
        return values | lists or None
    return None


def _claude_code(policy: Any, entry: Entry) -> bool:
    # Only managed-mcp.json has this key, and it replaces everyone's own servers.
    replaced = dig(policy, "mcpServers") is not None and entry.scope in ("user", "local", "project")
    return replaced or _allow_and_deny(policy, entry)


def _allow_and_deny(policy: Any, entry: Entry) -> bool:
    return refused(dig(policy, "allowedMcpServers"), dig(policy, "deniedMcpServers"), entry)


def _vscode(policy: Any, entry: Entry) -> bool:
    allowed, denied = dig(policy, "ChatAllowedMcpServers"), dig(policy, "ChatDeniedMcpServers")
    return dig(policy, "ChatMCP") == "none" or refused(allowed, denied, entry)


def refused(allowed: Any, denied: Any, entry: Entry) -> bool:
    """By the allow and deny lists that Claude Code, Copilot CLI and VS Code share."""

    def matches(rule: Any) -> bool:
        url = dig(rule, "serverUrl")
        return bool(
            dig(rule, "serverName") == entry.name
            or dig(rule, "serverCommand") == [entry.command, *entry.args]
            or (entry.url and isinstance(url, str) and _wildcard(entry.url, url))
        )

    if any(map(matches, items(denied))):
        return True
    if not isinstance(allowed, list):
        return False
    # A name counts only while no rule is more exact.
    exact = [rule for rule in allowed if dig(rule, "serverUrl" if entry.url else "serverCommand")]
    return not any(map(matches, exact or allowed))


def _claude_desktop(policy: Any, entry: Entry) -> bool:
    keys = {"user": "isLocalDevMcpEnabled", "extension": "isDesktopExtensionEnabled"}
    return entry.scope in keys and dig(policy, keys[entry.scope]) in (False, "false")


def _codex(policy: Any, entry: Entry) -> bool:
    allowed = dig(policy, "mcp_servers")
    if not isinstance(allowed, dict) or entry.scope in ("plugin", "account"):
        return False
    wanted = dig(allowed.get(entry.name), "identity.url" if entry.url else "identity.command")
    # A matcher that is not plain text is beyond us, so the server counts as enabled.
    return wanted is None or (isinstance(wanted, str) and wanted != (entry.url or entry.command))


def _gemini(policy: Any, entry: Entry) -> bool:
    allowed = strings(dig(policy, "mcp.allowed"))
    excluded = entry.name in strings(dig(policy, "mcp.excluded"))
    return excluded or (bool(allowed) and entry.name not in allowed)


def _amp(policy: Any, entry: Entry) -> bool:
    actual = {"command": entry.command, "args": " ".join(entry.args), "url": entry.url}
    for rule in items(dig(policy, "amp.mcpPermissions")):
        wanted = mapping(dig(rule, "matches")).items()
        if all(
            (value := actual.get(key)) is not None and _wildcard(value, str(pattern))
            for key, pattern in wanted
        ):
            return bool(dig(rule, "action") == "reject")
    return False


def _wildcard(text: str, pattern: str) -> bool:
    return fnmatchcase(text, pattern.replace("[", "[[]").replace("?", "[?]"))


_RULES = {
    "amp": _amp,
    "claude-code": _claude_code,
    "claude-desktop": _claude_desktop,
    "codex": _codex,
    "copilot-cli": _allow_and_deny,
    "gemini-cli": _gemini,
    "qwen-code": _gemini,
    "vscode": _vscode,
}
