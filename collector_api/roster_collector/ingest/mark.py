"""The policy's mark: one word that changes with each decision that cannot wait for a report."""

import hmac

import sqlalchemy as sa

from roster_collector.store.database import Database, Transaction
from roster_collector.store.secrets import fleet_key
from roster_collector.store.tables.core import decisions

_URGENT = ("block", "unblock", "policy")


class Marks:
    """Made from the decision log alone, so every replica gives the same."""

    def __init__(self, database: Database) -> None:
        self._database, self._key = database, fleet_key(database).encode()
        self._last: tuple[object, str] = (None, "")

    def read(self) -> str:
        with self._database.read() as tx:
            return self.within(tx)

    def within(self, tx: Transaction) -> str:
        newest = sa.select(*decisions.c["id", "at"]).order_by(decisions.c.id.desc()).limit(1)
        seen, mark = self._last
        if (head := tx.execute(newest).first()) != seen:
            row = tx.execute(newest.where(decisions.c.action.in_(_URGENT))).first()
            # Anyone may ask for it, so it tells neither what was decided nor when.
            text = f"mark {row.id} {row.at}".encode() if row else b""
            mark = hmac.digest(self._key, text, "sha256").hex()[:32] if row else ""
            self._last = head, mark
        return mark
