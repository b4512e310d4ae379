"""After a report: fetch the wrappers' policy if it has changed, and ship the waiting calls.

Neither may fail the delivery of the inventory, so what goes wrong is told and tried again later.
"""

import json
import os
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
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
        if policy_digest and (policy := follow_policy(device, digest=policy_digest)):
            yield news_of(policy)
    except (CommandError, OSError, ValueError) as error:
        yield f"The last good policy stays in force: {error}"
    try:
        if shipped := sum(ship_calls(device)):
            yield f"Delivered {counted(shipped, 'call record')}."
    except (CommandError, OSError) as error:
        yield f"Call records wait for the next report: {error}"


def follow_policy(device: Device, **wanted: str) -> Policy | None:
    """Fetch and publish the policy, unless the one that is held has this `digest` or `mark`."""
    assert device.membership  # noqa: S101 - callers have checked
    key, state = device.membership.collector_key, device.state
    path = os.path.join(open_public() if state.is_system else state.path, POLICY_FILE)
    held = _held(path, key)
    # An older agent kept only the fields that it knew.
    is_whole = held.keys() >= Policy.__annotations__.keys()
    if is_whole and all(held[name] == value for name, value in wanted.items()):
        return None
    asking = PolicyRequest(enforces_singly=True, holds=held["digest"] if is_whole else "")
    request = sign(POLICY_REQUEST_TYPE, serialize(asking), device.key, keyid=device.id).to_json()
    reply = device.link.request("POST", POLICY_ROUTE, request, limit=MAX_POLICY_BYTES)
    if reply.status != 200:
        raise DeliveryError(f"the collector answered HTTP {reply.status}.", reply.retry_after)
    # 1. It is signed by the key that was pinned at enrolment.
    payload = verified_payload(Envelope.from_json(reply.body), PublicKey(key), POLICY_TYPE)
    policy = parse(Policy, payload)
    # 2. A list of changes is for the policy that was held.
    if policy.base not in ("", asking.holds):
        raise DeliveryError("the changes that came are for another policy.")
    servers = (held["servers"] if policy.base else {}) | policy.servers
    for its_id in policy.removed:
        servers.pop(its_id, None)
    whole = vars(replace(policy, servers=servers, base="", removed=()))
    with state.lock("policy"):
        # 3. A genuine but older policy would bring back what has since been blocked.
        held = _held(path, key)
        issued_at = held.get("issued_at", 0)
        # A date that lies ahead came from a clock that jumped, and must not hold up all later ones.
        if issued_at > time.time() + _CLOCK_SLACK:
            issued_at = policy.issued_at
        if (policy.issued_at, policy.revision) < (issued_at, held.get("revision", 0)):
            raise DeliveryError("the one that came is older; check the collector's clock.")
        # 4. Wrappers trust this file because only the agent can write it.
        published = {"version": FORMAT_VERSION, "collector_key": key, **whole}
        write_file(path, serialize(published), mode=0o644)
    return policy


def news_of(policy: Policy) -> str:
    refused = ", ".join(enforced_by(policy.mode, policy.enforced)) or "nothing"
    return f"A new policy is in force. It enforces {refused}."


def _held(path: str, key: str) -> dict[str, Any]:
    """The published policy, unless another collector's."""
    with suppress(FileNotFoundError, ValueError, KeyError, TypeError), open(path, "rb") as file:
        held: dict[str, Any] = json.load(file)
        if held["collector_key"] == key:
            return held
    return {}
