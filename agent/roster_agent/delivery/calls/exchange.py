"""After a report: fetch the wrappers' policy if it has changed, and ship the waiting calls.

Neither may fail the delivery of the inventory, so what goes wrong is told and tried again later.
"""

import json
import os
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from roster_agent.delivery.calls.shipping import ship_calls
from roster_agent.delivery.device import Device
from roster_agent.delivery.outcome import DeliveryError
from roster_agent.host.call_log.places import POLICY_FILE
from roster_agent.host.state.folder import open_public
from roster_agent.host.state.storage import FORMAT_VERSION, write_file
from roster_cli.errors import CommandError
from roster_cli.output import counted
from roster_inventory.codec import parse, serialize
from roster_inventory.records.policy import (
    MAX_POLICY_BYTES,
    POLICY_REQUEST_TYPE,
    POLICY_ROUTE,
    POLICY_TYPE,
    Policy,
    PolicyRequest,
    enforced_by,
)
from roster_signing.dsse import Envelope, sign, verified_payload
from roster_signing.keys import PublicKey

_CLOCK_SLACK = 3600


def exchange(device: Device, policy_digest: str | None) -> Iterator[str]:
    """Yields lines for the log. `policy_digest` is from the collector's last receipt."""
    try:
        if policy_digest and (policy := _follow_policy(device, policy_digest)):
            refused = ", ".join(enforced_by(policy.mode, policy.enforced)) or "nothing"
            yield f"A new policy is in force. It enforces {refused}."
    except (CommandError, OSError, ValueError) as error:
        yield f"The last good policy stays in force: {error}"
    try:
        if shipped := sum(ship_calls(device)):
            yield f"Delivered {counted(shipped, 'call record')}."
    except (CommandError, OSError) as error:
        yield f"Call records wait for the next report: {error}"


def _follow_policy(device: Device, digest: str) -> Policy | None:
    assert device.membership  # noqa: S101 - a report has just been delivered
    key, state = device.membership.collector_key, device.state
    path = os.path.join(open_public() if state.is_system else state.path, POLICY_FILE)
    held = _held(path, key)
    # An older agent kept only the fields that it knew.
    if held.get("digest") == digest and held.keys() >= Policy.__annotations__.keys():
        return None
    asking = serialize(PolicyRequest(enforces_singly=True))
    request = sign(POLICY_REQUEST_TYPE, asking, device.key, keyid=device.id).to_json()
    reply = device.link.request("POST", POLICY_ROUTE, request, limit=MAX_POLICY_BYTES)
    if reply.status != 200:
        raise DeliveryError(f"the collector answered HTTP {reply.status}.")
    # 1. It is signed by the key that was pinned at enrolment.
    payload = verified_payload(Envelope.from_json(reply.body), PublicKey(key), POLICY_TYPE)
    policy = parse(Policy, payload)
    # 2. A genuine but older policy would bring back what has since been blocked.
    #    A date that lies ahead came from a clock that jumped, and must not hold up all later ones.
    issued_at = held.get("issued_at", 0)
    if issued_at > time.time() + _CLOCK_SLACK:
        issued_at = policy.issued_at
    if (policy.issued_at, policy.revision) < (issued_at, held.get("revision", 0)):
        raise DeliveryError("the one that came is older; check the collector's clock.")
    # 3. Wrappers trust this file because only the agent can write it.
    published = {"version": FORMAT_VERSION, "collector_key": key, **vars(policy)}
    write_file(path, serialize(published), mode=0o644)
    return policy


def _held(path: str, key: str) -> dict[str, Any]:
    """The published policy, unless another collector's."""
    with suppress(FileNotFoundError, ValueError, KeyError, TypeError), open(path, "rb") as file:
        held: dict[str, Any] = json.load(file)
        if held["collector_key"] == key:
            return held
    return {}
