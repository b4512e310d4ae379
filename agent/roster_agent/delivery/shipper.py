"""Number, sign and send what is spooled, in order, until the collector holds the newest."""

import time
from contextlib import suppress

from roster_agent.delivery.calls.exchange import exchange
from roster_agent.delivery.device import Device, connect, token_at_hand
from roster_agent.delivery.facts import send_facts
from roster_agent.delivery.link import ChokedError, RefusedError
from roster_agent.delivery.outcome import DeliveryError, Outcome
from roster_agent.host.settings.keys import Settings
from roster_agent.host.state.fleet_key import keep_fleet_key
from roster_agent.host.state.folder import StateFolder
from roster_agent.host.state.spool import Entry, Spool
from roster_agent.host.state.storage import write_file
from roster_cli.errors import CommandError
from roster_cli.output import counted
from roster_inventory.codec import serialize
from roster_inventory.records.report import REPORT_ROUTE, REPORT_TYPE, Receipt, Report
from roster_signing.dsse import sign

# A restore can ask for an enrolment, a key and a resync in turn. More than that is a loop.
MAX_REMEDIES = 4
# An outage can look the same for a while, so a report that fails gives way only after this many.
MAX_FAILURES = 10
_NEVER = {(400, "malformed"), (413, "too-large")}
_DAMAGED = "A spooled report was damaged; the next scan replaces it."
_REVOKED = "The collector has revoked this device; ask its admin, as nothing more will be sent."


def ship(state: StateFolder, settings: Settings, spool: Spool, seconds: float) -> Outcome:
    """Drain the spool. If it is empty, say that nothing has changed."""
    outcome = Outcome()
    try:
        with connect(state, settings, seconds) as device:
            _Shipment(device, spool, outcome).run()
    except CommandError as error:
        outcome.error = str(error)
        outcome.retry_after = error.retry_after if isinstance(error, DeliveryError) else None
    except OSError as error:
        outcome.error = f"{state.path} cannot be used ({error.strerror}); fix that."
    return outcome


def join(state: StateFolder, settings: Settings, seconds: float) -> Outcome:
    """Enrol before the first scan, which needs the fleet's key. `ship` tells of any failure."""
    with suppress(CommandError, OSError), connect(state, settings, seconds) as device:
        if device.membership is None and (token := token_at_hand(settings)):
            device.enrol(token)
            return Outcome(news=[f"Enrolled as device {device.id}."])
    return Outcome()


