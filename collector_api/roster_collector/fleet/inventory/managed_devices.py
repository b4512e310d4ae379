"""Which row of a device export an enrolled device is: by serial, else by a unique hostname."""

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
    rows = tx.execute(sa.select(managed_devices)).all()
    by_id, by_host = {row.id: row for row in rows}, defaultdict(list)
    for row in rows:
        by_host[row.host_key].append(row)
    fleet = tx.execute(sa.select(devices).where(devices.c.status != "revoked")).all()
    names = Counter(host_key(item.hostname) for item in fleet if item.status in COUNTING)
    matches, handed_over = [], []
    for device in fleet:
        serial, host = serial_key(device.serial), host_key(device.hostname)
        found = by_id.get(managed_id(serial, host)) if serial else None
        if found is None and names[host] <= (device.status in COUNTING):
            found = _by_name(device, by_host.get(host, ()))
        if found:
            matches.append({"device_id": device.id, "managed_id": found.id})
        if (person := found.person if found else None) != device.exported_person:
            handed_over.append((device.id, person))
    tx.execute(device_matches.delete())
    tx.execute_many(device_matches.insert(), matches)
    return handed_over


def match_enrolled(tx: Transaction, device_id: str) -> None:
    """For a device that enrols after the export was imported."""
    device = tx.execute(sa.select(devices).where(devices.c.id == device_id)).one()
    serial, host = serial_key(device.serial), host_key(device.hostname)
    rows = sa.select(managed_devices)
    found = tx.execute(rows.where(managed_devices.c.id == managed_id(serial, ""))).first()
    if found is None:
        # Not a row that another laptop of this name has taken.
        namesakes = rows.add_columns(has_agent().label("taken"))
        found = _by_name(
            device, tx.execute(namesakes.where(managed_devices.c.host_key == host).limit(2)).all()
        )
        found = None if found and found.taken else found
    if found:
        tx.execute(device_matches.insert(), {"device_id": device.id, "managed_id": found.id})
        name_person(tx, device.id, found.person)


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


def _by_name(device: Device, namesakes: Sequence[Managed]) -> Managed | None:
    if len(namesakes) != 1 or not namesakes[0].host_key:
        return None
    # Two serials that differ are two laptops, whatever they are called.
    return None if namesakes[0].serial_key and serial_key(device.serial) else namesakes[0]


def name_person(tx: Transaction, device_id: str, person: str | None) -> None:
    device = load_device(tx, device_id)
    # Offboarding often clears the user in the MDM, while the leaver's installs are still there.
    if device and person != device.exported_person and (person or not device.person_left):
        update_device(tx, device.id, exported_person=person)
        if fresh := load_device(tx, device.id):
            set_person(tx, fresh, assigned=fresh.assigned_person, reported=fresh.reported_person)
