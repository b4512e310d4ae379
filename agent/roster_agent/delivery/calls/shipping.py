"""Send the waiting calls in order. A batch that does not get through is halved until it does."""

import json
import os
import random
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from roster_agent.delivery.device import Device
from roster_agent.delivery.link import RefusedError
from roster_agent.delivery.outcome import DeliveryError
from roster_agent.host.state.batches import LATE, WAITING, keep, trim, waiting_batches
from roster_agent.host.state.storage import write_file
from roster_inventory.codec import serialize
from roster_inventory.records.calls import CALLS_ROUTE, CALLS_TYPE, CallReceipt
from roster_signing.dsse import sign

# A call that gives way leaves a gap in its log, so it gets this many tries first.
TRIES = 3
# Calls that gave way, and that are tried with each delivery.
MAX_LATE = 20

Batch = dict[str, Any]


def ship_calls(device: Device) -> Iterator[int]:
    """Yields how many calls of each batch were new to the collector."""
    waiting, late = waiting_batches(device.state), waiting_batches(device.state, LATE)
    if waiting or late:
        trim(device.state)
    refusal = None
    for _, paths in groupby(waiting, lambda path: os.path.basename(path).partition("-")[0]):
        try:
            for path in paths:
                yield from _ship(device, path)
        except RefusedError as refused:
            # A home that has used up its share must not hold up the others.
            if refused.error != "rate-limited":
                raise
            refusal = refused
    late = waiting_batches(device.state, LATE) if late else []
    for path in random.sample(late, min(len(late), MAX_LATE)):
        yield from _ship(device, path)
    if refusal:
        raise refusal


def _ship(device: Device, path: str) -> Iterator[int]:
    if not (batch := _load(path)):
        os.unlink(path)
        return
    links, stem = batch["links"], os.path.splitext(path)[0]
    for _ in range(TRIES if len(links) == 1 and path.endswith(WAITING) else 1):
        try:
            yield _post(device, batch)
        except DeliveryError as error:
            if error.choked:
                continue
            if not error.final:
                raise
            # It can never be taken. Its place shows as a gap.
            os.unlink(path)
        else:
            keep(device.state, path, device.checkpoint.acknowledged)
        return
    if path.endswith(LATE):
        return
    # If an empty batch fails too, this one is not the cause.
    _post(device, batch | {"links": []})
    if middle := len(links) // 2:
        parts = {f"{stem}-0{WAITING}": links[:middle], f"{stem}-1{WAITING}": links[middle:]}
        for name, part in parts.items():
            write_file(name, serialize(batch | {"links": part}))
        os.unlink(path)
        for name in parts:
            yield from _ship(device, name)
    else:
        write_file(stem + LATE, serialize(batch | {"late": True}))
        os.unlink(path)


def _post(device: Device, batch: Batch) -> int:
    envelope = sign(CALLS_TYPE, serialize(batch), device.key, keyid=device.id)
    return device.link.post(CALLS_ROUTE, envelope, CallReceipt).new


def _load(path: str) -> Batch | None:
    """None if it is damaged."""
    try:
        with open(path, "rb") as file:
            batch: Batch = json.load(file)
        return batch if isinstance(batch["links"], list) else None
    except (ValueError, KeyError, TypeError):
        return None
