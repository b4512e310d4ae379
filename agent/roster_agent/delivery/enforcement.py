"""Tell the collector what the policy stops on this laptop, whenever that changes."""

from roster_agent.delivery.device import connect
from roster_agent.host.settings.keys import Settings
from roster_agent.host.state.enforcement import EnforcementState
from roster_agent.host.state.folder import StateFolder
from roster_cli.errors import CommandError
from roster_inventory.records.enforcement import (
    ENFORCEMENT_ROUTE,
    ENFORCEMENT_TYPE,
    EnforcementReceipt,
)
from roster_inventory.records.report import payload_digest
from roster_signing.dsse import sign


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
                receipt = device.link.post(ENFORCEMENT_ROUTE, envelope, EnforcementReceipt)
                if receipt.taken != payload_digest(record):
                    return "the answer was to another record; check for a caching proxy."
                kept.note_sent(record)
    except (CommandError, OSError) as error:
        return str(error)
    return None
