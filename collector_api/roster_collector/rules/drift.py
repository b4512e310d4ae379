"""`config-drift`: an entry was edited."""

from collections.abc import Iterator

from roster_collector.rules.context import Context
from roster_collector.rules.model import Change, Detail, Evidence
from roster_collector.values import brief, some
from roster_inventory.records.install import Launch
from roster_inventory.variables import loads_code, moves_registry

_MAPS = ("env", "headers", "options")


def drift(baseline: Launch, launch: Launch, context: Context) -> Evidence | None:
    """`baseline` is the entry as last acknowledged. None means that it is back there."""
    if launch.digest == baseline.digest:
        return None
    changes = tuple(_changes(baseline, launch))
    variables = [
        change.field.removeprefix("env ")
        for change in changes
        if change.field.startswith("env ") and change.after is not None
    ]
    dangers = {
        "changed-host": sorted(set(launch.hosts) - set(baseline.hosts)) if baseline.hosts else [],
        "loads-code": [name for name in variables if loads_code(name)],
        "moves-registry": [name for name in variables if moves_registry(name)]
        or ([launch.registry] if launch.registry and launch.registry != baseline.registry else []),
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
    return f"{change.field} {brief(change.before, 50)} → {brief(change.after, 50)}"
