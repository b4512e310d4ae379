"""The device's standing with one collector: enrolling, and changing its key.

Callers hold the delivery lock.
"""

import hashlib
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace

from roster_agent.delivery.archive import Archive
from roster_agent.delivery.compose import this_machine
from roster_agent.delivery.link import Link, RefusedError
from roster_agent.delivery.outcome import DeliveryError
from roster_agent.host.settings.keys import Settings
from roster_agent.host.state.batches import send_again
from roster_agent.host.state.checkpoint import Checkpoint
from roster_agent.host.state.enforcement import EnforcementState
from roster_agent.host.state.fleet_key import keep_fleet_key
from roster_agent.host.state.folder import StateFolder
from roster_agent.host.state.identity import Keyring, Membership, collector_address
from roster_agent.host.state.readings import Readings
from roster_agent.host.state.status import NOT_ENROLLED
from roster_inventory.codec import serialize
from roster_inventory.records.fields import MAX_TEXT
from roster_inventory.records.report import (
    ENROLL_ROUTE,
    ENROLMENT_TYPE,
    ROTATE_ROUTE,
    ROTATION_TYPE,
    Enrolment,
    Rotation,
    Welcome,
)
from roster_inventory.text import decode
from roster_signing.dsse import sign
from roster_signing.keys import SigningKey

EARLIER_KEYS_KEPT = 4


class Device:
    def __init__(self, state: StateFolder, settings: Settings, link: Link, ca_file: str | None):
        self.state, self.settings, self.link = state, settings, link
        self._ca_file = ca_file
        self.membership = Membership.load(state)
        self.checkpoint = Checkpoint.load(state)
        if keyring := Keyring.load(state):
            self.keyring = keyring
        else:
            self._keep(_new_keyring())

    @property
    def key(self) -> SigningKey:
        return _key(self.keyring.current)

    @property
    def id(self) -> str:
        if self.membership is None:
            raise DeliveryError(NOT_ENROLLED)
        return self.membership.device_id

    def enrol(self, token: str, *, by_admin: bool = False, new_identity: bool = False) -> None:
        keyring = _new_keyring() if new_identity else self.keyring
        self._enrol(token, keyring, _key(keyring.current), by_admin=by_admin)

    def enrol_again(self, token: str) -> None:
        """With the key that our id names, if we still have it. `reassert_key` then catches up."""
        first = (
            key for key in map(_key, self.keyring.earlier) if key.public.fingerprint == self.id
        )
        self._enrol(token, self.keyring, next(first, self.key), by_admin=False)

    def _enrol(self, token: str, keyring: Keyring, key: SigningKey, *, by_admin: bool) -> None:
        machine = this_machine(self.settings)
        message = Enrolment(token=token, public_key=key.public.hex, machine=machine)
        envelope = sign(ENROLMENT_TYPE, serialize(message), key)
        try:
            welcome = self.link.post(ENROLL_ROUTE, envelope, Welcome)
        except RefusedError as error:
            said = str(error).replace(token, "(the token)").rstrip(".")
            raise DeliveryError(f"Enrolment failed. {said}.", error.retry_after) from None
        token_digest = hashlib.sha256(token.encode()).hexdigest()
        # A new token is an admin's word as much as a command is.
        if not by_admin and self.membership and self.membership.token_digest == token_digest:
            self._check_pin(welcome)
        moved = self.membership and self.membership.collector_key != welcome.collector_key
        if moved or keyring != self.keyring:
            # What another collector or another device was told is no part of this one's history.
            Archive(self.state).clear()
            self.checkpoint.acknowledged = 0
        self._keep(keyring)
        self.membership = Membership(
            device_id=welcome.device_id,
            collector=self.link.address,
            collector_key=welcome.collector_key,
            ca_file=self._ca_file,
            settings_collector=self.settings.collector,
            token_digest=token_digest,
        )
        self.membership.save(self.state)
        keep_fleet_key(self.state, welcome.fleet_key)
        self.checkpoint.revoked_by = None
        self.checkpoint.delivered = self.checkpoint.delivered or 0
        self.resume_from(welcome.sequence, welcome.latest)

    def resume_from(self, sequence: int, latest: str | None) -> None:
        """Go on from what the collector holds, with a full report. It may have forgotten some."""
        checkpoint = self.checkpoint
        if sequence < checkpoint.acknowledged:
            Archive(self.state).rewind(checkpoint, sequence)
            send_again(self.state, sequence)
            EnforcementState(self.state).send_again()
        if (sequence, latest) != (checkpoint.acknowledged, checkpoint.latest):
            checkpoint.numbered = None
        checkpoint.sequence = max(checkpoint.sequence, sequence)
        checkpoint.acknowledged, checkpoint.latest = sequence, latest
        checkpoint.delivered_digest = None
        Readings(self.state).send_again()
        checkpoint.save(self.state)

    def key_is_due(self) -> bool:
        days = self.settings.rotate_key_days
        return bool(self.keyring.next) or 0 < days * 86_400 < abs(
            time.time() - self.keyring.made_at
        )

    def rotate(self) -> None:
        # Stored before it is offered: the collector may take it and its answer be lost.
        pem = self.keyring.next or _new_keyring().current
        self._keep(replace(self.keyring, next=pem))
        earlier = [self.keyring.current, *self.keyring.earlier][:EARLIER_KEYS_KEPT]
        self._offer(_key(pem), earlier)
        self._keep(Keyring(current=pem, made_at=int(time.time()), earlier=earlier))

    def reassert_key(self) -> None:
        """The collector holds another key for us: it was restored, or an answer was lost."""
        if self.keyring.next:
            self.rotate()
        else:
            self._offer(self.key, self.keyring.earlier)

    def _offer(self, key: SigningKey, vouchers: list[str]) -> None:
        payload = serialize(Rotation(device_id=self.id, public_key=key.public.hex))
        for pem in vouchers:
            envelope = sign(ROTATION_TYPE, payload, _key(pem), key, keyid=self.id)
            try:
                self._check_pin(self.link.post(ROTATE_ROUTE, envelope, Welcome))
                return
            except RefusedError as error:
                if error.error != "bad-signature":
                    raise
        raise DeliveryError(
            "The collector holds another key for this device, as when its disk was cloned; "
            "run `mcp-roster enroll --new-identity`."
        )

    def _check_pin(self, welcome: Welcome) -> None:
        if self.membership and welcome.collector_key != self.membership.collector_key:
            raise DeliveryError(
                f"{self.link.address} is not the collector that this device enrolled with; "
                "if it was rebuilt, push a new token or run `mcp-roster enroll`."
            )

    def _keep(self, keyring: Keyring) -> None:
        keyring.save(self.state)
        self.keyring = keyring


