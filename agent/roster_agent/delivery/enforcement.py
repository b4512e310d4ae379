"""Tell the collector what the policy stops on this laptop, whenever that changes."""

from dataclasses import dataclass

from roster_agent.delivery.device import connect
from roster_agent.host.settings.keys import Settings
from roster_agent.host.state.enforcement import EnforcementState
from roster_agent.host.state.folder import StateFolder
from roster_cli.errors import CommandError
from roster_inventory.records.enforcement import ENFORCEMENT_ROUTE, ENFORCEMENT_TYPE
from roster_signing.dsse import sign


@dataclass(frozen=True)
class _Taken:
    """Any answer will do."""


def ship_enforcement(state: StateFolder, settings: Settings, seconds: float) -> str | None:
    """Returns why it could not."""
    kept = EnforcementState(state)
    try:
        with connect(state, settings, seconds) as device:
            record = kept.record()
            if not device.membership or device.checkpoint.revoked_by == device.link.address:
                return "this device is not enrolled."
            if record and not kept.is_sent(record):
                envelope = sign(ENFORCEMENT_TYPE, record, device.key, keyid=device.id)
                device.link.post(ENFORCEMENT_ROUTE, envelope, _Taken)
                kept.note_sent(record)
    except (CommandError, OSError) as error:
        return str(error)
    return None
