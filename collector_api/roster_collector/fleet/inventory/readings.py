"""Keep what laptops and the registry watch have read, and compare one build's with another's."""

import hashlib
from collections.abc import Collection, Sequence
from itertools import islice
from typing import NamedTuple

import sqlalchemy as sa

from roster_audit.code.verdict import Verdict, judge
from roster_collector.rules.code_change import Known, worst_verdict
from roster_collector.rules.model import Code, CodeChange
from roster_collector.store.database import MAX_IN, Transaction
from roster_collector.store.prepared import Prepared
from roster_collector.store.tables.facts import fact_sets, readers, reading_parts, readings
from roster_collector.store.tables.registries import published_digests
from roster_collector.values import word
from roster_inventory.codec import encode, parse
from roster_inventory.records.facts import PackageFacts
from roster_inventory.records.reading import Reading
from roster_inventory.records.tools import ToolList

REGISTRY = "registry"
# Of other laptops' readings of one code, how many are compared. Honest ones agree, and a laptop's
# own and the registry's always count.
MAX_RIVALS = 4
_TOOLS = -1
_REMEMBERED = 2000


class Held(NamedTuple):
    """A stored reading, as one reader finds it."""

    id: str
    dependencies: str
    former: str
    analyser: int
    first_seen: int
    # The order in which that reader gave it, if it did.
    turn: int | None
    by_registry: bool


_mine, _published = readers.alias(), readers.alias()
_OF_DIGEST = Prepared(
    sa.select(
        *(readings.c[name] for name in ("id", "dependencies_sha256", "former_dependencies_sha256")),
        *(readings.c[name] for name in ("analyser", "first_seen")),
        _mine.c.id.label("turn"),
        _published.c.id.label("published"),
    )
    .select_from(readings)
    .outerjoin(
        _mine, (_mine.c.reading_id == readings.c.id) & (_mine.c.reader == sa.bindparam("reader"))
    )
    .outerjoin(
        _published,
        (_published.c.reading_id == readings.c.id) & (_published.c.reader == sa.bindparam("index")),
    )
    .where(
        (readings.c.sha256 == sa.bindparam("digest"))
        | (readings.c.former_sha256 == sa.bindparam("digest"))
    )
    .order_by(readings.c.first_seen, readings.c.id)
)
_PARTS = (
    sa.select(fact_sets.c.document)
    .join(reading_parts, reading_parts.c.fact_set_id == fact_sets.c.id)
    .where(reading_parts.c.reading_id == sa.bindparam("reading"))
    .order_by(reading_parts.c.position)
)
_PACKAGES = Prepared(_PARTS.where(reading_parts.c.position >= 0))
_TOOL_LIST = Prepared(_PARTS.where(reading_parts.c.position == _TOOLS))
_PUBLISHED = Prepared(
    sa.select(published_digests).where(
        published_digests.c.digest.in_(sa.bindparam("digests", expanding=True))
    )
)
# Ids are digests of content, so a verdict on two of them holds for good.
_verdicts: dict[tuple[object, ...], Verdict] = {}


def store_reading(tx: Transaction, reader: str, reading: Reading) -> tuple[bool, bool]:
    """Return whether it is new from this reader, and whether it is new to the fleet."""
    records: dict[int, object] = dict(enumerate(reading.packages))
    if reading.tools:
        records[_TOOLS] = reading.tools
    documents = {position: encode(record) for position, record in records.items()}
    ids = {position: _id(document) for position, document in documents.items()}
    tree = reading.dependencies_sha256 or ""
    code = {
        "sha256": reading.sha256,
        "dependencies_sha256": tree,
        "former_sha256": reading.former_sha256 or reading.sha256,
        "former_dependencies_sha256": tree and (reading.former_dependencies_sha256 or tree),
        "analyser": reading.analyser,
    }
    reading_id = _id(repr((code, ids)).encode())
    known = next((h for h in held(tx, reading.sha256, reader) if h.id == reading_id), None)
    if known is None:
        sets = {ids[position]: document.decode() for position, document in documents.items()}
        # In one order, so that two laptops' inserts cannot wait for each other.
        tx.insert_missing(fact_sets, [{"id": key, "document": sets[key]} for key in sorted(sets)])
        tx.insert_missing(readings, [code | {"id": reading_id, "first_seen": tx.now}])
        parts = [{"position": position, "fact_set_id": key} for position, key in ids.items()]
        tx.insert_missing(reading_parts, [part | {"reading_id": reading_id} for part in parts])
    tx.insert_missing(readers, [{"reading_id": reading_id, "reader": reader, "at": tx.now}])
    return known is None or known.turn is None, known is None


def ask_held(tx: Transaction, sha256: str, reader: str) -> None:
    tx.ask(_OF_DIGEST, digest=sha256, reader=reader, index=REGISTRY)


