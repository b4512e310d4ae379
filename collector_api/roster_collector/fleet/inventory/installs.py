"""Load and save what is remembered of installs."""

import hashlib
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import sqlalchemy as sa

from roster_collector.rules.matching import Remembered
from roster_collector.rules.model import Tracked
from roster_collector.store.database import Transaction
from roster_collector.store.prepared import Prepared
from roster_collector.store.tables.core import devices, installs, tool_lists
from roster_collector.store.tables.facts import dependency_lists
from roster_inventory.codec import encode, parse
from roster_inventory.records.code import Dependency
from roster_inventory.records.install import Install
from roster_inventory.records.tools import ToolList
from roster_inventory.redaction.tokens import in_path

_PAGE = 500
# In characters of JSON.
_CACHED_TOOLS = 2_000_000

_REMEMBERED = Prepared(
    sa.select(*(installs.c[name] for name in Remembered._fields)).where(
        installs.c.device_id == sa.bindparam("device")
    )
)
_TRACKED = sa.select(
    installs.c.id, installs.c.tracked, installs.c.tool_list_ids, installs.c.dependency_list_id
)
_BY_IDS = Prepared(_TRACKED.where(installs.c.id.in_(sa.bindparam("ids", expanding=True))))
_LISTS = Prepared(
    sa.select(tool_lists).where(tool_lists.c.id.in_(sa.bindparam("ids", expanding=True)))
)
_TREES = Prepared(
    sa.select(dependency_lists).where(
        dependency_lists.c.id.in_(sa.bindparam("ids", expanding=True))
    )
)
_OFFERING = Prepared(
    sa.select(*installs.c["id", "user", "client", "project", "enabled", "tool_list_ids"])
    .where(installs.c.device_id == sa.bindparam("device"), installs.c.present == sa.true())
    .order_by(installs.c.id)
)
_INSERT = Prepared(installs.insert().returning(installs.c.id))
_UPDATE = Prepared(installs.update().where(installs.c.id == sa.bindparam("install")))


@dataclass(frozen=True)
class _Tree:
    dependencies: tuple[Dependency, ...]


class Offer(NamedTuple):
    """An install's tools, and what says which model sees them."""

    id: int
    user: str
    client: str
    project: str | None
    enabled: bool
    tool_lists: tuple[ToolList, ...]


class _ToolLists:
    """An id is a digest of its list, so one that was parsed for any laptop holds for all."""

    def __init__(self) -> None:
        self._parsed: dict[str, ToolList] = {}
        self._size = 0

    def load(self, tx: Transaction, rows: Iterable[sa.Row[Any]]) -> dict[str, ToolList]:
        wanted = {list_id for row in rows for list_id in row.tool_list_ids.split()}
        found = {key: known for key in wanted if (known := self._parsed.get(key))}
        for row in tx.run_over(_LISTS, "ids", wanted - found.keys()):
            found[row.id] = self._parsed[row.id] = parse(ToolList, row.document)
            self._size += len(row.document)
            if self._size > _CACHED_TOOLS:
                self._parsed, self._size = {}, 0
        return found


_tool_lists = _ToolLists()


def ask_remembered(tx: Transaction, device_id: str) -> None:
    tx.ask(_REMEMBERED, device=device_id)


def remembered(tx: Transaction, device_id: str) -> list[Remembered]:
    return list(map(Remembered._make, tx.run(_REMEMBERED, device=device_id)))


def ask_tracked(tx: Transaction, ids: Collection[int]) -> None:
    tx.ask(_BY_IDS, ids=tuple(ids))


def load_tracked(tx: Transaction, ids: Collection[int]) -> dict[int, Tracked]:
    return _parse(tx, tx.run_over(_BY_IDS, "ids", ids))


def offers(tx: Transaction, device_id: str) -> list[Offer]:
    """Of each present install that has tools. No install's record is parsed."""
    rows = [row for row in tx.run(_OFFERING, device=device_id) if row.tool_list_ids]
    lists = _tool_lists.load(tx, rows)
    return [
        # A row keeps its project as it was first spelt, which may be by an older agent.
        Offer(its, user, client, in_path(project) or None, on, tuple(lists[k] for k in ids.split()))
        for its, user, client, project, on, ids in rows
    ]


