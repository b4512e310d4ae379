"""The list's light for a server, made worse by what is wrong with this entry of it."""

import time
from dataclasses import dataclass, replace

from roster_agent.commands.check.questions import Meaning
from roster_agent.enforce.policy import ServerPolicy, policy_for
from roster_audit.access import access_of, is_broad
from roster_inventory.records.install import Install
from roster_inventory.records.policy import ServerRule

_ORDER = ("green", "amber", "red")


@dataclass(frozen=True)
class Answer:
    name: str
    server: str
    light: str
    summary: str


def answer(meanings: list[Meaning]) -> Answer:
    """Of the things that a bare name could mean, answer for the one that the list knows."""
    found = [(policy_for(meaning.install.server), meaning) for meaning in meanings]
    policy, meaning = next((p for p in found if p[0].rule and p[0].rule.light), found[0])
    install = meaning.install
    light, summary = _judged(meaning, policy, bare=len(meanings) > 1)
    if light != "green":
        summary += f" Ask {policy.contact or 'your security team'} first."
    if light == "red":
        summary += " To request it, run: mcp-roster request NAME --reason TEXT"
    return Answer(install.name or install.server, install.server, light, summary)


def _judged(meaning: Meaning, policy: ServerPolicy, *, bare: bool) -> tuple[str, str]:
    install, rule = meaning.install, policy.rule
    if rule is None:
        return "red", "unreviewed, as far as this laptop knows: it has received no install list."
    requested = install.package.requested if install.package else None
    version = install.artifact.version if install.artifact else requested
    digest = install.artifact.sha256 if install.artifact else None
    if any(v in (None, version) and d in (None, digest) for v, d in rule.blocks):
        return "red", f"version {version} is blocked." if version else "blocked."
    if version in rule.lights:
        # What happened to other versions says nothing of this one.
        light, reasons = rule.lights[version]
        rule = replace(rule, light=light, reasons=reasons)
    if rule.light not in _ORDER[:2]:
        return "red", f"{'; '.join(rule.reasons) or 'unreviewed'}."
    if rule.approved_until <= time.time():
        return "red", "its approval has expired."
    access = list(access_of(install))
    if broad := [
        line.detail
        for line in access
        if line.severity == "high" or (line.kind == "path" and is_broad(line.detail))
    ]:
        return "red", f"this entry gives it the broadest scope ({broad[0]})."
    if any(line.kind == "loads-code" and line.severity != "low" for line in access):
        return "red", "this entry's variables load code that nobody reviewed."
    if install.pin == "unknown" or meaning.runs_more:
        return "red", "this entry runs more than the reviewed server, or hides what it runs."
    return _at_version(install, rule, bare=bare)


def _at_version(install: Install, rule: ServerRule, *, bare: bool) -> tuple[str, str]:
    reasons, blocked = "; ".join(rule.reasons), {version for version, _ in rule.blocks}
    versions = [version for version in rule.versions if version not in blocked]
    requested = install.package.requested if install.package else None
    approved = ", ".join(versions[-3:]) or "none"
    if install.artifact and install.artifact.sha256 not in rule.digests and install.pin == "local":
        return "red", f"the code installed here is not approved (approved: {approved})."
    if install.pin == "unpinned" and rule.blocks and not versions:
        return "red", "every approved version is blocked."
    if install.pin == "pinned" and requested not in versions:
        return "red", f"version {requested} is not approved (approved: {approved})."
    if install.pin == "unpinned":
        # A bare name asks about the server; a line or an entry would really run unpinned.
        if bare and not requested:
            return rule.light, f"{reasons}, if pinned to {approved}."
        return "amber", f"{reasons}, but not pinned; pin it to {approved}."
    return rule.light, f"{reasons}."
