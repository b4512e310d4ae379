"""Record what a directory says of its accounts, and tell the fleet who has left or returned."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from roster_collector.admin.review.leavers import set_left
from roster_collector.store.database import Transaction
from roster_collector.store.tables.core import leavers
from roster_collector.store.tables.directory import addresses, people


@dataclass(frozen=True)
class Account:
    # In lower case, the one to show first.
    addresses: Sequence[str]
    name: str
    left: bool
    # None for someone new.
    person_id: int | None = None


def _add_people(tx: Transaction, count: int, source: str) -> list[int]:
    """Blank rows, for `record` to fill."""
    rows = [{"email": "", "name": "", "has_left": False, "source": source}] * count
    return (
        sorted(tx.execute(people.insert().returning(people.c.id), rows).scalars()) if rows else []
    )


def holders(tx: Transaction, emails: Sequence[str]) -> dict[str, sa.Row[Any]]:
    """The person who has each address, where anyone does."""
    query = sa.select(addresses.c.email.label("address"), people).join(
        people, people.c.id == addresses.c.person_id
    )
    return {row.address: row for row in _among(tx, query, addresses.c.email, emails)}


def record(tx: Transaction, source: str, accounts: Sequence[Account]) -> list[int]:
    """Store the accounts, and return the id of each one's person."""
    fresh = iter(_add_people(tx, sum(item.person_id is None for item in accounts), source))
    ids = [item.person_id or next(fresh) for item in accounts]
    known = {row.id: row for row in _among(tx, sa.select(people), people.c.id, ids)}
    changes = []
    for person_id, item in zip(ids, accounts, strict=True):
        before = known[person_id]._asdict()
        after = before | {
            "email": next(iter(item.addresses), before["email"]),
            "name": item.name or before["name"],
            "has_left": item.left,
            "source": source,
        }
        if after != before:
            changes.append({"person": after.pop("id")} | after)
    tx.execute_many(people.update().where(people.c.id == sa.bindparam("person")), changes)
    _hand_out_addresses(tx, dict(zip(ids, accounts, strict=True)))
    return ids


def announce(tx: Transaction, actor: str, person_ids: Sequence[int]) -> dict[str, bool]:
    """Bring the fleet's leavers in line. Returns each address that changed, and if it has left."""
    query = (
        sa.select(addresses.c.email, people.c.has_left)
        .join(people, people.c.id == addresses.c.person_id)
        .outerjoin(leavers, leavers.c.email == addresses.c.email)
        .where(people.c.has_left == leavers.c.email.is_(None))
    )
    changed = {row.email: row.has_left for row in _among(tx, query, people.c.id, person_ids)}
    for email, left in changed.items():
        set_left(tx, actor, email, left=left)
    return changed


def _hand_out_addresses(tx: Transaction, accounts: dict[int, Account]) -> None:
    """An address goes to whoever was last listed with it.

    A closed account takes none from an open one, though: someone who was hired again has both.
    """
    held = holders(tx, [email for item in accounts.values() for email in item.addresses])
    moves = {}
    for person_id, item in sorted(accounts.items(), key=lambda pair: not pair[1].left):
        for email in item.addresses:
            holder = held.get(email)
            if not (
                holder and item.left and not holder.has_left and _lists(accounts, holder, email)
            ):
                moves[email] = person_id
    rows = [
        {"email": email, "person_id": person_id}
        for email, person_id in moves.items()
        if email not in held or held[email].id != person_id
    ]
    taken = [{"address": row["email"]} for row in rows if row["email"] in held]
    tx.execute_many(addresses.delete().where(addresses.c.email == sa.bindparam("address")), taken)
    tx.execute_many(addresses.insert(), rows)


def _lists(accounts: dict[int, Account], holder: sa.Row[Any], email: str) -> bool:
    """Whether the holder still has the address, as far as these accounts tell."""
    return holder.id not in accounts or email in accounts[holder.id].addresses


def _among(
    tx: Transaction, query: sa.Select[Any], column: sa.Column[Any], values: Sequence[object]
) -> Iterator[sa.Row[Any]]:
    # A statement takes only so many parameters.
    for start in range(0, len(values), 5000):
        yield from tx.execute(query.where(column.in_(values[start : start + 5000]))).all()
