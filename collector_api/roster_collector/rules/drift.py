"""`config-drift`: an entry was edited."""

from collections.abc import Iterator
from dataclasses import replace

from roster_collector.rules.context import Context
from roster_collector.rules.model import Change, Detail, Evidence, Tracked
from roster_collector.values import around_change, brief, some
from roster_inventory.records.fields import MAX_ITEMS, MAX_TEXT
from roster_inventory.records.install import Launch
from roster_inventory.redaction.tokens import in_host
from roster_inventory.variables import loads_code, moves_registry

_MAPS = ("env", "headers", "options")


def is_edited(before: Tracked, after: Tracked, context: Context, *, drifting: bool) -> bool:
    """While an earlier edit is open, a pin counts too: it may be what undoes that edit."""
    old, new = before.install.launch, after.install.launch
    moved = old.digest != new.digest and (drifting or not _is_only_pinned(before, after, context))
    return moved or _is_redirected(old, new)


def _is_only_pinned(before: Tracked, after: Tracked, context: Context) -> bool:
    """As an `unpinned` alert asks: to an approved version, or to the one that it ran."""
    old, new = before.install, after.install
    if not (old.pin == "unpinned" and old.package and new.package and old.server == new.server):
        return False
    version, review = new.package.requested, context.server.review
    same_code = before.artifact and after.fingerprint == before.fingerprint
    known = version in (*review.versions, before.version) or (same_code and new.pin == "pinned")
    if not (version and known) or review.is_blocked(version, None):
        return False
    was, now = (" ".join([x.launch.command or "", *x.launch.args]).split() for x in (old, new))
    spec, pinned = old.target.partition(" ")[0], new.target.partition(" ")[0]
    # A record at its limits may hide a further edit.
    whole = len(new.launch.args) < MAX_ITEMS and all(len(a) < MAX_TEXT for a in new.launch.args)
    rest = replace(
        new.launch,
        digest=old.launch.digest,
        command=old.launch.command,
        args=old.launch.args,
        credential_digests=old.launch.credential_digests,
    )
    return (
        whole
        and replace(rest, configured_registry=old.launch.configured_registry) == old.launch
        and len(was) == len(now)
        and all(b in (a, a.replace(spec, pinned)) for a, b in zip(was, now, strict=True))
    )


def _is_redirected(before: Launch, after: Launch) -> bool:
    """By a launcher's own settings, which older agents did not read."""
    registries = {before.configured_registry, after.configured_registry}
    return len(registries - {None}) > 1


def drift(baseline: Launch, launch: Launch, context: Context) -> Evidence | None:
    """`baseline` is the entry as last acknowledged. None means that it is back there."""
    redirected = _is_redirected(baseline, launch)
    if launch.digest == baseline.digest and not redirected:
        return None
    changes = tuple(_changes(baseline, launch))
    if redirected:
        registries = (baseline.configured_registry or None, launch.configured_registry or None)
        changes += (Change("registry setting", *registries),)
    variables = [
        change.field.removeprefix("env ")
        for change in changes
        if change.field.startswith("env ") and change.after is not None
    ]
    known = set(map(in_host, baseline.hosts))
    dangers = {
        "changed-host": [h for h in launch.hosts if in_host(h) not in known] if known else [],
        "loads-code": [name for name in variables if loads_code(name)],
        "moves-registry": [name for name in variables if moves_registry(name)]
        or ([launch.registry] if launch.registry and launch.registry != baseline.registry else [])
        or ([launch.configured_registry] if redirected and launch.configured_registry else []),
    }
    reason = next((reason for reason, names in dangers.items() if names), "edited")
    what = some(map(_phrase, changes)) or "a withheld value changed"
    return Evidence(
        kind="config-drift",
        reason=reason,
        severity="medium" if reason == "edited" else "high",
        summary=f"The entry for {context.server.label} was edited: {what}.",
        cause=f"{reason} {some(dangers.get(reason, ()))}",
        sticky=True,
        detail=Detail(changes=changes, baseline=baseline),
    )


def replaced_credentials(before: Launch, after: Launch) -> str:
    """For history alone: replacing a credential is what people should do."""
    old, new = before.credential_digests, after.credential_digests or {}
    if old is None:
        return ""
    # In an edited entry, a new name is a new credential and replaces none.
    names = new.keys() if before.digest == after.digest else new.keys() & old.keys()
    moved = sorted(name for name in names if new[name] != old.get(name))
    return some(f"{brief(name, 100)}: replaced ({new[name][:8]})" for name in moved)


def _changes(before: Launch, after: Launch) -> Iterator[Change]:
    old, new = _flatten(before), _flatten(after)
    for name in old | new:
        if old.get(name) != new.get(name):
            yield Change(name, old.get(name), new.get(name))


def _flatten(launch: Launch) -> dict[str, str | None]:
    return {
        "command": launch.command,
        "arguments": " ".join(launch.args) or None,
        "url": launch.url,
        "folder": launch.cwd,
        "auto-approval": ", ".join(launch.auto_approve) or None,
        **{f"{part} {name}": text for part in _MAPS for name, text in vars(launch)[part].items()},
    }


def _phrase(change: Change) -> str:
    if change.before is None or change.after is None:
        return f"{change.field} {'added' if change.before is None else 'removed'}"
    return f"{change.field} {' → '.join(around_change(change.before, change.after, 50))}"
