"""`rug-pull` for code: bytes changed, and no edit of the package spec or program path says why."""

from collections.abc import Iterator
from dataclasses import replace

from roster_collector.rules.context import Context
from roster_collector.rules.model import Approval, Change, Detail, Evidence, Fingerprint, Tracked
from roster_collector.values import some
from roster_inventory.digests import SCHEME
from roster_inventory.records.code import Artifact, Dependency, Program
from roster_inventory.records.fields import Severity
from roster_inventory.records.install import Install

_EDITABLE = ("project", "script")
# A branch or a URL serves new bytes without a new version, as a matter of course.
_MOVING_SOURCES = ("git", "url")


def rug_pull(
    reason: str, severity: Severity, summary: str, cause: str, changes: list[Change]
) -> Evidence:
    return Evidence(
        kind="rug-pull",
        reason=reason,
        severity=severity,
        summary=summary,
        cause=f"{reason} {cause}",
        sticky=True,
        detail=Detail(changes=tuple(changes)),
    )


def is_published(install: Install, artifact: Artifact) -> bool:
    """Whether this version should be the same bytes on every laptop."""
    if not artifact.version or (install.package and install.package.ecosystem in _MOVING_SOURCES):
        return False
    return artifact.kind in ("package", "bundle") or (
        artifact.kind == "binary" and bool(artifact.platform_tag)
    )


def own_files(before: Tracked | None, install: Install, context: Context) -> Evidence | None:
    """Compare with the package's manifest, the install's past and the approval, in that order."""
    new, old = install.artifact, before.install.artifact if before else None
    if new is None or (context.approval and context.approval.covers(new)):
        return None
    moved = old is None or Fingerprint.of(old) != Fingerprint.of(new)
    if new.integrity == "modified" and (
        moved or (old and old.modified_files != new.modified_files)
    ):
        return _tampered(old, new, context)
    if not moved:
        return None
    edited = before is not None and old is not None and before.target != install.target
    if old and (not edited or _rewritten(Fingerprint.of(old), install, new)):
        added = sorted(set(new.install_scripts) - set(old.install_scripts))
        found = _replaced(Fingerprint.of(old), "", install, new, added, context)
        if found.detail and old.version != new.version and (moves := _moves(old, new)):
            return replace(
                found, detail=replace(found.detail, changes=(*found.detail.changes, *moves))
            )
        return found
    return (
        _unapproved(context.approval, install, new, edited, context) if context.approval else None
    )


def dependencies(before: Tracked, install: Install, context: Context) -> Evidence | None:
    """Those that come with a new version are listed in its evidence, and judged with it."""
    new, old = install.artifact, before.install.artifact
    if not (new and old and (changes := _moves(old, new)) is not None):
        return None
    rewritten = [change.field for change in changes if change.before == change.after]
    # New code or a new spec brings its own dependencies, and builds some of them afresh.
    if brought := before.target != install.target or old.version != new.version:
        had = {_release(each) for each in old.dependencies if each.published}
        rewritten = [
            f"dependency {each.name}"
            for each in set(new.dependencies) - set(old.dependencies)
            if each.published and _release(each) in had
        ]
    label = context.server.label
    if rewritten := sorted(rewritten):
        summary = f"Under {label}, {some(rewritten)} has other bytes under the same version."
        return rug_pull("dependencies", "high", summary, some(rewritten), changes)
    if brought:
        return None
    moves = some(f"{name} {move}" for name, move in new.changed_dependencies.items())
    summary = f"The dependencies of {label} changed{': ' if moves else ''}{moves}."
    return rug_pull("dependencies", "medium", summary, new.dependencies_sha256 or "", changes)


def _moves(old: Artifact, new: Artifact) -> list[Change] | None:
    """None unless the dependencies are known to have changed."""
    if len({old.dependencies_sha256, new.dependencies_sha256} - {None}) < 2:
        return None
    return [
        Change(f"dependency {name}", *(side or None for side in move.partition(" -> ")[::2]))
        for name, move in new.changed_dependencies.items()
    ]


def _release(each: Dependency) -> tuple[str, ...]:
    return each.ecosystem, each.name, each.version, each.platform_tag


