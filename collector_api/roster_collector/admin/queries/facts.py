"""What a build can do, and what it gained, by every reading of it that counts."""

from roster_audit.code.verdict import Gain, Verdict, abilities
from roster_collector.fleet.inventory.readings import (
    MAX_RIVALS,
    Held,
    compare,
    held,
    packages_of,
    tools_of,
)
from roster_collector.rules.code_change import worst_verdict
from roster_collector.store.database import Transaction
from roster_inventory.records.tools import ToolList


def can_do(tx: Transaction, sha256: str) -> tuple[Gain, ...] | None:
    """The most notable comes first. None if nobody has read these own files."""
    found = [Verdict("low", abilities(packages_of(tx, h.id))) for h in _counted(held(tx, sha256))]
    merged = worst_verdict(found)
    return merged.gains if merged else None


def gained(tx: Transaction, old_sha256: str, new_sha256: str) -> Verdict | None:
    """Between two builds. For a change on one laptop, see its evidence's `Detail.gains`."""
    return compare(tx, _counted(held(tx, old_sha256)), _counted(held(tx, new_sha256)))


def declared_tools(tx: Transaction, sha256: str) -> ToolList | None:
    """Those that its code declares: by the registry's reading, else by the first laptop's."""
    return next(filter(None, (tools_of(tx, h.id) for h in _counted(held(tx, sha256)))), None)


def _counted(found: list[Held]) -> list[Held]:
    return list(dict.fromkeys([*(h for h in found if h.by_registry), *found[:MAX_RIVALS]]))
