"""What a policy says of a server, its code and its tools. Pure."""

from collections.abc import Collection

from roster_agent.enforce.subject import Subject
from roster_inventory.digests import Digests
from roster_inventory.records.code import Artifact
from roster_inventory.records.policy import ServerRule

EXPLANATIONS = {
    "blocked": "this server is blocked",
    "unpinned": "this server is not pinned to an exact version",
    "ownerless": "this server has no owner",
    "unapproved": "this server has no current approval",
    "changed-code": "this server's code is not the code that was approved",
    "unverified-code": "this server's code cannot be read, to compare it with the approval",
    "unapproved-tool": "this tool is outside the server's approval",
}


def server_violation(
    rule: ServerRule, subject: Subject, artifact: Artifact | None, now: float, *, started: bool
) -> str | None:
    """Before a server has `started`, missing code may merely be waiting to be downloaded."""
    versions = (None, subject.pinned_version, artifact and artifact.version)
    # An engine checks an image against its pin, and few users can read the engine's store.
    image = (subject.pinned_version or "").partition("sha256:")[2]
    own = _names(rule, artifact.sha256, artifact.former_sha256) if artifact else {image}
    digests = {None, *own}
    if any(version in versions and digest in digests for version, digest in rule.blocks):
        return "blocked"
    if subject.pin in ("unpinned", "unknown"):
        return "unpinned"
    if not rule.owned:
        return "ownerless"
    if rule.approved_until <= now:
        return "unapproved"
    if artifact:
        sound = artifact.integrity != "modified" or not own.isdisjoint(rule.named)
        known = rule.dependencies is None or artifact.dependencies_sha256 is None
        names = _names(rule, artifact.dependencies_sha256, artifact.former_dependencies_sha256)
        known = known or not names.isdisjoint(rule.dependencies or ())
        return None if sound and known and not own.isdisjoint(rule.digests) else "changed-code"
    if image in rule.digests:
        return None
    if subject.pinned_version and subject.pinned_version not in rule.versions:
        return "changed-code"
    return "unverified-code" if started else None


def _names(rule: ServerRule, digest: str | None, former: str | None) -> set[str | None]:
    """A former digest counts until the collector has learnt what it stands for today."""
    return {digest} if former is None or former in rule.carried else {digest, former}


def is_approved_tool(rule: ServerRule, name: str, listed: Collection[Digests]) -> bool:
    """`listed` holds the digests under which the server last offered the tool, if it has."""
    names = [_names(rule, *digests) for digests in listed]
    if name in rule.tools:
        return not rule.tools[name] or not any(each.isdisjoint(rule.tools[name]) for each in names)
    # Scrubbing may have changed the name on its way to the approval, but not the digest.
    known = (any(each.intersection(digests) for digests in rule.tools.values()) for each in names)
    # An approval that was shown no tools says nothing about them.
    return not rule.tools or (bool(listed) and all(known))
