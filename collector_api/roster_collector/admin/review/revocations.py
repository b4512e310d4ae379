"""Access that was taken away after a backup was made stays away when that backup is restored."""

from collections.abc import Callable, Iterator
from typing import Any

import sqlalchemy as sa

from roster_collector.admin.access.accounts import ADMIN, remove_account, save_account
from roster_collector.admin.access.tokens import end_delegations, revoke_api_token, revoke_token
from roster_collector.admin.review.devices import revoke
from roster_collector.admin.review.leavers import set_left
from roster_collector.fleet.inventory.devices import load_device
from roster_collector.fleet.jobs.timers import warn_of_tokens
from roster_collector.store.database import Transaction
from roster_collector.store.tables.access import accounts, api_tokens, sso_users
from roster_collector.store.tables.core import devices, leavers, tokens
from roster_collector.store.tables.directory import addresses, people


def carry_revocations(present: Transaction, backup: Transaction, actor: str) -> None:
    """Repeat in `backup` what `present` has taken away. No role, token or account is given."""

    def since(key: sa.Column[str], *taken: sa.ColumnElement[bool]) -> list[str]:
        query = sa.select(key).where(*taken)
        now, then = (set(tx.execute(query).scalars()) for tx in (present, backup))
        return sorted(now - then)

    revocations: tuple[tuple[sa.Table, sa.ColumnElement[bool], Callable[..., None]], ...] = (
        (api_tokens, api_tokens.c.revoked_at.is_not(None), revoke_api_token),
        (tokens, tokens.c.revoked_at.is_not(None), revoke_token),
        (devices, devices.c.status == "revoked", _revoke_device),
    )
    for table, revoked, repeat in revocations:
        known = set(backup.execute(sa.select(table.c.id)).scalars())
        for its_id in filter(known.__contains__, since(table.c.id, revoked)):
            repeat(backup, actor, its_id)
    for token_id in since(api_tokens.c.id, api_tokens.c.stopped_at.is_not(None)):
        backup.execute(api_tokens.update().filter_by(id=token_id).values(stopped_at=backup.now))
    warn_of_tokens(backup)
    for email in since(leavers.c.email):
        # Or the directory's next word on anything else about them would bring them back.
        theirs = sa.select(addresses.c.person_id).filter_by(email=email)
        backup.execute(people.update().where(people.c.id.in_(theirs)).values(has_left=True))
        set_left(backup, actor, email, left=True)
    _carry_accounts(present, backup, actor)


def _revoke_device(tx: Transaction, actor: str, device_id: str) -> None:
    if device := load_device(tx, device_id):
        revoke(tx, actor, device, "It was revoked after the backup.")


def _carry_accounts(present: Transaction, backup: Transaction, actor: str) -> None:
    now, then = (dict(_by_email(tx, accounts)) for tx in (present, backup))
    for email, user in _by_email(present, sso_users):
        if user.removed and email not in now:
            if email in then:
                remove_account(backup, actor, email)
            # An account that came and went since has also ended what their groups gave.
            backup.insert_missing(sso_users, [{"email": email, "removed": True}])
            backup.execute(sso_users.update().filter_by(email=email).values(removed=True))
            end_delegations(backup, email)
    for email in sorted(now.keys() & then.keys()):
        if then[email].role == ADMIN != now[email].role:
            save_account(backup, actor, email, now[email].role)
        # A password is often replaced because it has got out.
        its = accounts.update().filter_by(email=email).where(accounts.c.password_hash.is_not(None))
        backup.execute(its.values(password_hash=now[email].password_hash))


def _by_email(tx: Transaction, table: sa.Table) -> Iterator[tuple[str, sa.Row[Any]]]:
    return ((row.email, row) for row in tx.execute(table.select()).all())
