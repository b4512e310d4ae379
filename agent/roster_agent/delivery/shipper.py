"""Number, sign and send what is spooled, in order, until the collector holds the newest."""

import random
import time
from contextlib import suppress

from roster_agent.delivery.archive import Archive
from roster_agent.delivery.calls.exchange import exchange
from roster_agent.delivery.device import Device, connect, token_at_hand
from roster_agent.delivery.facts import send_facts
from roster_agent.delivery.link import RefusedError
from roster_agent.delivery.outcome import DeliveryError, Outcome
from roster_agent.delivery.requests import send_requests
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
# Postponed reports that are tried with each delivery.
MAX_LATE = 4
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
            try:
                device.enrol(token)
            except DeliveryError as error:
                return Outcome(error=str(error), retry_after=error.retry_after)
            return Outcome(news=[f"Enrolled as device {device.id}."])
    return Outcome()


class _Shipment:
    def __init__(self, device: Device, spool: Spool, outcome: Outcome) -> None:
        self._device, self._spool, self._outcome = device, spool, outcome
        self._checkpoint = device.checkpoint
        self._archive = Archive(device.state)
        self._receipt: Receipt | None = None

    def run(self) -> None:
        device = self._device
        if self._checkpoint.revoked_by == device.link.address:
            raise DeliveryError(_REVOKED)
        if device.membership is None:
            self._enrol("This device is not enrolled")
        self._bring_up_to_date()
        if self._outcome.error is None and self._send_postponed():
            # What came late must not be left standing as the laptop's present.
            self._bring_up_to_date()
        room = device.settings.spool_megabytes * 2**20
        self._archive.take_from(self._spool, self._checkpoint.settled, room)
        if self._receipt:
            keep_fleet_key(device.state, self._receipt.fleet_key)
            self._outcome.news += exchange(device, self._receipt.policy_digest)
            self._outcome.news += send_requests(device)
            self._outcome.news += send_facts(device)
        if device.key_is_due():
            # A collector that cannot rotate keys must still get reports.
            try:
                device.rotate()
                self._outcome.news.append("Replaced the device key.")
            except DeliveryError as error:
                self._outcome.news.append(f"The device key stays for now. {error}")

    def _bring_up_to_date(self) -> None:
        """Send what waits, or else say that nothing has changed."""
        sent, remedies = False, 0
        while (waiting := self._spool.positions(after=self._checkpoint.settled)) or not sent:
            if waiting:
                entries = filter(None, map(self._read, waiting))
            elif newest := self._spool.newest():
                entries = filter(None, [newest])
            else:
                raise DeliveryError(_DAMAGED)
            for entry in entries:
                if not self._send(entry, again=not waiting):
                    # The remedy may have brought back older entries.
                    remedies += 1
                    break
                sent, remedies = True, 0
            if remedies > MAX_REMEDIES:
                raise DeliveryError(
                    "The collector keeps asking this device to start over; if its disk was "
                    "cloned, run `mcp-roster enroll --new-identity`."
                )

    def _read(self, position: int) -> Entry | None:
        if not (entry := self._spool.read(position)):
            self._outcome.error = _DAMAGED
            self._settle(position)
        return entry

    def _send(self, entry: Entry, *, again: bool) -> bool:
        """False if it is to be tried again. `again`: it has left once, and is still the newest."""
        try:
            self._send_in_turn(entry, again)
        except DeliveryError as error:
            if error.final:
                self._set_aside(entry, error)
            elif error.choked and not again:
                self._give_way(entry, error)
            elif isinstance(error, RefusedError):
                self._remedy(error)
                return False
            else:
                raise
        return True

    def _send_in_turn(self, entry: Entry, again: bool) -> None:
        checkpoint = self._checkpoint
        full = not again or checkpoint.delivered_digest != entry.digest
        # The number is stored before it is used, so a resend is the same report byte for byte.
        if again or checkpoint.numbered != entry.position:
            if full:
                self._archive.note(checkpoint.sequence + 1, entry.position)
            self._take_number(None if again else entry.position)
        previous = entry.position - 1 if checkpoint.delivered is None else checkpoint.delivered
        dropped = max(0, entry.position - previous - 1)
        created_at = max(0, int(time.time())) if again else entry.created_at
        self._post(entry, created_at, dropped, full=full)
        checkpoint.delivered = entry.position
        checkpoint.dropped += dropped
        self._settle(entry.position)
        self._outcome.error = None

    def _send_postponed(self) -> bool:
        """Whether any was tried. They are drawn by lot, so that none keeps another waiting."""
        postponed = self._archive.postponed
        positions = postponed.positions()
        for position in sorted(random.sample(positions, min(len(positions), MAX_LATE))):
            if entry := postponed.read(position):
                self._take_number(None)
                try:
                    self._post(entry, entry.created_at, 0, full=True)
                except DeliveryError as error:
                    if error.choked:
                        continue
                    if not error.final:
                        break
                self._archive.note(self._checkpoint.sequence, position, late=True)
                self._checkpoint.save(self._device.state)
            postponed.move(position, self._archive.delivered)
        return bool(positions)

    def _take_number(self, position: int | None) -> None:
        self._checkpoint.sequence += 1
        self._checkpoint.numbered = position
        self._checkpoint.save(self._device.state)

    def _post(self, entry: Entry, created_at: int, dropped: int, *, full: bool) -> None:
        device, checkpoint = self._device, self._checkpoint
        report = Report(
            device_id=device.id,
            sequence=checkpoint.sequence,
            created_at=created_at,
            digest=entry.digest,
            dropped=dropped,
            previous=checkpoint.latest,
            acknowledged=checkpoint.acknowledged,
        )
        payload = serialize(report)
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
        checkpoint.acknowledged, checkpoint.latest = receipt.sequence, receipt.latest
        checkpoint.delivered_digest, checkpoint.delivered_at = entry.digest, int(time.time())
        summary = f"{counted(entry.servers, 'server')}{'' if full else ', unchanged'}"
        self._outcome.news.append(f"Report {report.sequence} delivered: {summary}.")

    def _give_way(self, entry: Entry, error: DeliveryError) -> None:
        """Let newer reports pass one that keeps failing, or raise."""
        checkpoint, state = self._checkpoint, self._device.state
        checkpoint.chokes += 1
        checkpoint.save(state)
        if checkpoint.chokes < MAX_FAILURES or not self._spool.positions(entry.position):
            raise error
        checkpoint.chokes = 0
        checkpoint.save(state)
        self._check_way()
        self._spool.move(entry.position, self._archive.postponed)
        self._settle(entry.position)
        self._outcome.news.append(f"One report is postponed, and newer ones go first. {error}")

    def _check_way(self) -> None:
        """Raise unless an empty report gets as far as being read. Otherwise any would choke."""
        device = self._device
        empty = sign(REPORT_TYPE, b"{}", device.key, keyid=device.id)
        try:
            device.link.post(REPORT_ROUTE, empty, Receipt)
        except RefusedError as refused:
            if refused.error != "malformed":
                raise

    def _remedy(self, refused: RefusedError) -> None:
        """Make the next try worth while, or raise."""
        if refused.error == "resync" and refused.sequence is not None:
            self._checkpoint.numbered = None
            self._device.resume_from(refused.sequence, refused.latest)
        elif refused.error == "unknown-device":
            self._enrol("The collector does not know this device")
        elif refused.error == "bad-signature":
            self._device.reassert_key()
        elif refused.error == "revoked" and refused.names_it:
            self._checkpoint.revoked_by = self._device.link.address
            self._checkpoint.save(self._device.state)
            raise DeliveryError(_REVOKED)
        else:
            raise refused

    def _enrol(self, cause: str) -> None:
        if not (token := token_at_hand(self._device.settings)):
            raise DeliveryError(f"{cause}; push a `token` setting, or run `mcp-roster enroll`.")
        if self._device.membership:
            self._device.enrol_again(token)
        else:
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
