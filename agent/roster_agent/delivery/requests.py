"""Carry users' requests to the collector, and its answers back. Neither may fail a report."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from roster_agent.host.files.reader import Reader, UnreadableError
from roster_agent.host.home import Home
from roster_agent.host.state.answers import (
    ANSWERS_FILE,
    MAX_REQUESTS_BYTES,
    REQUESTS_FILE,
    published_answers,
)
from roster_agent.host.state.folder import StateFolder, open_public
from roster_agent.host.state.storage import write_file
from roster_cli.errors import CommandError
from roster_inventory.codec import InvalidRecordError, fit, parse, serialize
from roster_inventory.outgoing import Outgoing
from roster_inventory.records.requests import (
    REQUESTS_ROUTE,
    REQUESTS_TYPE,
    RequestBatch,
    RequestReceipt,
)

if TYPE_CHECKING:
    from roster_agent.delivery.device import Device

_FOLDER = "wanted"


def collect_requests(home: Home, state: StateFolder, outgoing: Outgoing) -> bool:
    """Copy a home's requests, which are read as any hostile file is. Says whether they are news."""
    name = hashlib.sha256(os.fsencode(home.path)).hexdigest()[:16] + ".batch"
    kept = os.path.join(state.file(_FOLDER), name)
    # `request` tells the user of a file that is damaged. On a full disk they wait where they are.
    with suppress(OSError, UnreadableError, InvalidRecordError):
        reader, path = Reader(home), os.path.join(home.path, REQUESTS_FILE)
        if reader.stat(path) is None:
            os.unlink(kept)
            return False
        batch = parse(RequestBatch, reader.read_bytes(path, MAX_REQUESTS_BYTES))
        data = serialize(fit(outgoing.release(replace(batch, user=home.user))))
        with suppress(FileNotFoundError), open(kept, "rb") as file:
            if file.read() == data:
                return False
        write_file(os.path.join(state.folder(_FOLDER), name), data)
        return True
    return False


def send_requests(device: "Device") -> Iterator[str]:
    """Each is sent until it is decided, which is also how its answer comes. Yields log lines."""
    from roster_signing.dsse import sign

    state = device.state
    if not os.path.isdir(folder := state.file(_FOLDER)):
        return
    try:
        published = os.path.join(open_public() if state.is_system else state.path, ANSWERS_FILE)
        known, answers = published_answers(published), dict[str, Any]()
        for name in sorted(name for name in os.listdir(folder) if name.endswith(".batch")):
            try:
                with open(os.path.join(folder, name), "rb") as file:
                    batch = parse(RequestBatch, file.read())
                answers |= {r.token: known[r.token] for r in batch.requests if r.token in known}
                decided = {token for token, each in answers.items() if each["state"] != "open"}
                if waiting := tuple(r for r in batch.requests if r.token not in decided):
                    payload = serialize(replace(batch, requests=waiting))
                    envelope = sign(REQUESTS_TYPE, payload, device.key, keyid=device.id)
                    receipt = device.link.post(REQUESTS_ROUTE, envelope, RequestReceipt)
                    answers |= {token: vars(each) for token, each in receipt.answers.items()}
            except (CommandError, InvalidRecordError) as error:
                yield f"Requests wait for the next report: {error}"
        if answers != known:
            write_file(published, serialize(answers), mode=0o644)
    except (CommandError, OSError) as error:
        yield f"Requests wait for the next report: {error}"
