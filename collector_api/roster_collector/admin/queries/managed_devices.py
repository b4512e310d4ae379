"""The laptops that an MDM's export lists, and those of them that have no agent."""

import sqlalchemy as sa

from roster_collector.admin.queries.search import matching
from roster_collector.admin.queries.selection import Selection
from roster_collector.fleet.inventory.managed_devices import has_agent
from roster_collector.store.database import Transaction
from roster_collector.store.tables.directory import managed_devices
from roster_collector.values import Document


def count_managed(tx: Transaction) -> int:
    return Selection(tx, sa.select(managed_devices)).count()


def select_without_agent(tx: Transaction, search: str = "") -> Selection:
    """By hostname. `search` is words from any column."""
    shown = managed_devices.c["hostname", "serial", "person", "platform", "source"]
    query = sa.select(*shown, managed_devices.c.id).where(~has_agent())
    if search:
        query = query.where(matching(search, *shown))
    return Selection(tx, query.order_by(managed_devices.c.host_key, managed_devices.c.id))


def without_agent_documents(
    tx: Transaction, search: str = "", limit: int | None = None, offset: int = 0
) -> list[Document]:
    return [row._asdict() for row in select_without_agent(tx, search).rows(limit, offset)]
