"""Import Jamf's or Intune's list of devices: whose each laptop is, and which have no agent."""

from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from roster_cli.errors import CommandError
from roster_cli.output import counted
from roster_collector.admin.queries.managed_devices import select_without_agent
from roster_collector.fleet.alerts.decision_log import log_decision
from roster_collector.fleet.inventory.managed_devices import (
    host_key,
    managed_id,
    match_fleet,
    name_person,
    serial_key,
)
from roster_collector.integrations.directory.sheets import Row, RowError, Sheet
from roster_collector.store.database import Database, Transaction
from roster_collector.store.tables.directory import device_matches, managed_devices
from roster_collector.values import NotFoundError, word

_SERIALS = ("serialnumber", "serial", "serialno", "hardwareserialnumber")
_HOSTNAMES = ("computername", "devicename", "hostname", "generalname", "name")
_EMAILS = ("primaryuseremailaddress", "emailaddress", "email", "useremail", "userandlocationemail")
_LOGINS = ("primaryuserupn", "userprincipalname", "upn", "username", "user", "person")
_PLATFORMS = ("os", "operatingsystem", "platform")
_HANDHELDS = ("ios", "ipados", "android", "aosp", "tvos", "visionos", "windowsphone")
# A column that only this vendor writes.
_SOURCES = {"computername": "jamf", "generalname": "jamf", "devicename": "intune"}


@dataclass(frozen=True)
class DeviceImport:
    listed: int
    # Phones and tablets.
    skipped: int
    # Lines that give one laptop to another person than an earlier line did.
    disputed_lines: list[int]
    # Across every export imported so far.
    without_agent: int
    # Laptops of earlier exports that a complete one no longer lists.
    forgotten: int

    @property
    def summary(self) -> str:
        skipped = f" and skipped {counted(self.skipped, 'mobile device')}" if self.skipped else ""
        text = f"Read {counted(self.listed, 'laptop')}{skipped}; "
        text += f"{self.without_agent:,} without an agent."
        if self.forgotten:
            text += f" No longer listed: {counted(self.forgotten, 'laptop')}."
        if lines := ", ".join(map(str, self.disputed_lines[:10])):
            text += f" A laptop listed for two people was given to neither: see line {lines}."
        return text


def import_devices(
    database: Database, actor: str, data: bytes, *, complete: bool = False, dry_run: bool = False
) -> DeviceImport:
    """With `complete`, laptops that only earlier exports of the same MDM listed are forgotten."""
    others = (*_EMAILS, *_LOGINS, *_PLATFORMS)
    sheet = Sheet(data, (*_SERIALS, *_HOSTNAMES), others, "Serial Number or Device name")
    if sheet.columns.isdisjoint((*_SERIALS, *_HOSTNAMES[:-1], *_PLATFORMS)):
        raise CommandError(
            "this looks like a list of people; import it under People. If its Name column "
            "holds laptops, call that column Hostname."
        )
    source = next((name for column, name in _SOURCES.items() if column in sheet.columns), "csv")
    rows = sheet.read(_laptop)
    laptops, disputed = _merged([row for row in rows if row])
    # An earlier release may have taken a filler for a serial, and kept the row under it.
    fillers = {managed_id(word(row["serial"]).lstrip("0"), "") for row in rows if row}
    table = managed_devices
    with database.write() as tx:
        if sheet.columns.isdisjoint((*_EMAILS, *_LOGINS)):
            # An export without that column says nothing of people.
            for known in tx.execute(sa.select(table.c.id, table.c.person)):
                if known.id in laptops:
                    laptops[known.id]["person"] = known.person
        earlier = set(tx.execute(sa.select(table.c.id).where(table.c.source == source)).scalars())
        if complete:
            tx.execute(table.delete().where(table.c.source == source))
        listed = [{"listed": key} for key in {*laptops, *fillers}]
        tx.execute_many(table.delete().where(table.c.id == sa.bindparam("listed")), listed)
        stamp = {"source": source, "imported_at": tx.now}
        tx.execute_many(table.insert(), [laptop | stamp for laptop in laptops.values()])
        _drop_repeats(tx)
        handed_over = match_fleet(tx)
        forgotten = len(earlier - laptops.keys()) if complete else 0
        missing = select_without_agent(tx).count()
        result = DeviceImport(len(laptops), rows.count(None), disputed, missing, forgotten)
        log_decision(tx, actor, "import-devices", result.summary, complete=complete)
        if dry_run:
            tx.connection.rollback()
            return result
    # Each new person means new history and alerts, which for a whole fleet takes a while.
    database.in_turns(handed_over, lambda tx, pair: name_person(tx, *pair))
    return result


def remove_managed(tx: Transaction, actor: str, text: str) -> str:
    """Forget the row with this id, serial number or hostname, and return its hostname."""
    table = managed_devices
    keys = (text, managed_id(serial_key(text), ""))
    named = table.c.id.in_(keys) | (table.c.host_key == (host_key(text) or "?"))
    rows = tx.execute(sa.select(table).where(named).limit(2)).all()
    if not rows:
        raise NotFoundError("no imported laptop has that name; `managed missing` lists them.")
    if len(rows) > 1:
        raise CommandError("several imported laptops have that name; give the serial number.")
    tx.execute(table.delete().where(table.c.id == rows[0].id))
    tx.execute(device_matches.delete().where(device_matches.c.managed_id == rows[0].id))
    log_decision(tx, actor, "remove-managed", name := rows[0].hostname or rows[0].serial)
    return str(name)


def _drop_repeats(tx: Transaction) -> None:
    """A row with only a name, beside one of that name with a serial, is the same laptop."""
    table, other = managed_devices, managed_devices.alias()
    twin = sa.exists().where(
        other.c.host_key == table.c.host_key,
        other.c.serial_key != "",
        table.c.person.is_(None) | (other.c.person == table.c.person),
    )
    tx.execute(table.delete().where(table.c.serial_key == "", twin))


def _laptop(row: Row) -> dict[str, Any] | None:
    serial, hostname, platform = map(row.first, (_SERIALS, _HOSTNAMES, _PLATFORMS))
    if word(platform).startswith(_HANDHELDS):
        return None
    keys = {"serial_key": serial_key(serial), "host_key": host_key(hostname)}
    if not any(keys.values()):
        raise RowError("neither a name nor a usable serial number")
    return keys | {
        "line": row.line,
        "id": managed_id(*keys.values()),
        "serial": serial,
        "hostname": hostname,
        "platform": platform,
        "person": next(iter(row.addresses(_EMAILS, _LOGINS)), None),
    }


def _merged(rows: list[dict[str, Any]]) -> tuple[dict[str, dict[str, Any]], list[int]]:
    """Intune keeps a row for each time that a laptop was enrolled."""
    laptops: dict[str, dict[str, Any]] = {}
    disputed = {}
    for row in rows:
        line = row.pop("line")
        first = laptops.setdefault(row["id"], row)
        first["person"] = first["person"] or row["person"]
        if row["person"] not in (None, first["person"]):
            disputed[row["id"]] = line
    for key in disputed:
        laptops[key]["person"] = None
    return laptops, sorted(disputed.values())