def held(tx: Transaction, sha256: str, reader: str = "") -> list[Held]:
    """Every reading of these own files, whatever their dependencies, the oldest first."""
    rows = tx.run(_OF_DIGEST, digest=sha256, reader=reader, index=REGISTRY)
    return [Held._make((*row[:-1], row.published is not None)) for row in rows]


def packages_of(tx: Transaction, reading_id: str) -> list[PackageFacts]:
    return [parse(PackageFacts, row.document) for row in tx.run(_PACKAGES, reading=reading_id)]


def tools_of(tx: Transaction, reading_id: str) -> ToolList | None:
    found = tx.run(_TOOL_LIST, reading=reading_id)
    return parse(ToolList, found[0].document) if found else None


def own_reading(found: Sequence[Held], code: Code) -> Held | None:
    """The reader's latest. Dependencies that a scan caught half installed may be read since."""
    mine = [h for h in found if h.turn and code.dependencies in ("", h.dependencies, h.former)]
    return max(mine, key=lambda h: (bool(h.dependencies), h.turn), default=None)


def as_approved(tx: Transaction, code: Code, trees: Collection[str], device_id: str) -> Code:
    """With one of the approved `trees` of dependencies: the laptop's own, if it has had one."""
    read = [h for h in held(tx, code.sha256, device_id) if {h.dependencies, h.former} & {*trees}]
    best = max(read, key=lambda h: (h.turn or 0, h.first_seen), default=None)
    return Code(code.sha256, best.dependencies) if best else code


def known_of(tx: Transaction, change: CodeChange, device_id: str) -> Known:
    """What all the readings so far say of a change on one laptop."""
    found = held(tx, change.new.sha256, device_id)
    if not found:
        return Known()
    mine, new = own_reading(found, change.new), _versions(found, change.new)
    old: list[Held] = []
    if approved := change.approved:
        # A change is never its own baseline.
        earlier = [h for h in held(tx, approved.sha256, device_id) if h.by_registry or h not in new]
        first = min(filter(_by_laptop, earlier), key=lambda h: not h.dependencies, default=None)
        tree = approved.dependencies or (first.dependencies if first else "")
        old = _versions(earlier, Code(approved.sha256, tree))
    is_baseline = approved is None or any(map(_by_laptop, old))
    if change.old and not any(map(_by_laptop, old)):
        old += _versions(held(tx, change.old.sha256, device_id), change.old)
    # Dependencies that could not be read this time have not become harmless.
    whole = mine and any(_by_laptop(h) and (mine.dependencies or not h.dependencies) for h in old)
    return Known(compare(tx, old, new), complete=bool(whole and is_baseline))


def compare(tx: Transaction, old: Sequence[Held], new: Sequence[Held]) -> Verdict | None:
    """The worst that any pair shows. None if either side has not been read."""
    verdicts = []
    for after in new:
        alike = [h for h in old if h.by_registry == after.by_registry] or old
        for before in [h for h in alike if h.analyser == after.analyser] or alike:
            # The registry's reading knows no dependencies, so they would all look new.
            key = before.id, after.id, before.by_registry and not before.dependencies
            if (verdict := _verdicts.get(key)) is None:
                if len(_verdicts) >= _REMEMBERED:
                    _verdicts.clear()
                packages = packages_of(tx, after.id)[: 1 if key[2] else None]
                verdict = _verdicts[key] = judge(packages_of(tx, before.id), packages)
            if confirmed := _confirmed_libraries(tx, verdict):
                if (again := (*key, *confirmed)) not in _verdicts:
                    sides = (packages_of(tx, each.id) for each in (before, after))
                    _verdicts[again] = judge(next(sides), next(sides), confirmed)
                verdict = _verdicts[again]
            verdicts.append(verdict)
    return worst_verdict(verdicts)


def _confirmed_libraries(tx: Transaction, verdict: Verdict) -> list[str]:
    """The new native libraries that a registry publishes in the dependency that holds them."""
    native = (gain.fact for gain in verdict.gains if gain.fact.value == "native")
    holders = {fact.digest: word(fact.package) for fact in islice(native, MAX_IN)}
    rows = tx.run_over(_PUBLISHED, "digests", holders)
    return sorted(row.digest for row in rows if word(row.package) == holders[row.digest])


def _versions(found: Sequence[Held], code: Code) -> list[Held]:
    """Those of the readings of its own files that count for this code."""
    own = own_reading(found, code)
    tree = own.dependencies if own else code.dependencies
    same = [h for h in found if tree in (h.dependencies, h.former)]
    rivals = [h for h in same if not h.turn and not h.by_registry][:MAX_RIVALS]
    mine = sorted((h for h in same if h.turn), key=lambda h: h.turn or 0)[-MAX_RIVALS:]
    return list(dict.fromkeys([*mine, *rivals, *(h for h in found if h.by_registry)]))


def _by_laptop(reading: Held) -> bool:
    return bool(reading.turn) or not reading.by_registry


def _id(document: bytes) -> str:
    return hashlib.sha256(document).hexdigest()[:32]
