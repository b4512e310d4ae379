"""Settings that are not ours, and make a client ignore our deny list or hook."""

from collections.abc import Iterator
from typing import Any

from roster_agent.discover.documents import Documents, dig, strings
from roster_agent.discover.managed import company_policies
from roster_agent.enforce.managed.targets import DESKTOP_SCOPE, HOOK_NAME, machine
from roster_agent.host.files.reader import Reader
from roster_inventory.records.enforcement import Obstacle

# "client kind", the obstacle, and the setting that is the cause.
Override = tuple[str, Obstacle, str]

_MERGE = 'set `managedSourcesBehavior` to "merge" there'
_CODEX_SYSTEM = ("CODEX_SYSTEM/requirements.toml", "CODEX_SYSTEM/managed_config.toml")


def company_overrides(root: str | None) -> Iterator[Override]:
    documents = Documents(Reader(machine(root)))
    for path, policy in company_policies(documents, "claude-code").items():
        if dig(policy, "policyHelper"):
            for kind in ("list", "hook"):
                yield f"claude-code {kind}", "overridden", f"`policyHelper` in {path}"
        if dig(policy, "disableAllHooks") is True:
            yield "claude-code hook", "overridden", f"`disableAllHooks` in {path}"
        if not path.endswith(".json") and _displaces(policy):
            yield "claude-code hook", "overridden", f"{path} replaces managed files; {_MERGE}"
        # The wider scope would put Claude Desktop under the company's allow list too.
        scope = dig(policy, DESKTOP_SCOPE)
        if scope != "all" and (scope or dig(policy, "allowedMcpServers") is not None):
            yield "claude-desktop list", "overridden", f'set `{DESKTOP_SCOPE}` to "all" in {path}'
    for path, is_on in _values(documents, "features.hooks", *_CODEX_SYSTEM)[:1]:
        if is_on is False:
            yield "codex hook", "overridden", f"`features.hooks` in {path}"
    for path, settings in company_policies(documents, "gemini-cli").items():
        if _turns_gemini_off(settings):
            yield "gemini-cli hook", "overridden", f"`hooksConfig` in {path}"


def user_overrides(documents: Documents, root: str | None) -> Iterator[Override]:
    for path in documents.find("CLAUDE/remote-settings.json"):
        if _displaces(documents.load(path)):
            cause = f"server-managed settings replace managed files; {_MERGE}"
            yield "claude-code hook", "overridden", cause
    system = Documents(Reader(machine(root)))
    if not _values(system, "features.hooks", *_CODEX_SYSTEM):
        own = _values(documents, "features.hooks", "CODEX/config.toml")
        default = _values(system, "features.hooks", "CODEX_SYSTEM/config.toml")
        for path, is_on in (own or default)[:1]:
            if is_on is False:
                obstacle: Obstacle = "user-disabled" if own else "overridden"
                yield "codex hook", obstacle, f"`features.hooks` in {path}"
    for path in documents.find("GEMINI/settings.json"):
        if _turns_gemini_off(documents.load(path)):
            yield "gemini-cli hook", "user-disabled", f"`hooksConfig` in {path}"


def _displaces(policy: Any) -> bool:
    return bool(policy) and dig(policy, "managedSourcesBehavior") != "merge"


def _turns_gemini_off(settings: Any) -> bool:
    is_named = HOOK_NAME in strings(dig(settings, "hooksConfig.disabled"))
    return is_named or dig(settings, "hooksConfig.enabled") is False


def _values(documents: Documents, key: str, *templates: str) -> list[tuple[str, Any]]:
    found = ((path, dig(documents.load(path), key)) for path in documents.find(*templates))
    return [(path, value) for path, value in found if value is not None]
