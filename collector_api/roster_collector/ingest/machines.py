"""What a device says of itself, cut down to what its row holds."""

from typing import Any

from roster_collector.rules.model import MAX_KEY
from roster_collector.values import as_email
from roster_inventory.records.report import Machine


def machine_columns(machine: Machine) -> dict[str, Any]:
    return {
        "hostname": machine.hostname[:MAX_KEY],
        "platform": machine.platform[:MAX_KEY],
        "agent_version": machine.agent_version[:MAX_KEY],
        "serial": machine.serial[:MAX_KEY] if machine.serial else None,
        "reported_person": as_email(machine.email or ""),
    }