def present_installs(
    tx: Transaction, *where: sa.ColumnElement[bool], dependencies: bool = True
) -> Iterator[list[tuple[sa.Row[Any], Tracked]]]:
    """Pages of installs. Each row has `id`, `server_id`, `device_id`, `person`, `person_left`.

    Lists of `dependencies` are most of the work, so a caller that reads none leaves them out.
    """
    query = (
        _TRACKED.add_columns(installs.c.server_id, installs.c.device_id, installs.c.unapproved)
        .add_columns(devices.c.person, devices.c.person_left)
        .join(devices, devices.c.id == installs.c.device_id)
        .where(installs.c.present == sa.true(), *where)
        .order_by(installs.c.id)
        .limit(_PAGE)
    )
    last = 0
    while rows := tx.execute(query.where(installs.c.id > last)).all():
        tracked = _parse(tx, rows, dependencies)
        yield [(row, tracked[row.id]) for row in rows]
        last = rows[-1].id


def install_row(tx: Transaction, server_id: str, tracked: Tracked, digest: str) -> dict[str, Any]:
    """The columns that a report sets. Lists of tools and dependencies are stored once, apart."""
    install, fingerprint = tracked.install, tracked.fingerprint
    list_ids = _store_lists(tx, install.tool_lists)
    stored = replace(tracked, install=replace(install, tool_lists=())) if list_ids else tracked
    tree_id = None
    if install.artifact and install.artifact.dependencies:
        tree = encode(_Tree(install.artifact.dependencies))
        tree_id = hashlib.sha256(tree).hexdigest()[:32]
        tx.insert_missing(dependency_lists, [{"id": tree_id, "document": tree.decode()}])
        stored = _depending(stored, ())
    return {
        "present": True,
        "name": install.name,
        "pin": install.pin,
        "enabled": install.enabled,
        "running": install.running,
        "unopened": install.is_unopened,
        "build_id": fingerprint and fingerprint.build_id(server_id),
        "changed_at": tx.now,
        "launch_digest": install.launch.digest,
        "digest": digest,
        "tracked": encode(stored).decode(),
        "tool_list_ids": " ".join(list_ids),
        "dependency_list_id": tree_id,
    }


def set_tools(tx: Transaction, install_id: int, lists: Iterable[ToolList]) -> None:
    update_installs(tx, {install_id: {"tool_list_ids": " ".join(_store_lists(tx, lists))}})


def insert_install(
    tx: Transaction, device_id: str, server_id: str, install: Install, row: dict[str, Any]
) -> int:
    place = {
        "device_id": device_id,
        "server_id": server_id,
        "user": install.user,
        "client": install.client,
        "config_path": install.config_path,
        "project": install.project or "",
        "first_seen": tx.now,
    }
    return int(tx.run(_INSERT, **row, **place)[0].id)


def update_installs(tx: Transaction, rows: dict[int, dict[str, Any]]) -> None:
    tx.execute_many(_UPDATE, [row | {"install": install_id} for install_id, row in rows.items()])


def _parse(
    tx: Transaction, rows: Sequence[sa.Row[Any]], dependencies: bool = True
) -> dict[int, Tracked]:
    lists = _tool_lists.load(tx, rows)
    wanted = {row.dependency_list_id for row in rows if dependencies} - {None}
    found = tx.run_over(_TREES, "ids", wanted)
    trees = {row.id: parse(_Tree, row.document).dependencies for row in found}
    result = {}
    for row in rows:
        tracked = parse(Tracked, row.tracked)
        if own := tuple(lists[list_id] for list_id in row.tool_list_ids.split()):
            tracked = replace(tracked, install=replace(tracked.install, tool_lists=own))
        if dependencies and row.dependency_list_id:
            tracked = _depending(tracked, trees[row.dependency_list_id])
        result[row.id] = tracked
    return result


def _depending(tracked: Tracked, dependencies: tuple[Dependency, ...]) -> Tracked:
    artifact = tracked.install.artifact
    artifact = artifact and replace(artifact, dependencies=dependencies)
    return replace(tracked, install=replace(tracked.install, artifact=artifact))


def _store_lists(tx: Transaction, lists: Iterable[ToolList]) -> list[str]:
    # The id is our own digest, so that no laptop can put text under another's.
    documents = {hashlib.sha256(data).hexdigest()[:32]: data for data in map(encode, lists)}
    rows = [{"id": list_id, "document": data.decode()} for list_id, data in documents.items()]
    tx.insert_missing(tool_lists, rows)
    return list(documents)
