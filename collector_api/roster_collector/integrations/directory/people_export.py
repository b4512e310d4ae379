"""Import people from Google's, Okta's or Entra's export, or from a plain sheet."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import sqlalchemy as sa

from roster_cli.errors import CommandError
from roster_cli.output import counted
from roster_collector.admin.queries.people import unlisted
from roster_collector.fleet.alerts.decision_log import log_decision
from roster_collector.integrations.directory.accounts import Account, announce, holders, record
from roster_collector.integrations.directory.sheets import Row, RowError, Sheet
from roster_collector.store.database import Database, Transaction
from roster_collector.store.tables.core import leavers
from roster_collector.store.tables.directory import people
from roster_collector.values import word

_BATCH = 200
# Of those who leave or return. Every install on their laptops is judged again.
_MOVERS = 5
# By address, the person who has it.
Held = Mapping[str, sa.Row[Any]]

_EMAILS = (
    *("email", "emailaddress", "primaryemail", "primaryemailaddress", "workemail", "mail"),
    *("useremail", "profileemail", "employeeemail"),
)
_LOGINS = ("userprincipalname", "upn", "login", "userlogin", "profilelogin", "username")
_NAMES = (
    "displayname",
    "userdisplayname",
    "fullname",
    "userfullname",
    "namefullname",
    "name",
    "user",
)
_OF_LAPTOPS = ("serialnumber", "computername", "devicename", "hostname")
_GIVEN_NAMES = ("firstname", "givenname", "userfirstname", "profilefirstname")
_FAMILY_NAMES = ("lastname", "surname", "familyname", "userlastname", "profilelastname")

# Spreadsheets translate TRUE and FALSE when they save.
_YES = "true yes y 1 wahr vrai verdadero verdadeiro vero waar"
_NO = "false no n 0 falsch faux falso onwaar"
# Okta calls someone who cannot sign in just now staged, locked out and so on. They have not left.
_HERE = (
    "active enabled current employed onleave invited pending staged provisioned pendinguseraction "
    "recovery passwordreset passwordexpired lockedout"
)
_GONE = (
    "left leaver inactive disabled suspended archived deprovisioned deactivated deleted "
    "terminated offboarded departed former resigned retired gone exited separated removed"
)


def _meanings(here: str, gone: str) -> dict[str, bool]:
    return dict.fromkeys(here.split(), False) | dict.fromkeys(gone.split(), True)


# For each column that tells a status, whether each word in it means that the person has left.
_STATUSES = dict.fromkeys(
    (
        *("status", "userstatus", "accountstatus", "employmentstatus", "employeestatus"),
        *("accountenabled", "enabled", "active", "isactive"),
    ),
    _meanings(f"{_HERE} {_YES}", f"{_GONE} {_NO}"),
) | dict.fromkeys(("suspended", "archived", "disabled", "blockcredential"), _meanings(_NO, _YES))


@dataclass(frozen=True)
class PeopleImport:
    listed: int
    added: int
    # The people whose standing this file changed, by their first address.
    left: list[str]
    returned: list[str]

    @property
    def summary(self) -> str:
        return (
            f"Read {counted(self.listed, 'account')}: {self.added:,} new, "
            f"{len(self.left):,} left, {len(self.returned):,} returned."
        )


def import_people(
    database: Database, actor: str, data: bytes, *, complete: bool = False, dry_run: bool = False
) -> PeopleImport:
    """With `complete`, whoever the file does not list has left.

    A bad file changes nothing. An import that is cut short is finished by running it again.
    """
    listed = _read(data, complete)
    with database.read() as tx:
        held = holders(tx, [email for item in listed for email in item.addresses])
        accounts = _recognised(listed, held)
        missing = _missing(tx, accounts) if complete else []
        gone = set(tx.execute(sa.select(leavers.c.email)).scalars())
    moved: dict[str, bool] = {}
    added = {tuple(item.addresses) for item in accounts if item.person_id is None}
    placed = {item.person_id for item in (*accounts, *missing)}

    def apply(tx: Transaction, batch: Sequence[Account]) -> None:
        # Between turns, SCIM or another import may have added someone who was new. A second
        # person would take their addresses, and the first one's leaving would then end nothing.
        new = [email for item in batch for email in item.addresses if email not in held]
        since = {email: row for email, row in holders(tx, new).items() if row.id not in placed}
        batch = _recognised(batch, since)
        added.difference_update(tuple(item.addresses) for item in batch if item.person_id)
        changed = announce(tx, actor, record(tx, "csv", batch))
        moved.update((row.email, row.has_left) for row in holders(tx, list(changed)).values())

    database.in_turns(_batches([*accounts, *missing], held, gone), apply, dry_run=dry_run)
    result = PeopleImport(
        listed=len(accounts),
        added=len(added),
        left=sorted(email for email, left in moved.items() if left),
        returned=sorted(email for email, left in moved.items() if not left),
    )
    if not dry_run:
        with database.write() as tx:
            log_decision(tx, actor, "import-people", result.summary, complete=complete)
    return result


def _batches(accounts: Sequence[Account], held: Held, gone: set[str]) -> list[Sequence[Account]]:
    """Accounts between which an address may move stay in one batch."""
    uses = Counter(email for item in accounts for email in item.addresses)
    losers = {
        held[email].id
        for item in accounts
        for email in item.addresses
        if email in held and held[email].id != item.person_id
    }
    tangled: list[Account] = []
    apart: dict[int, list[Account]] = {_BATCH: [], _MOVERS: []}
    for item in accounts:
        people_met = {item.person_id, *(held[one].id for one in item.addresses if one in held)}
        shares = any(uses[email] > 1 for email in item.addresses)
        was_gone = bool(item.addresses) and gone.issuperset(item.addresses)
        stays = was_gone if item.left else gone.isdisjoint(item.addresses)
        is_tangled = shares or not losers.isdisjoint(people_met)
        (tangled if is_tangled else apart[_BATCH if stays else _MOVERS]).append(item)
    cut = (its[at : at + size] for size, its in apart.items() for at in range(0, len(its), size))
    return [tangled, *cut]


def _read(data: bytes, complete: bool) -> list[Account]:
    others = (*_NAMES, *_GIVEN_NAMES, *_FAMILY_NAMES, *_STATUSES, *_OF_LAPTOPS)
    sheet = Sheet(data, (*_EMAILS, *_LOGINS), others, "Email, Login or userPrincipalName")
    if not sheet.columns.isdisjoint(_OF_LAPTOPS):
        raise CommandError("this looks like a list of laptops; import it under Devices.")
    # A bare list of addresses could be the staff or the leavers.
    if sheet.columns.isdisjoint(_STATUSES) and not complete:
        raise CommandError(
            "the file has no Status or accountEnabled column; add one, "
            "or import it as complete if it lists exactly the people who work here."
        )
    seen: dict[frozenset[str], tuple[int, Account]] = {}

    def note(row: Row) -> None:
        account = _account(row)
        line, first = seen.setdefault(frozenset(account.addresses), (row.line, account))
        if first.left != account.left:
            raise RowError(f"{account.addresses[0]} has another status on line {line}")

    sheet.read(note)
    return [account for _, account in seen.values()]


def _account(row: Row) -> Account:
    addresses = row.addresses(_EMAILS, _LOGINS)
    if not addresses:
        raise RowError("no email address")
    columns = [column for column in row.cells if column in _STATUSES]
    verdicts = [_has_left(column, row.cells[column]) for column in columns if row.cells[column]]
    if columns and not verdicts:
        raise RowError("no status (write active or left)")
    parts = (row.first(_GIVEN_NAMES), row.first(_FAMILY_NAMES))
    return Account(addresses, row.first(_NAMES) or " ".join(parts).strip(), any(verdicts))


def _has_left(column: str, text: str) -> bool:
    meanings = _STATUSES[column]
    if word(text) not in meanings:
        hint = "active or left" if "left" in meanings else "true or false"
        raise RowError(f"the status {text[:40]!r} is unknown (write {hint})")
    return meanings[word(text)]


def _recognised(accounts: Sequence[Account], held: Held) -> list[Account]:
    """Tie each account to the person who has one of its addresses, and each person to one."""
    found, taken = [], set()
    # Where two accounts lead to one person, that person is the open one.
    for item in sorted(accounts, key=lambda item: item.left):
        candidates = (held[email].id for email in reversed(item.addresses) if email in held)
        person_id = item.person_id or next((each for each in candidates if each not in taken), None)
        taken.add(person_id)
        found.append(replace(item, person_id=person_id))
    return found


def _missing(tx: Transaction, accounts: Sequence[Account]) -> list[Account]:
    listed = {item.person_id for item in accounts}
    named = {email for item in accounts for email in item.addresses}
    here = tx.execute(sa.select(people.c.id).where(~people.c.has_left)).scalars()
    known = [Account((), "", True, person_id) for person_id in here if person_id not in listed]
    strangers = (email for email in tx.execute(unlisted()).scalars() if email not in named)
    return known + [Account((email,), "", True) for email in strangers]
