"""What an approval covers of an install, and how it comes to cover more."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple, TypeVar

from roster_collector.rules.context import Context
from roster_collector.rules.dependencies import published
from roster_collector.rules.model import Approval, Block, Fingerprint, Tracked
from roster_collector.rules.tools import members
from roster_inventory.records.code import Artifact, Program
from roster_inventory.records.reading import FROM_CODE
from roster_inventory.records.tools import ToolList

# Approving again keeps what was approved before, up to this many of the latest.
MAX_FINGERPRINTS = 500
MAX_DEPENDENCY_SETS = 2000
MAX_DEPENDENCIES = 5000
MAX_DIGESTS_OF_ONE = 20

Item = TypeVar("Item")


class Part(NamedTuple):
    """What an install brings: a version, code, dependencies, tools, a launcher, a gap."""

    what: str
    digest: str


def list_digest(tools: ToolList) -> str:
    lines = sorted(f"{name} {tool.sha256}" for name, tool in members(tools).items())
    return hashlib.sha256("\n".join(lines).encode()).hexdigest()


def program_digest(program: Program) -> str:
    if program.delegate_sha256 is None:
        return program.sha256
    return hashlib.sha256(f"{program.sha256} {program.delegate_sha256}".encode()).hexdigest()


def parts(tracked: Tracked, unless: Approval | None = None) -> Iterator[Part]:
    """All of them, or those that an approval lacks."""
    approval = unless or Approval(reason="", by="", at=0, expires_at=0)
    if artifact := tracked.artifact:
        if not approval.covers(artifact):
            yield Part("code", artifact.sha256)
        if not approval.covers_dependencies(artifact):
            yield Part("dependencies", artifact.dependencies_sha256 or "")
    elif tracked.pinned_version and tracked.pinned_version not in approval.versions:
        yield Part("version", tracked.pinned_version)
    if tracked.unread and tracked.unread not in approval.accepted:
        yield Part("unread", tracked.unread)
    for tools in _offered(tracked):
        if not all(
            any(tool.sha256 in known.get(name, ()) for known in approval.tools.values())
            for name, tool in members(tools).items()
        ):
            yield Part("tools", list_digest(tools))
    yield from (Part("launcher", one) for one in tracked.swapped if one not in approval.accepted)


def unapproved_parts(tracked: Tracked, context: Context) -> list[Part]:
    """An admin has approved a developer's own edits in advance."""
    found = parts(tracked, context.approval)
    is_own = context.is_developer_of(tracked.install)
    return [part for part in found if not is_own or part.what == "launcher"]


def blocking(tracked: Tracked, blocks: tuple[Block, ...]) -> Block | None:
    digest = tracked.artifact.sha256 if tracked.artifact else None
    versions = (tracked.version, tracked.pinned_version)
    return next((b for b in blocks if any(b.matches(one, digest) for one in versions)), None)


def is_unapproved(tracked: Tracked, context: Context) -> bool:
    """Whether this install keeps an approved server from being shown as one."""
    if context.approval is None or not tracked.install.enabled or tracked.install.is_unopened:
        return False
    return bool(blocking(tracked, context.server.blocks) or unapproved_parts(tracked, context))


def including(
    approval: Approval, installs: Iterable[Tracked], builds: Iterable[Fingerprint] = ()
) -> Approval:
    """The approval, with all that these installs have, and with these builds."""
    fingerprints = dict.fromkeys(builds)
    versions = {fingerprint.version for fingerprint in fingerprints}
    scripts, accepted = set(approval.install_scripts), set[str]()
    sets: dict[str, None] = {}
    trees: dict[str, Artifact] = {}
    tools: dict[str, set[tuple[str, str]]] = defaultdict(set)
    for tracked in installs:
        versions.update(filter(None, (tracked.version, tracked.pinned_version)))
        if artifact := tracked.artifact:
            fingerprints[Fingerprint.of(artifact)] = None
            scripts.update(artifact.install_scripts)
            if digest := artifact.dependencies_sha256:
                sets |= dict.fromkeys(filter(None, (artifact.unkeyed_dependencies_sha256, digest)))
                if artifact.dependencies:
                    trees.setdefault(digest, artifact)
        for one in _offered(tracked):
            tools[one.source].update((name, tool.sha256) for name, tool in members(one).items())
        accepted.update(tracked.pulled, tracked.swapped, filter(None, [tracked.unread]))
    # Claiming an approved digest for them all must not bring in other bytes for one.
    dependencies = {
        (name, one)
        for digest, artifact in trees.items()
        for name, one in published(artifact)
        if name not in approval.dependencies or digest not in approval.dependency_sets
    }
    known = _with_digests(approval.dependencies, dependencies)
    kept = _latest(known, {name: None for name, _ in sorted(dependencies)}, MAX_DEPENDENCIES)
    return replace(
        approval,
        fingerprints=_latest(approval.fingerprints, fingerprints, MAX_FINGERPRINTS),
        versions=tuple(sorted(versions.union(approval.versions) - {""})),
        install_scripts=tuple(sorted(scripts)),
        dependency_sets=_latest(approval.dependency_sets, sets, MAX_DEPENDENCY_SETS),
        dependencies={name: known[name] for name in kept},
        accepted=_latest(approval.accepted, sorted(accepted - sets.keys()), MAX_FINGERPRINTS),
        tools=approval.tools
        | {name: _with_digests(approval.tools.get(name, {}), new) for name, new in tools.items()},
    )


def _offered(tracked: Tracked) -> Iterator[ToolList]:
    """Tools that were read from the code are approved with it."""
    return (tools for tools in tracked.install.tool_lists if tools.source != FROM_CODE)


def _with_digests(
    known: dict[str, tuple[str, ...]], added: set[tuple[str, str]]
) -> dict[str, tuple[str, ...]]:
    by_name = defaultdict(list)
    for name, digest in sorted(added):
        by_name[name].append(digest)
    return known | {
        name: _latest(known.get(name, ()), new, MAX_DIGESTS_OF_ONE) for name, new in by_name.items()
    }


def _latest(old: Iterable[Item], new: Iterable[Item], most: int) -> tuple[Item, ...]:
    """Only old ones give way, so that what is approved now is always covered."""
    added = dict.fromkeys(new)
    whole = (*(item for item in old if item not in added), *added)
    return whole[-max(most, len(added)) :]
