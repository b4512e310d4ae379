"""What probes last saw of a server."""

from dataclasses import dataclass

import sqlalchemy as sa

from roster_audit.gate.terms import Use
from roster_collector.store.database import Transaction
from roster_collector.store.tables.servers import probes
from roster_inventory.codec import parse
from roster_inventory.records.tools import Tool, ToolList

SOURCE = "probe"


@dataclass(frozen=True, kw_only=True)
class Observed:
    """None has never been seen."""

    tools: tuple[Tool, ...] | None = None
    instructions: str = ""
    scopes: tuple[str, ...] | None = None
    issuers: tuple[str, ...] | None = None

    @property
    def tool_list(self) -> ToolList | None:
        if self.tools is None:
            return None
        return ToolList(source=SOURCE, tools=self.tools, instructions=self.instructions)

    @property
    def uses(self) -> list[Use]:
        return [
            *(Use("tool", tool.name) for tool in self.tools or ()),
            *(Use("scope", scope) for scope in self.scopes or ()),
            *(Use("authorization-server", issuer) for issuer in self.issuers or ()),
        ]


def observed_of(tx: Transaction, server_id: str) -> Observed:
    query = sa.select(probes.c.sight).where(probes.c.server_id == server_id)
    return parse(Observed, tx.execute(query).scalar() or "{}")
