"""Retiring and revoking devices, and saying whose they are."""

from roster_cli.errors import CommandError
from roster_collector.fleet.alerts.decision_log import log_decision
from roster_collector.fleet.inventory.devices import Device, set_person, stop_counting
from roster_collector.store.database import Transaction
from roster_collector.values import checked_email, checked_reason


def retire(tx: Transaction, actor: str, device: Device, reason: str = "") -> None:
    """For a laptop that is gone. If it reports again, it counts again."""
    if device.status == "revoked":
        raise CommandError(f"{device.hostname} is revoked, and stays so; nothing more is needed.")
    log_decision(tx, actor, "retire", checked_reason(reason, required=False), device_id=device.id)
    stop_counting(tx, device, "retired")


def revoke(tx: Transaction, actor: str, device: Device, reason: str = "") -> None:
    """Refuse this device's keys for good."""
    log_decision(tx, actor, "revoke", checked_reason(reason, required=False), device_id=device.id)
    stop_counting(tx, device, "revoked")


def assign(tx: Transaction, actor: str, device: Device, email: str | None) -> None:
    """None goes back to the person that the laptop's MDM settings name."""
    person = checked_email(email) if email else None
    log_decision(tx, actor, "assign", device_id=device.id, person=person)
    set_person(tx, device, assigned=person, reported=device.reported_person)