class _Shipment:
    def __init__(self, device: Device, spool: Spool, outcome: Outcome) -> None:
        self._device, self._spool, self._outcome = device, spool, outcome
        self._checkpoint = device.checkpoint
        self._receipt: Receipt | None = None

    def run(self) -> None:
        device = self._device
        if self._checkpoint.revoked_by == device.link.address:
            raise DeliveryError(_REVOKED)
        if device.membership is None:
            self._enrol("This device is not enrolled")
        if not self._drain():
            if not (newest := self._spool.newest()):
                raise DeliveryError(_DAMAGED)
            self._send(newest, again=True)
        for position in self._spool.positions():
            if position < self._checkpoint.settled:
                self._spool.discard(position)
        if self._receipt:
            keep_fleet_key(device.state, self._receipt.fleet_key)
            self._outcome.news += exchange(device, self._receipt.policy_digest)
            self._outcome.news += send_facts(device)
        if device.key_is_due():
            # A collector that cannot rotate keys must still get reports.
            try:
                device.rotate()
                self._outcome.news.append("Replaced the device key.")
            except DeliveryError as error:
                self._outcome.news.append(f"The device key stays for now. {error}")

    def _drain(self) -> bool:
        """Whether anything was sent."""
        sent = False
        while waiting := self._spool.positions(after=self._checkpoint.settled):
            for position in waiting:
                if entry := self._spool.read(position):
                    self._send(entry, again=False)
                    sent = True
                else:
                    self._outcome.error = _DAMAGED
                    self._settle(position)
        return sent

    def _send(self, entry: Entry, *, again: bool) -> None:
        """`again`: the entry has left once, and still describes the laptop."""
        for _ in range(MAX_REMEDIES + 1):
            try:
                self._post(entry, again)
                return
            except RefusedError as refused:
                if (refused.status, refused.error) in _NEVER:
                    self._set_aside(entry, refused)
                    return
                self._remedy(refused)
            except ChokedError as choked:
                self._checkpoint.chokes += 1
                self._checkpoint.save(self._device.state)
                if self._checkpoint.chokes < MAX_FAILURES or not self._spool.positions(
                    entry.position
                ):
                    raise
                self._check_way()
                self._set_aside(entry, choked)
                return
        raise DeliveryError(
            "The collector keeps asking this device to start over; if its disk was cloned, "
            "run `mcp-roster enroll --new-identity`."
        )

    def _post(self, entry: Entry, again: bool) -> None:
        device, checkpoint = self._device, self._checkpoint
        # The number is stored before it is used, so a resend is the same report byte for byte.
        if again or checkpoint.numbered != entry.position:
            checkpoint.sequence += 1
            checkpoint.numbered = None if again else entry.position
            checkpoint.save(device.state)
        previous = entry.position - 1 if checkpoint.delivered is None else checkpoint.delivered
        report = Report(
            device_id=device.id,
            sequence=checkpoint.sequence,
            created_at=max(0, int(time.time())) if again else entry.created_at,
            digest=entry.digest,
            dropped=max(0, entry.position - previous - 1),
        )
        payload = serialize(report)
        full = not again or checkpoint.delivered_digest != entry.digest
        if full:
            payload = payload.replace(b'"inventory":null', b'"inventory":' + entry.inventory)
        envelope = sign(REPORT_TYPE, payload, device.key, keyid=device.id)
        receipt = device.link.post(REPORT_ROUTE, envelope, Receipt)
        if receipt.sequence < report.sequence:
            raise DeliveryError(
                f"{device.link.address} acknowledged an older report; check for a caching proxy."
            )
        self._receipt = receipt
        checkpoint.sequence, checkpoint.numbered = receipt.sequence, None
        checkpoint.delivered, checkpoint.delivered_digest = entry.position, entry.digest
        checkpoint.delivered_at = int(time.time())
        checkpoint.dropped += report.dropped
        self._settle(entry.position)
        self._outcome.error = None
        summary = f"{counted(entry.servers, 'server')}{'' if full else ', unchanged'}"
        self._outcome.news.append(f"Report {report.sequence} delivered: {summary}.")

    def _check_way(self) -> None:
        """Raise unless an empty report gets as far as being read. Otherwise any would choke."""
        device = self._device
        empty = sign(REPORT_TYPE, b"{}", device.key, keyid=device.id)
        try:
            device.link.post(REPORT_ROUTE, empty, Receipt)
        except RefusedError as refused:
            if refused.retry_after:
                raise

    def _remedy(self, refused: RefusedError) -> None:
        """Make the next try worth while, or raise."""
        if refused.error == "resync" and refused.sequence is not None:
            self._checkpoint.numbered = None
            self._device.skip_past(refused.sequence)
        elif refused.error == "unknown-device":
            self._enrol("The collector does not know this device")
        elif refused.error == "bad-signature":
            self._device.reassert_key()
        elif refused.error == "revoked":
            self._checkpoint.revoked_by = self._device.link.address
            self._checkpoint.save(self._device.state)
            raise DeliveryError(_REVOKED)
        else:
            raise refused

    def _enrol(self, cause: str) -> None:
        if not (token := token_at_hand(self._device.settings)):
            raise DeliveryError(f"{cause}; push a `token` setting, or run `mcp-roster enroll`.")
        self._device.enrol(token)
        self._outcome.news.append(f"Enrolled as device {self._device.id}.")

    def _set_aside(self, entry: Entry, refused: DeliveryError) -> None:
        path = self._device.state.file("refused.json")
        with suppress(OSError):
            write_file(path, entry.inventory)
        self._checkpoint.refused += entry.position > self._checkpoint.settled
        self._settle(entry.position)
        self._outcome.error = f"{refused} That report is set aside in {path}."

    def _settle(self, position: int) -> None:
        self._checkpoint.settled, self._checkpoint.chokes = position, 0
        self._checkpoint.save(self._device.state)
