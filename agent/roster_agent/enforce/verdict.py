"""What a policy says of a server, its code and its tools. Pure."""

from collections.abc import Collection

from roster_agent.enforce.subject import Subject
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
    digests = (None, artifact.sha256 if artifact else image)
    if any(version in versions and digest in digests for version, digest in rule.blocks):
        return "blocked"
    if subject.pin in ("unpinned", "unknown"):
        return "unpinned"
    if not rule.owned:
        return "ownerless"
    if rule.approved_until <= now:
        return "unapproved"
    if artifact:
        sound = artifact.integrity != "modified" or artifact.sha256 in rule.named
        known = rule.dependencies is None or artifact.dependencies_sha256 in (
            None,
            *rule.dependencies,
        )
        return None if sound and known and artifact.sha256 in rule.digests else "changed-code"
    if image in rule.digests:
        return None
    if subject.pinned_version and subject.pinned_version not in rule.versions:
        return "changed-code"
    return "unverified-code" if started else None


def is_approved_tool(rule: ServerRule, name: str, listed: Collection[str]) -> bool:
    """`listed` holds the digests under which the server last offered the tool, if it has."""
    if name in rule.tools:
        return not rule.tools[name] or all(digest in rule.tools[name] for digest in listed)
    # Scrubbing may have changed the name on its way to the approval, but not the digest.
    known = (any(digest in digests for digests in rule.tools.values()) for digest in listed)
    # An approval that was shown no tools says nothing about them.
    return not rule.tools or (bool(listed) and all(known))
