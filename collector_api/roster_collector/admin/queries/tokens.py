"""Enrolment tokens."""

from roster_collector.admin.access.tokens import list_tokens, token_state
from roster_collector.store.database import Transaction
from roster_collector.values import Document, iso


def token_documents(tx: Transaction) -> list[Document]:
    return [
        {
            "id": row.id,
            "label": row.label,
            "state": token_state(row, tx.now),
            "created_at": iso(row.created_at),
            "expires_at": iso(row.expires_at),
            "uses": row.uses,
            "last_used_at": iso(row.last_used_at),
        }
        for row in list_tokens(tx)
    ]
