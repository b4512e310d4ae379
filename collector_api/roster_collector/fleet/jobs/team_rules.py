"""The team's own rules, as stored."""

import hashlib
from functools import lru_cache

import sqlalchemy as sa

from roster_audit.rules import NO_RULES, Rules, parse_rules
from roster_collector.fleet.alerts.decision_log import log_decision
from roster_collector.fleet.inventory.risk_queue import mark_due
from roster_collector.store import settings
from roster_collector.store.database import Transaction
from roster_collector.store.tables.core import devices
from roster_collector.store.tables.settings import team_rules

_parsed = lru_cache(maxsize=2)(parse_rules)


def rules_file(tx: Transaction) -> bytes | None:
    row = settings.load(tx, team_rules)
    return row.file if row else None


def current_rules(tx: Transaction) -> Rules:
    file = rules_file(tx)
    return _parsed(file) if file else NO_RULES


def store_rules(tx: Transaction, actor: str, file: bytes | None) -> Rules:
    """Replace or remove the rules, and make every device due. Raises InvalidDocumentError."""
    settings.clear(tx, team_rules)
    rules, digest = NO_RULES, None
    if file is not None:
        rules, digest = parse_rules(file), hashlib.sha256(file).hexdigest()
        settings.save(tx, team_rules, sha256=digest, file=file)
    mark_due(tx, *tx.execute(sa.select(devices.c.id)).scalars())
    log_decision(tx, actor, "rules-set", sha256=digest, rules=[rule.id for rule in rules.rules])
    return rules
