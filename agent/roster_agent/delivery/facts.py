"""Send what has been read of code. Each reading leaves once, and never holds up a report."""

import json
from collections.abc import Iterator

from roster_agent.delivery.device import Device, connect
from roster_agent.delivery.link import RefusedError
from roster_agent.delivery.outcome import DeliveryError
from roster_agent.host.settings.keys import Settings
from roster_agent.host.state.folder import StateFolder
from roster_agent.host.state.readings import SENT, WAITING, Readings
from roster_cli.errors import CommandError
from roster_cli.output import counted
from roster_inventory.records.reading import FACTS_ROUTE, FACTS_TYPE, ReadingReceipt
from roster_signing.dsse import sign


def ship_facts(state: StateFolder, settings: Settings, seconds: float) -> list[str]:
    """Between reports. Returns lines for the log."""
    try:
        with connect(state, settings, seconds) as device:
            welcome = device.membership and device.checkpoint.revoked_by != device.link.address
            return list(send_facts(device)) if welcome else []
    except (CommandError, OSError):
        # The next report says what is wrong, and takes them along.
        return []


def send_facts(device: Device) -> Iterator[str]:
    """Yields lines for the log."""
    readings, sent = Readings(device.state), 0
    over_share: set[str] = set()
    try:
        for path in readings.paths(WAITING):
            if (payload := readings.load(path)) is None:
                continue
            if over_share and _user(payload) in over_share:
                continue
            try:
                envelope = sign(FACTS_TYPE, payload, device.key, keyid=device.id)
                device.link.post(FACTS_ROUTE, envelope, ReadingReceipt)
                sent += 1
            except DeliveryError as error:
                # One that is not taken must not block the rest. Its code counts as unread.
                if is_limited := isinstance(error, RefusedError) and error.error == "rate-limited":
                    over_share.add(_user(payload))
                if error.choked or is_limited:
                    yield f"The facts of one server wait: {error}"
                    continue
                if not error.final:
                    raise
                yield f"The facts of one server were refused: {error}"
            readings.mark(path, SENT)
    except (CommandError, OSError) as error:
        yield f"Facts wait for the next report: {error}"
    if sent:
        yield f"Delivered the facts of {counted(sent, 'server')}."


def _user(reading: bytes) -> str:
    return str(json.loads(reading).get("user"))
