"""A block or a lift reaches a laptop between its reports."""

import json
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest
import trustme
from starlette.testclient import TestClient

from roster_agent.daemon.children import Children
from roster_agent.daemon.policy_poll import POLL_SECONDS, PolicyFollower
from roster_agent.delivery.calls.refresh import refresh
from roster_agent.delivery.marks import MarkClient, UnusualProxyError, Way
from roster_collector.store.database import database_url
from roster_collector.web.app import create_app
from roster_collector.web.devices import marks
from roster_collector.web.devices.routes import device_routes
from roster_inventory.records.policy import MARK_ROUTE, POLICY_ROUTE
from roster_signing.dsse import Envelope
from tests.support.commands import collector_command
from tests.support.programs import require
from tests.support.relay import PASS, Relay, laptop, relay  # noqa: F401

# ruff: noqa: F811


@pytest.fixture(autouse=True)
def _uncached(monkeypatch):
    monkeypatch.setattr(marks, "FRESH_SECONDS", 0)


def held(laptop):
    return json.loads(Path(laptop.state.file("policy.json")).read_text())


def blocked(laptop):
    return sum(bool(rule["blocks"]) for rule in held(laptop)["servers"].values())


def test_a_block_and_a_lift_arrive_by_the_next_poll_and_outlast_an_outage(laptop, relay):
    laptop.reports("notes")
    follower, now = PolicyFollower(Children(), laptop.state, lambda: laptop.settings), time.time()
    follower.step(now)
    collector_command("block", "notes", "--reason", "Bad.")
    relay.requests.clear()
    follower.step(now + 1)
    assert len(relay.polls) == 1
    follower.step(now := now + POLL_SECONDS)
    assert blocked(laptop) == 1
    collector_command("own", "notes", "ana@example.com")
    follower.step(now := now + POLL_SECONDS)
    assert relay.requests == [("POST", POLICY_ROUTE)]

    collector_command("block", "notes", "--lift")
    for relay.outage in ((503, {}, b""), (200, {}, b"<h1>Sign in to the hotel's network</h1>")):
        follower.step(now := now + 8 * 3600)
        assert blocked(laptop) == 1
    relay.outage = PASS
    # It woke before its network did, and does not wait a whole turn.
    follower.step(now + 6)
    assert blocked(laptop) == 0 and len(relay.accepted) == 1


def test_changes_alone_are_sent_and_give_what_another_replica_sends_whole(laptop, relay):
    laptop.reports("notes", "mail", "files")
    collector_command("block", "notes", "files", "--reason", "Bad.")
    laptop.reports("notes", "mail", "files")
    collector_command("block", "mail", "--reason", "Bad.")
    collector_command("block", "files", "--lift")
    sent, forward = [], relay.forward
    relay.forward = lambda *request: sent.append(forward(*request)) or sent[-1]

    def fetch():
        way = Way(relay.url, None, None)
        assert refresh(laptop.state, laptop.settings, way, None, 30).news
        return json.loads(Envelope.from_json(sent[-1].content).payload), held(laptop)

    before = Path(laptop.state.file("policy.json")).read_bytes()
    changes, merged = fetch()
    Path(laptop.state.file("policy.json")).write_bytes(before)
    relay._app = TestClient(create_app(device_routes(relay.database)))
    whole, replaced = fetch()
    assert changes["base"] and "base" not in whole and blocked(laptop) == 2
    assert whole["servers"].keys() - changes["servers"].keys()
    assert merged | {"issued_at": 0} == replaced | {"issued_at": 0}
    assert relay._app.get(MARK_ROUTE).text == merged["mark"]


def test_a_collector_with_no_room_for_connections_asks_for_a_pause(laptop, relay, monkeypatch):
    def headers(room, scheme):
        monkeypatch.setattr(marks, "connection_room", lambda: room)
        client = TestClient(create_app(device_routes(relay.database)), f"{scheme}://testserver")
        return {"connection", "retry-after"} & client.get(MARK_ROUTE).headers.keys()

    assert headers(10**6, "https") == set() and headers(1, "http") == {"connection"}
    assert headers(1, "https") == {"connection", "retry-after"}
    laptop.reports("notes")
    relay.outage = (200, {"Retry-After": "900"}, b"")
    follower = PolicyFollower(Children(), laptop.state, lambda: laptop.settings)
    for now in (1, 400, 902):
        follower.step(now)
    assert len(relay.polls) == 2


def test_the_poll_checks_the_certificate_and_takes_the_proxy(relay, tmp_path, monkeypatch):
    for name in ("HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.lower(), raising=False)
    authority, ca_file = trustme.CA(), str(tmp_path / "ca.pem")
    authority.cert_pem.write_to_path(ca_file)
    with closing(Relay(database_url(), authority.issue_cert("127.0.0.1"))) as secure:
        assert MarkClient(Way(secure.url, ca_file, None)).ask() == ""
        assert MarkClient(Way(secure.url, None, None)).ask() is None
        relay.outage = (403, {}, b"")
        assert MarkClient(Way(secure.url, ca_file, relay.url)).ask() is None
        monkeypatch.setenv("HTTPS_PROXY", relay.url)
        assert MarkClient(Way(secure.url, ca_file, None)).ask() is None
        assert relay.requests == [("CONNECT", secure.url.removeprefix("https://"))] * 2
        assert len(secure.polls) == 1
        with pytest.raises(UnusualProxyError):
            MarkClient(Way(secure.url, ca_file, secure.url)).ask()


@pytest.mark.skipif(sys.platform != "linux", reason="other systems keep their own store")
@pytest.mark.parametrize("place", ["folder", "bundle", "neither"])
def test_the_poll_reads_the_systems_bundle_only_if_its_folder_falls_short(
    tmp_path, monkeypatch, place
):
    ours, other, store = trustme.CA(), trustme.CA(), tmp_path / "certs"
    store.mkdir()
    (ours if place == "folder" else other).cert_pem.write_to_path(store / "ca.pem")
    subprocess.run([require("openssl"), "rehash", store], check=True)
    for authority in (trustme.CA(), ours if place == "bundle" else other):
        authority.cert_pem.write_to_path(tmp_path / "bundle", append=True)
    monkeypatch.setenv("SSL_CERT_DIR", str(store))
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "bundle"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with closing(Relay(database_url(), ours.issue_cert("127.0.0.1"))) as secure:
        client = MarkClient(Way(secure.url, None, None))
        assert client.ask() == (None if place == "neither" else "")
        assert (len(client._context().get_ca_certs()) == 1) == (place == "folder")
