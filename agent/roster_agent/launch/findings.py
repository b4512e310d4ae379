"""What is wrong with an entry as written, each with the one fix."""

from collections.abc import Mapping

from roster_agent.launch.plan import Plan
from roster_inventory.records.install import Finding
from roster_inventory.redaction.withholding import Redactor

_MAX_NAMED = 5
_PINS = {
    "npm": "write {name}@VERSION with an exact version",
    "jsr": "write jsr:{name}@VERSION with an exact version",
    "pypi": "write {name}==VERSION",
    "nuget": "write {name}@VERSION with an exact version",
    "go": "write {name}@vVERSION with an exact version",
    "oci": "write {name}@sha256:DIGEST, since a tag can be moved",
    "git": "name a full commit, since a branch or tag can be moved",
    "url": "install a published version, or keep a local copy",
    "hosted": "start the server's own package or URL instead of the gateway",
}
# How each client lets a config name a secret without holding it.
_REFERENCES = {
    "vscode": "${input:NAME}, which prompts once and stores it securely",
    "visual-studio": "${input:NAME}, which prompts once and stores it securely",
    "codex": "a variable named in env_vars or bearer_token_env_var",
    "goose": "a name in env_keys",
    "opencode": "{env:NAME}",
    **dict.fromkeys(("cursor", "windsurf", "roo-code"), "${env:NAME}"),
    **dict.fromkeys(("claude-code", "copilot-cli", "gemini-cli", "qwen-code", "amp"), "${NAME}"),
}


def unpinned(plan: Plan) -> list[Finding]:
    if not plan.floating:
        return []
    first = plan.floating[0]
    names = _listed([package.name for package in plan.floating])
    fix = _PINS[first.ecosystem].format(name=first.name)
    summary = f"{names} can be different code at the next start. To pin it, {fix}."
    # The line is as exact as it can be, so this is advice and opens no alert.
    is_advice = all(package.ecosystem == "hosted" for package in plan.floating)
    return [Finding(check="unpinned", severity="low" if is_advice else "medium", summary=summary)]


def inline_secret(client: str, literals: Mapping[str, tuple[str, str]], url: bool) -> list[Finding]:
    if not literals:
        return []
    places = [_place(*where) for where in literals.values()]
    if client in _REFERENCES:
        fix = f"replace it with {_REFERENCES[client]}"
    elif url:
        fix = "sign in with OAuth instead"
    else:
        fix = "have a secret manager supply it, as `op run --` does"
    summary = f"A credential is written out: {_listed(places)}. Rotate it, and {fix}."
    return [Finding(check="inline-secret", severity="medium", summary=summary)]


def _place(kind: str, name: str) -> str:
    if not name:
        return f"the {kind}" if kind in ("URL", "command") else f"one {kind}"
    shown = Redactor().name(name)
    return f"{shown} in the {kind}" if kind in ("URL", "command") else f"the {kind} {shown}"


def _listed(items: list[str]) -> str:
    unique = list(dict.fromkeys(items))
    more = f" and {len(unique) - _MAX_NAMED} more" if len(unique) > _MAX_NAMED else ""
    return ", ".join(unique[:_MAX_NAMED]) + more
