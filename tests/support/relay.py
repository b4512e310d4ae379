"""The collector's real device routes on a real socket, behind a network that can misbehave."""

import gzip
import json
import sqlite3
import ssl
import threading
import time
from contextlib import closing
from dataclasses import replace
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from starlette.testclient import TestClient

from roster_agent.delivery.compose import Part
from roster_agent.delivery.device import connect
from roster_agent.delivery.recorder import Recorder
from roster_agent.delivery.shipper import ship
from roster_agent.host.settings.keys import Settings
from roster_agent.host.state.folder import StateFolder
from roster_agent.host.state.status import Activity, current_status
from roster_collector.admin.access.tokens import create_token
from roster_collector.store.database import Database, database_url
from roster_collector.web.app import create_app
from roster_collector.web.devices.routes import device_routes
from roster_inventory.codec import serialize
from roster_inventory.records.calls import Call, CallBatch, Link
from roster_inventory.records.policy import MARK_ROUTE
from roster_inventory.records.report import REPORT_ROUTE
from roster_signing.dsse import Envelope
from tests.support.fleet import npm, sha

LOSE_ANSWER = "lose the answer"
PASS = None


def refusal(status, error, headers=None, **fields):
    return status, headers or {}, json.dumps({"error": error, "reason": "no", **fields}).encode()


def inflated(body):
    return gzip.decompress(body) if body.startswith(b"\x1f\x8b") else body


def payload_of(body):
    return Envelope.from_json(inflated(body)).payload


def _unlabelled(path, headers, body):
    headers.pop("Content-Encoding", None)


def _labelled_gzip(path, headers, body):
    headers["Content-Encoding"] = "gzip"
    return inflated(body)


# What a proxy may do to a request that leaves it readable, and what does not.
MISLABELS = {"no encoding": _unlabelled, "decompressed": _labelled_gzip}
MANGLES = {
    "cut": lambda path, headers, body: body[: len(body) // 2],
    "emptied": lambda path, headers, body: b"",
    "decompressed and cut": lambda path, headers, body: inflated(body)[:-9],
    "compressed twice": lambda path, headers, body: gzip.compress(gzip.compress(body)),
    "read as text": lambda path, headers, body: body.decode(errors="replace").encode()[:-1],
}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        relay = self.server.relay
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        # A daemon polls at its own pace, which must not use up a test's faults.
        is_poll = self.path == MARK_ROUTE
        (relay.polls if is_poll else relay.requests).append((self.command, self.path))
        fault = relay.faults.pop(0) if relay.faults and not is_poll else relay.outage
        sent = dict(self.headers)
        if callable(fault):
            # It may change the headers, and returns other bytes to pass on, or another fault.
            fault = fault(self.path, sent, body)
            if isinstance(fault, bytes):
                body, fault, sent["Content-Length"] = fault, PASS, str(len(fault))
        if fault in (PASS, LOSE_ANSWER):
            answer = relay.forward(self.command, self.path, sent, body)
            if fault == LOSE_ANSWER:
                return
            passed = {name: text for name, text in answer.headers.items() if name == "retry-after"}
            fault = answer.status_code, passed, answer.content
        status, headers, content = fault
        self.send_response_only(status)
        for name, value in ({"Date": self.date_time_string()} | headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_CONNECT = do_POST  # noqa: N815

    def log_message(self, *_):
        pass


class Relay:
    def __init__(self, url, certificate=None):
        self.path, self.database = url.database, Database(url)
        self._app = TestClient(create_app(device_routes(self.database)))
        # What meets the next requests, one each, and then all others.
        self.faults, self.outage = [], PASS
        self.requests, self.polls, self.accepted = [], [], []
        with self.database.write() as tx:
            self.token = create_token(tx, "test", 3600, "")[1]
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.relay = self
        self._server.handle_error = lambda *_: None
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            certificate.configure_cert(context)
            self._server.socket = context.wrap_socket(self._server.socket, server_side=True)
        self.url = f"http{'s' if certificate else ''}://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()
        self.database.close()

    def forward(self, method, path, headers, body):
        answer = self._app.request(method, path, headers=headers, content=body)
        if path == REPORT_ROUTE and answer.status_code == 200:
            self.accepted.append(json.loads(payload_of(body)))
        return answer

    def inventories(self):
        return [report["inventory"] for report in self.accepted if report["inventory"]]

    def names(self):
        """The entries' names in each full report that was accepted."""
        return [sorted(item["name"] for item in one["installs"]) for one in self.inventories()]

    def query(self, sql):
        with closing(sqlite3.connect(self.path)) as database, database:
            return [row[0] for row in database.execute(sql)]

    def alert_kinds(self):
        return set(self.query("SELECT kind FROM alerts WHERE state = 'open'"))

    def backup(self):
        copy = sqlite3.connect(":memory:")
        with closing(sqlite3.connect(self.path)) as database:
            database.backup(copy)
        return copy

    def restore(self, copy):
        with closing(sqlite3.connect(self.path)) as database, closing(copy):
            copy.backup(database)


class Laptop:
    """The agent after the scan, in this process."""

    def __init__(self, folder, relay, **settings):
        folder.mkdir(mode=0o700, exist_ok=True)
        self.state = StateFolder(str(folder))
        self.settings = Settings(**{"collector": relay.url, "token": relay.token} | settings)
        self.recorder = Recorder(self.state)

    def set(self, **settings):
        self.settings = replace(self.settings, **settings)

    def finds(self, *names):
        found = (npm(item) if isinstance(item, str) else item for item in names)
        installs = tuple((item.config_path, serialize(item)) for item in found)
        return self.recorder.record([Part(installs=installs)], self.settings)

    def logs(self, *numbers):
        """One batch of calls, as a scan would leave it."""
        links = tuple(
            Link(
                log=sha("log"),
                number=number,
                previous=sha(number - 1),
                hash=sha(number),
                call=Call(at=int(time.time()), client="cursor", tool=f"t{number}", outcome="ok"),
            )
            for number in numbers
        )
        path = Path(self.state.folder("calls"), f"{'0' * 16}-{numbers[0]:012d}.batch")
        path.write_bytes(serialize(CallBatch(user="dev", links=links)))

    def rotates(self):
        with connect(self.state, self.settings, 30) as device:
            device.rotate()

    def ships(self):
        return ship(self.state, self.settings, self.recorder.spool, 30)

    def reports(self, *names):
        self.finds(*names)
        outcome = self.ships()
        assert outcome.error is None

    @property
    def status(self):
        return current_status(self.state, self.settings, Activity())


@cache
def _migrated():
    with TemporaryDirectory() as folder:
        Database(f"sqlite:///{folder}/empty.db").close()
        return Path(folder, "empty.db").read_bytes()


@pytest.fixture
def relay():
    url = database_url()
    Path(url.database).write_bytes(_migrated())
    with closing(Relay(url)) as relay:
        yield relay


@pytest.fixture
def laptop(tmp_path, relay):
    return Laptop(tmp_path / "laptop", relay)