@contextmanager
def connect(
    state: StateFolder,
    settings: Settings,
    seconds: float,
    *,
    address: str | None = None,
    ca_file: str | None = None,
) -> Iterator[Device]:
    """Take the delivery lock, and speak as this device for at most `seconds`."""
    deadline = time.monotonic() + seconds
    try:
        lock = state.lock("delivery").acquire(timeout=seconds)
    except TimeoutError:
        raise DeliveryError(
            "Another mcp-roster process is still waiting for the collector; try again later."
        ) from None
    with lock:
        membership = Membership.load(state)
        if not (address := address or collector_address(membership, settings)):
            raise DeliveryError(NOT_ENROLLED)
        if not ca_file and membership and membership.collector == address:
            ca_file = membership.ca_file
        trusted, left = ca_file or settings.ca_file, deadline - time.monotonic()
        with closing(Link(address, ca_file=trusted, proxy=settings.proxy, seconds=left)) as link:
            yield Device(state, settings, link, ca_file)


def token_at_hand(settings: Settings) -> str | None:
    if settings.token or not settings.token_file:
        return settings.token
    try:
        with open(settings.token_file, "rb") as file:
            return decode(file.read(MAX_TEXT)).strip() or None
    except (OSError, UnicodeError):
        raise DeliveryError(
            f"The token file {settings.token_file} cannot be read; check its path, rights "
            "and that it is UTF-8."
        ) from None


def _new_keyring() -> Keyring:
    return Keyring(current=SigningKey.generate().to_pem().decode(), made_at=int(time.time()))


def _key(pem: str) -> SigningKey:
    return SigningKey.from_pem(pem.encode())