def programs(before: Install, install: Install, context: Context) -> Iterator[Evidence]:
    if before.launch.command != install.launch.command:
        return
    own = install.artifact.path if install.artifact else None
    inside = (f"{own}/", f"{own}\\") if own else ()
    pairs = {
        new.path: (old, new)
        for old, new in zip(_programs(before), _programs(install), strict=True)
        # A program that is part of the server is judged as its code.
        if old and new and new.path != own and not new.path.startswith(inside)
    }
    for old, new in pairs.values():
        if not new.was_swapped(old):
            continue
        changes = [
            Change(f"launcher {name}", value, vars(new)[name])
            for name, value in vars(old).items()
            if value != vars(new)[name]
        ]
        summary = f"{new.path}, which starts {context.server.label}, has other bytes"
        # With no version to read, we cannot tell a system update from a swap.
        severity: Severity = "high" if old.version else "medium"
        summary += " but no new version." if old.version else "."
        if old.versioned_sha256 and old.versioned_sha256 == new.versioned_sha256:
            # Only a binary that never shows a version moved, as it does at each of its upgrades.
            severity = "low"
        yield rug_pull("launcher", severity, summary, new.sha256, changes)


def _programs(install: Install) -> tuple[Program | None, ...]:
    return install.launcher, install.interpreter


def _rewritten(old: Fingerprint, install: Install, new: Artifact) -> bool:
    return is_published(install, new) and old.release == Fingerprint.of(new).release


def _tampered(old: Artifact | None, new: Artifact, context: Context) -> Evidence:
    summary = (
        f"{context.server.label} {Fingerprint.of(new)} does not match its own manifest: "
        f"{_in_words(new, new.modified_files)}."
    )
    changes = [
        Change("digest", old.sha256 if old else None, new.sha256),
        *_files(new, new.modified_files),
    ]
    return rug_pull("same-version", "high", summary, new.sha256, changes)


def _unapproved(
    approval: Approval, install: Install, new: Artifact, edited: bool, context: Context
) -> Evidence | None:
    """Bytes with no past on this laptop. Those that someone chose raise `new` instead."""
    if not approval.fingerprints:
        return None
    twins = [known for known in approval.fingerprints if _rewritten(known, install, new)]
    other_platform = new.version and any(
        known.version == new.version and known.platform_tag != new.platform_tag
        for known in approval.fingerprints
    )
    if not twins and (edited or install.pin == "pinned" or other_platform):
        return None
    added = sorted(set(new.install_scripts) - set(approval.install_scripts))
    known = (twins or approval.fingerprints)[-1]
    return _replaced(known, "the approved ", install, new, added, context)


def _replaced(
    old: Fingerprint,
    whose: str,
    install: Install,
    new: Artifact,
    added_scripts: list[str],
    context: Context,
) -> Evidence:
    label, fingerprint = context.server.label, Fingerprint.of(new)
    files = () if whose else new.changed_files
    changes = [Change("digest", old.sha256, new.sha256), *_files(new, files)]
    moving = (install.package and install.package.ecosystem in _MOVING_SOURCES) or (
        new.kind == "image" and not any(char.isdigit() for char in fingerprint.version)
    )
    if old.release == fingerprint.release and not (moving and install.pin != "pinned"):
        summary = f"{label} has other bytes than {whose or 'before: '}{old}, now {fingerprint}"
        summary += f". Changed: {_in_words(new, files)}." if files else "."
        severity: Severity = "medium" if new.kind in _EDITABLE else "high"
        return rug_pull("same-version", severity, summary, new.sha256, changes)

    summary = f"{label} went from {whose}{old} to {fingerprint} with no edit to its entry."
    changes.insert(0, Change("version", old.version or None, new.version))
    broke_pin = install.pin == "pinned" and old.version != fingerprint.version
    if broke_pin:
        summary += " The entry pins its version."
    if added_scripts:
        summary += f" It adds an install script: {some(added_scripts)}."
        changes += [Change("install script", None, name) for name in added_scripts]
    severity = "high" if added_scripts or broke_pin else "medium"
    return rug_pull("silent-upgrade", severity, summary, new.sha256, changes)


def _fate(artifact: Artifact, path: str) -> str:
    if artifact.scheme < SCHEME:  # those agents do not say
        return "changed"
    if path in artifact.removed_files:
        return "removed"
    return "added" if path in artifact.added_files else "edited"


def _in_words(artifact: Artifact, paths: tuple[str, ...]) -> str:
    return some([f"{path} ({_fate(artifact, path)})" for path in paths])


def _files(artifact: Artifact, paths: tuple[str, ...]) -> list[Change]:
    return [
        Change(
            f"file {fate}", None if fate == "added" else path, None if fate == "removed" else path
        )
        for path in paths
        for fate in [_fate(artifact, path)]
    ]
