"""Dependencies, compared with the approval and between laptops."""

from collections.abc import Iterator

from roster_collector.rules.code import rug_pull
from roster_collector.rules.context import Context
from roster_collector.rules.model import Change, Detail, Evidence, Server
from roster_collector.values import some
from roster_inventory.records.code import Artifact


def published(artifact: Artifact) -> Iterator[tuple[str, str]]:
    """The release and digest of each dependency that should be the same bytes everywhere."""
    for item in artifact.dependencies:
        if item.published:
            yield f"{item.name} {item.version} {item.platform_tag}".rstrip(), item.sha256


def rewritten(artifact: Artifact, context: Context) -> Evidence | None:
    """A release that was approved with other bytes, whatever this laptop had before."""
    known = context.approval.dependencies if context.approval else {}
    odd = {
        name: digest
        for name, digest in published(artifact)
        if digest not in known.get(name, (digest,))
    }
    if not odd:
        return None
    changes = [Change(f"dependency {name}", known[name][-1], new) for name, new in odd.items()]
    summary = (
        f"Under {context.server.label}, dependency {some(odd)} has other bytes "
        "than were approved under the same version."
    )
    return rug_pull("dependencies", "high", summary, some(odd), changes)


def unapproved(artifact: Artifact, context: Context) -> Evidence:
    """Approved code came with other dependencies than the approver was shown."""
    known = context.approval.dependencies if context.approval else {}
    added = [name for name, _ in published(artifact) if name not in known]
    summary = f"{context.server.label} has other dependencies than were approved"
    summary += f": {some(added)}." if added else "."
    changes = [Change("dependency", None, name) for name in added[:50]]
    return rug_pull("dependencies", "medium", summary, artifact.dependencies_sha256 or "", changes)


def disputed(server: Server, artifact: Artifact, releases: set[str]) -> Evidence | None:
    """`releases` are those of which laptops have different bytes."""
    odd = {name: digest for name, digest in published(artifact) if name in releases}
    if not odd:
        return None
    return Evidence(
        kind="fleet-outlier",
        reason="dependencies",
        severity="high",
        summary=f"Under {server.label}, laptops have different bytes of dependency {some(odd)}.",
        cause=f"dependencies {some(odd)}",
        sticky=True,
        detail=Detail(changes=tuple(Change(f"dependency {k}", None, v) for k, v in odd.items())),
        digest=artifact.dependencies_sha256 or "",
        version=artifact.version or "",
    )
