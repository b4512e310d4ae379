"""What an admin chooses of the policy. The rest follows from the reviews."""

from dataclasses import dataclass
from typing import get_args

import sqlalchemy as sa

from roster_cli.errors import CommandError
from roster_collector.fleet.alerts.decision_log import log_decision
from roster_collector.fleet.inventory.devices import COUNTING
from roster_collector.store import settings
from roster_collector.store.database import Transaction
from roster_collector.store.tables.core import devices
from roster_collector.store.tables.devices import policy_holders
from roster_collector.store.tables.settings import policy_terms
from roster_collector.values import Document
from roster_inventory.records.policy import MAX_RATE, VIOLATIONS, Mode, enforced_by

MAX_CONTACT = 200


@dataclass(frozen=True, kw_only=True)
class Terms:
    mode: Mode = "report"
    # Violations that are enforced although the mode is `report`.
    enforced: tuple[str, ...] = ()
    # Calls per tool per minute.
    rate: int | None = None
    # Whom a refused user is told to ask.
    contact: str = ""


def load_terms(tx: Transaction) -> Terms:
    row = settings.load(tx, policy_terms)
    if row is None:
        return Terms()
    enforced = tuple((row.enforced or "").split())
    return Terms(mode=row.mode, enforced=enforced, rate=row.rate, contact=row.contact)


def set_terms(tx: Transaction, actor: str, terms: Terms) -> None:
    if terms.mode not in get_args(Mode):
        raise CommandError("choose a mode: report or enforce.")
    if not set(terms.enforced) <= VIOLATIONS.keys():
        raise CommandError(f"choose what to enforce from: {', '.join(VIOLATIONS)}.")
    enforced = enforced_by(terms.mode, terms.enforced)
    if terms.enforced and set(terms.enforced) != set(enforced):
        raise CommandError("the mode enforce refuses every violation; to choose some, use report.")
    if terms.rate is not None and not 1 <= terms.rate <= MAX_RATE:
        raise CommandError(f"give the rate as calls a minute, from 1 to {MAX_RATE:,}.")
    if len(terms.contact) > MAX_CONTACT or not terms.contact.isprintable():
        raise CommandError(f"give whom to ask as plain text of at most {MAX_CONTACT} characters.")
    if enforced and not terms.contact.strip():
        raise CommandError("someone who is refused must be told whom to ask; give a contact.")
    # All of them is the mode `enforce`, which agents of every release follow.
    whole = len(enforced) == len(VIOLATIONS)
    chosen = {"mode": "enforce"} if whole else {}
    stored: Document = {**vars(terms), **chosen}
    stored |= {"enforced": None if whole else " ".join(enforced) or None}
    settings.save(tx, policy_terms, **stored)
    log_decision(tx, actor, "policy", **stored)


def terms_document(tx: Transaction) -> Document:
    """The terms, and how many of the devices that count have fetched them."""
    terms, held = load_terms(tx), policy_holders.c
    same = (held.device_id == devices.c.id) & (held.mode == terms.mode)
    same &= sa.func.coalesce(held.enforced, "") == " ".join(terms.enforced)
    query = (
        sa.select(sa.func.count().label("devices"))
        .add_columns(sa.func.count(held.device_id).label("devices_holding"))
        .select_from(devices.outerjoin(policy_holders, same & (held.rate == terms.rate)))
        .where(devices.c.status.in_(COUNTING))
    )
    older = sa.select(sa.func.count()).where(
        held.device_id == devices.c.id, devices.c.status.in_(COUNTING), held.enforced.is_(None)
    )
    return {
        **vars(terms),
        **tx.execute(query).one()._asdict(),
        "enforced": list(enforced_by(terms.mode, terms.enforced)),
        "devices_all_or_nothing": tx.execute(older).scalar_one(),
    }
