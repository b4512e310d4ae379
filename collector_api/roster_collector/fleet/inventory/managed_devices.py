"""Which row of a device export an enrolled device is: by serial, else by hostname."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from roster_collector.fleet.inventory.devices import (
    COUNTING,
    Device,
    load_device,
    set_person,
    update_device,
)
from roster_collector.store.database import Transaction
from roster_collector.store.tables.core import devices
from roster_collector.store.tables.directory import device_matches, managed_devices
from roster_collector.values import word

Managed = sa.Row[Any]

# What firmware and MDMs say where there is no serial number.
_NO_SERIAL = {
    *("defaultstring", "tobefilledbyoem", "systemserialnumber", "chassisserialnumber", "none"),
    *("notspecified", "notavailable", "notapplicable", "unknown", "na", "123456789"),
    *("1234567890", "123456789abcdef", "null", "nil", "empty", "invalid", "oem", "tbd", "default"),
    *("serial", "serialnumber", "noserial", "undefined", "unavailable", "baseboardserialnumber"),
}
# An error code, or what a spreadsheet rounds a long serial of digits to.
_NUMBER = re.compile(r"'?-\d+(?:[.,]0+)?|\d[.,]\d+E\+\d+", re.IGNORECASE)
_NAMESAKES = 100
_LOCAL_DOMAINS = ("local", "localdomain", "lan", "home", "internal")


def serial_key(serial: str | None) -> str:
    # Spreadsheets also drop leading zeros.
    key = word(serial or "").lstrip("0")
    filler = len(set(key)) == 1 and (len(key) == 1 or len(key) > 5 or key[0] == "x")
    return "" if filler or key in _NO_SERIAL or _NUMBER.fullmatch((serial or "").strip()) else key


def host_key(hostname: str) -> str:
    """The Mac that Jamf calls `Ana's MacBook` calls itself `Anas-MacBook.local`."""
    labels = hostname.lower().split(".")
    if len(labels) > 1 and labels[-1] in _LOCAL_DOMAINS:
        labels.pop()
    # One dot makes no domain: `ana.berg` and `ana.diaz` are two laptops.
    return word(labels[0] if len(labels) > 2 and labels[-1].isalpha() else "".join(labels))


def managed_id(serial: str, host: str) -> str:
    """From the two keys."""
    return f"serial:{serial}" if serial else f"host:{host}"


def match_fleet(tx: Transaction) -> list[tuple[str, str | None]]:
    """Return each device whose row names another person than it did, with that person."""
    rows = tx.execute(sa.select(managed_devices).order_by(managed_devices.c.id)).all()
    by_id = {row.id: row for row in rows}
    by_host: dict[str, list[Managed]] = defaultdict(list)
    fleet = tx.execute(sa.select(devices).where(devices.c.status != "revoked")).all()
    found = {one.id: by_id.get(managed_id(serial_key(one.serial), "")) for one in fleet}
    taken = {row.id for one in fleet if (row := found[one.id]) and one.status in COUNTING}
    for row in rows:
        by_host[row.host_key] += [] if row.id in taken else [row]
    unknown = [one for one in fleet if not found[one.id]]
    names = Counter(host_key(one.hostname) for one in unknown if one.status in COUNTING)
    persons = {key: row and row.person for key, row in found.items()}
    for device in unknown:
        host = host_key(device.hostname)
        if device.status in COUNTING or not names[host]:
            possible = _possible(device, by_host[host])
            row = found[device.id] = next((one for one in possible if one.id not in taken), None)
            taken.update([row.id] if row else [])
            persons[device.id] = _person_of(possible) if names[host] <= 1 else None
    matches = [{"device_id": key, "managed_id": row.id} for key, row in found.items() if row]
    tx.execute(device_matches.delete())
    tx.execute_many(device_matches.insert(), matches)
    return [(one.id, persons[one.id]) for one in fleet if persons[one.id] != one.exported_person]


def match_device(tx: Transaction, device_id: str) -> None:
    """For a device that enrols, or is renamed, after the export was imported."""
    device = tx.execute(sa.select(devices).where(devices.c.id == device_id)).one()
    rows = sa.select(managed_devices).order_by(managed_devices.c.id)
    by_serial = managed_devices.c.id == managed_id(serial_key(device.serial), "")
    by_name = (managed_devices.c.host_key == host_key(device.hostname), ~has_agent())
    possible = tx.execute(rows.where(by_serial)).all() or _possible(
        device, tx.execute(rows.where(*by_name).limit(_NAMESAKES)).all()
    )
    if possible:
        tx.execute(device_matches.delete().where(device_matches.c.device_id == device.id))
        tx.execute(device_matches.insert(), {"device_id": device.id, "managed_id": possible[0].id})
        name_person(tx, device.id, _person_of(possible))


def revoked_twin(tx: Transaction, hostname: str, serial: str | None) -> str | None:
    """The id of a revoked device that this laptop seems to be."""
    ours, host = serial_key(serial), host_key(hostname)
    revoked = sa.select(*devices.c["id", "hostname", "serial"]).where(devices.c.status == "revoked")
    for device in tx.execute(revoked).all():
        theirs = serial_key(device.serial)
        if ours == theirs if ours and theirs else host == host_key(device.hostname):
            return str(device.id)
    return None


def has_agent() -> sa.Exists:
    """Whether a device that counts is this row of `managed_devices`."""
    return sa.exists().where(
        device_matches.c.managed_id == managed_devices.c.id,
        devices.c.id == device_matches.c.device_id,
        # Not IN, which would tempt SQLite to start from the index of statuses.
        (devices.c.status + "").in_(COUNTING),
    )


def _possible(device: Device, namesakes: Sequence[Managed]) -> list[Managed]:
    """Two serials that differ are two laptops, whatever they are called."""
    serial = serial_key(device.serial)
    return [
        row for row in namesakes[:_NAMESAKES] if row.host_key and not (serial and row.serial_key)
    ]


def _person_of(rows: Sequence[Managed]) -> str | None:
    """Any of several namesakes keeps the count right, but none says whose the laptop is."""
    persons = {row.person for row in rows}
    return persons.pop() if len(persons) == 1 else None


def name_person(tx: Transaction, device_id: str, person: str | None) -> None:
    device = load_device(tx, device_id)
    # Offboarding often clears the user in the MDM, while the leaver's installs are still there.
    if device and person != device.exported_person and (person or not device.person_left):
        update_device(tx, device.id, exported_person=person)
        if fresh := load_device(tx, device.id):
            set_person(tx, fresh, assigned=fresh.assigned_person, reported=fresh.reported_person)
