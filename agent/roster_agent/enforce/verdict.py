"""What a policy says of a server, its code and its tools. Pure."""

from collections.abc import Collection

from roster_agent.enforce.subject import Subject
from roster_inventory.digests import Digests
from roster_inventory.records.code import Artifact
from roster_inventory.records.policy import ServerRule


def server_violations(
    rule: ServerRule, subject: Subject, artifact: Artifact | None, now: float, *, started: bool
) -> list[str]:
    """All that hold, gravest first, since any one of them may be the only one enforced.

    Before a server has `started`, missing code may merely be waiting to be downloaded.
    """
    versions = (None, subject.pinned_version, artifact and artifact.version)
    # An engine checks an image against its pin, and few users can read the engine's store.
    image = (subject.pinned_version or "").partition("sha256:")[2]
    own = _names(rule, *((artifact.sha256, artifact.former_sha256) if artifact else (image, None)))
    digests = {None, *own}
    found = {
        "blocked": any(version in versions and sha in digests for version, sha in rule.blocks),
        "unpinned": subject.pin in ("unpinned", "unknown"),
        "ownerless": not rule.owned,
        "unapproved": rule.approved_until <= now,
    }
    # Code is compared with an approval that has run out too, but there must have been one.
    if rule.approved_until and artifact:
        found["changed-code"] = not _is_approved_code(rule, artifact, own)
    elif rule.approved_until and image not in rule.digests:
        moved = subject.pinned_version and subject.pinned_version not in rule.versions
        found["changed-code" if moved else "unverified-code"] = bool(moved) or started
    return [name for name, holds in found.items() if holds]


def _is_approved_code(rule: ServerRule, artifact: Artifact, own: set[str | None]) -> bool:
    sound = artifact.integrity != "modified" or not own.isdisjoint(rule.named)
    known = rule.dependencies is None or artifact.dependencies_sha256 is None
    names = _names(rule, artifact.dependencies_sha256, artifact.former_dependencies_sha256)
    known = known or not names.isdisjoint(rule.dependencies or ())
    return sound and known and not own.isdisjoint(rule.digests)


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
    # With no tools to go by, the wrapper holds a server to its first list: see `first_tools`.
    return not rule.tools or (bool(listed) and all(known))
