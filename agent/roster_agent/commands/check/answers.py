"""The list's light for a server, made worse by what is wrong with this entry of it."""

import time
from dataclasses import dataclass

from roster_agent.commands.check.questions import Meaning
from roster_agent.enforce.policy import PolicyFile, ServerPolicy, policy_paths
from roster_audit.access import access_of, is_broad
from roster_inventory.identity import server_id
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
    paths = policy_paths()
    found = [(PolicyFile(paths, (server_id(m.install.server),)).current(), m) for m in meanings]
    policy, meaning = next((p for p in found if p[0].rule and p[0].rule.light), found[0])
    install = meaning.install
    light, summary = _judged(meaning, policy, bare=len(meanings) > 1)
    if light != "green":
        summary += f" Ask {policy.contact or 'your security team'} first."
    return Answer(install.name or install.server, install.server, light, summary)


def _judged(meaning: Meaning, policy: ServerPolicy, *, bare: bool) -> tuple[str, str]:
    install, rule = meaning.install, policy.rule
    if rule is None:
        return "red", "unreviewed, as far as this laptop knows: it has received no install list."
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
    if install.pin == "pinned" and requested not in versions:
        return "red", f"version {requested} is not approved (approved: {approved})."
    if install.pin == "unpinned":
        # A bare name asks about the server; a line or an entry would really run unpinned.
        if bare and not requested:
            return rule.light, f"{reasons}, if pinned to {approved}."
        return "amber", f"{reasons}, but not pinned; pin it to {approved}."
    return rule.light, f"{reasons}."
