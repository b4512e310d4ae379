"""From an identity to its server. A server keeps its id when its identity is refined."""

from collections.abc import Collection, Iterable

import sqlalchemy as sa

from roster_collector.store.database import Transaction
from roster_collector.store.prepared import Prepared
from roster_collector.store.tables.identities import server_aliases, successions
from roster_inventory.identity import SCHEME, server_id

# An identity and its scheme.
Name = tuple[str, int]

_ALIASES = Prepared(
    sa.select(server_aliases).where(server_aliases.c.id.in_(sa.bindparam("ids", expanding=True)))
)


def ask_aliases(tx: Transaction, identities: Iterable[str]) -> None:
    tx.ask(_ALIASES, ids=tuple(set(map(server_id, identities))))


def resolve(tx: Transaction, names: Iterable[Name]) -> dict[Name, str]:
    """The id that each one's server has, or would get."""
    ids = {name: server_id(name[0]) for name in names}
    rows = tx.run_over(_ALIASES, "ids", set(ids.values()))
    aliases = {(row.id, row.scheme): row.server_id for row in rows}
    return {name: aliases.get((own, min(name[1], SCHEME)), own) for name, own in ids.items()}


def hand_down(tx: Transaction, former: str, identity: str, heir_id: str) -> None:
    """Make `heir_id` the server of `identity`, and what old agents mean by `former`."""
    old, new = server_id(former), server_id(identity)
    # Under today's scheme the former identity may name a server of its own, with nothing decided.
    aliases = {(old, 1): heir_id, (old, SCHEME): server_id(f"{SCHEME} {former}")}
    aliases |= {(new, 1): heir_id, (new, SCHEME): heir_id}
    for (alias, scheme), target in aliases.items():
        row = {"id": alias, "scheme": scheme}
        tx.execute(server_aliases.delete().filter_by(**row))
        if alias != target:
            tx.execute(server_aliases.insert(), row | {"server_id": target})


def heir_of(tx: Transaction, text: str) -> str | None:
    """The server that an id or identity of earlier days now stands for."""
    named: sa.ColumnElement[bool] = server_aliases.c.id.in_((text, server_id(text)))
    if len(text) >= 6:
        named |= server_aliases.c.id.startswith(text, autoescape=True)
    query = sa.select(server_aliases.c.server_id).where(named, server_aliases.c.scheme == 1)
    return tx.execute(query).scalar()


def lineage(tx: Transaction, its_id: str) -> set[str]:
    """Its id, and every other that reports and decisions may have known it by."""
    formers = sa.select(successions.c.former_id).where(successions.c.server_id == its_id)
    ids = {its_id, *tx.execute(formers).scalars()}
    aliases = sa.select(server_aliases.c.id).where(server_aliases.c.server_id.in_(ids))
    return ids.union(tx.execute(aliases).scalars())


def merged_into(its_id: str) -> sa.Select[str]:
    """The ids that now stand for this server."""
    return sa.select(server_aliases.c.id).filter_by(server_id=its_id, scheme=1)


def published_aliases(tx: Transaction, decided: Collection[str]) -> tuple[dict[str, str], ...]:
    """Those that a policy about these servers needs: for old agents, and for today's."""
    rows = tx.execute(sa.select(server_aliases).order_by(server_aliases.c.id)).all()
    old = {row.id: row.server_id for row in rows if row.scheme == 1 and row.server_id in decided}
    known = {*decided, *old}
    new = {r.id: r.server_id for r in rows if r.scheme > 1 and known & {r.id, r.server_id}}
    return old, new
