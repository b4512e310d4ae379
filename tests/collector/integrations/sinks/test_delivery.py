"""Sinks that are down, slow, picky or gone."""

import json
import socket
import ssl
import threading
import time
from email.utils import formatdate

import pytest
import trustme
from standardwebhooks import Webhook

from roster_collector.integrations.sinks.dispatcher import LEASE_SECONDS, Dispatcher
from roster_collector.integrations.sinks.sinks import try_sink
from tests.support.commands import collector_command
from tests.support.fleet import DAY, npm
from tests.support.processes import Collector
from tests.support.programs import eventually, free_port
from tests.support.receivers import Receiver


def seconds_of_tries(outbox, receiver, seconds):
    tries = []
    for second in range(seconds):
        before = len(receiver.requests)
        outbox.deliver(after=1 if second else 0)
        tries += [second] * (len(receiver.requests) - before)
    return tries


@pytest.mark.parametrize("fleet", ["sqlite"], indirect=True)
def test_retries_back_off_keep_their_id_and_lose_nothing(fleet, outbox, receiver):
    receiver.answer = lambda _: 503
    outbox.add("webhook", receiver.url)
    fleet.enrol("ana-mac").report(npm("notes"))
    assert seconds_of_tries(outbox, receiver, 9) == [0, 1, 3, 7]
    outbox.deliver(after=10 * DAY)
    health = outbox.health()
    assert (health["state"], health["last_error"], health["waiting"]) == ("failing", "HTTP 503", 3)

    receiver.answer = lambda _: 200
    outbox.deliver(after=300)
    assert len({(item.headers["webhook-id"], item.body) for item in receiver.requests[:6]}) == 1
    assert {item.json["data"]["kind"] for item in receiver.accepted} == fleet.kinds()
    assert (outbox.health()["state"], outbox.health()["waiting"]) == ("ok", 0)


@pytest.mark.parametrize("as_date", [False, True])
@pytest.mark.parametrize("fleet", ["sqlite"], indirect=True)
def test_retry_after_is_honoured(fleet, outbox, receiver, as_date):
    wait = formatdate(time.time() + 600, usegmt=True) if as_date else "600"
    receiver.answer = lambda _: (429, {"Retry-After": wait}, b"rate_limited")
    outbox.add("webhook", receiver.url)
    fleet.enrol("ana-mac").report(npm("notes"))
    outbox.deliver()
    outbox.deliver(after=500)
    assert len(receiver.requests) == 1
    assert outbox.health()["last_error"] == "HTTP 429 (rate_limited)"
    outbox.deliver(after=101)
    assert len(receiver.requests) == 2


def test_a_restart_retries_at_once(fleet, outbox):
    port = free_port()
    outbox.add("webhook", f"http://127.0.0.1:{port}/hook")
    fleet.enrol("ana-mac").report(npm("notes"))
    outbox.deliver()
    assert outbox.health()["last_error"].startswith("cannot connect")
    with Receiver(port=port) as receiver:
        outbox.deliver()
        assert receiver.requests == []
        restarted = Dispatcher(fleet.database, "")
        restarted.tick()
        restarted.deliver_due()
        assert len(receiver.accepted) == 3


def test_a_message_that_is_always_refused_lets_the_rest_pass(fleet, outbox, receiver):
    receiver.answer = lambda body: 500 if b'"kind":"new"' in body else 200
    outbox.add("webhook", receiver.url)
    fleet.enrol("ana-mac").report(npm("notes"))
    seconds_of_tries(outbox, receiver, 8)
    assert {item.json["data"]["kind"] for item in receiver.accepted} == {"unpinned", "ownerless"}
    assert (outbox.health()["state"], outbox.health()["refused"]) == ("failing", 1)
    outbox.deliver(after=DAY)
    assert outbox.health()["dropped"] == 0
    outbox.deliver(after=2 * DAY)
    assert (outbox.health()["dropped"], outbox.health()["waiting"]) == (1, 0)


@pytest.mark.parametrize("fleet", ["sqlite"], indirect=True)
def test_splunk_gets_all_of_a_batch_but_the_event_that_it_refuses(fleet, outbox, receiver):
    refusal = (400, {}, b'{"text":"Invalid data format","code":6}')
    receiver.answer = lambda body: refusal if b'"name":"pkg:npm/b"' in body else 200
    outbox.add("splunk", receiver.url, token="token", min_severity="critical")
    fleet.enrol("ana-mac").report(npm("a"), npm("b"), npm("c"), npm("d"))
    seconds_of_tries(outbox, receiver, 8)
    records = [line["event"] for item in receiver.accepted for line in item.lines]
    assert sorted(r["product"]["name"][-1] for r in records if "product" in r) == ["a", "c", "d"]
    assert outbox.health()["last_error"] == "HTTP 400 (Invalid data format)"


def test_a_sink_that_is_gone_rests_until_a_test_succeeds(fleet, outbox, receiver):
    receiver.answer = lambda _: 410
    sink = outbox.add("webhook", receiver.url)
    fleet.enrol("ana-mac").report(npm("notes"))
    outbox.deliver()
    outbox.deliver(after=DAY)
    assert (len(receiver.requests), outbox.health()["state"]) == (1, "disabled")
    receiver.answer = lambda _: 204
    assert try_sink(fleet.database, sink["id"]) is None
    outbox.deliver()
    assert [item.json["type"] for item in receiver.accepted] == ["test"] + ["alert.opened"] * 3


def test_a_hung_sink_delays_no_other_and_one_replica_holds_it(fleet, outbox, receiver):
    calls, release = [], threading.Event()

    def hang_at_first(body):
        calls.append(body)
        if len(calls) == 1:
            release.wait(60)
        return 200

    with Receiver(hang_at_first) as slow:
        outbox.add("webhook", slow.url)
        outbox.add("webhook", receiver.url)
        fleet.enrol("ana-mac").report(npm("notes"))
        replica = Dispatcher(fleet.database, "")
        replica.tick()
        eventually(lambda: calls and len(receiver.requests) == 3)

        for _ in range(3):
            fleet.now += LEASE_SECONDS - 1
            replica.tick()
            outbox.deliver()
        assert len(calls) == 1
        # The replica ticks no more, as if it had died.
        outbox.deliver(after=LEASE_SECONDS)
        assert len(slow.accepted) == 3
        release.set()
        replica.deliver_due()
    assert len({item.headers["webhook-id"] for item in slow.accepted}) == 3


@pytest.mark.parametrize("fleet", ["sqlite"], indirect=True)
def test_redirects_and_untrusted_certificates_are_failures(fleet, outbox, receiver):
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    trustme.CA().issue_cert("127.0.0.1").configure_cert(tls)
    with (
        Receiver(lambda _: (307, {"Location": receiver.url}, b"")) as moved,
        Receiver(tls=tls) as untrusted,
    ):
        assert "not followed" in try_sink(fleet.database, outbox.add("slack", moved.url)["id"])
        assert "CERTIFICATE" in try_sink(fleet.database, outbox.add("slack", untrusted.url)["id"])
    assert receiver.requests == untrusted.requests == []


@pytest.mark.parametrize("fleet", ["sqlite"], indirect=True)
def test_a_sink_that_never_answers_is_given_up_on(fleet, outbox, monkeypatch):
    monkeypatch.setattr("roster_collector.integrations.sinks.sending.SEND_SECONDS", 0.1)
    with socket.create_server(("127.0.0.1", 0)) as mute:
        sink = outbox.add("teams", f"http://127.0.0.1:{mute.getsockname()[1]}")
        assert try_sink(fleet.database, sink["id"]).startswith("no answer")


def test_an_admin_adds_tests_lists_and_removes_a_sink(fleet, receiver):
    secret = collector_command("sink", "add", "webhook", f"{receiver.url}/hush?sig=hush").stdout
    assert "took the test" in collector_command("sink", "test").stdout
    (request,) = receiver.requests
    assert Webhook(secret.strip()).verify(request.body, request.headers)["type"] == "test"

    receiver.answer = lambda _: (404, {}, b"Cannot POST /hush")
    (sink,) = json.loads(collector_command("sink", "list", "--json").stdout)
    failed = collector_command("sink", "test", sink["id"], check=False)
    assert (failed.returncode, "HTTP 404" in failed.stderr) == (2, True)
    listing = collector_command("sink", "list").stdout
    assert sink["id"] in listing and "failing" not in listing
    shown = listing + failed.stderr + json.dumps(sink) + collector_command("decisions").stdout
    assert "hush" not in shown and "whsec_" not in shown

    collector_command("sink", "remove", sink["id"])
    for arguments, cause in (
        (("remove", sink["id"]), "no sink has that id"),
        (("add", "slack", "http://hooks.example.invalid/x"), "plain http"),
        (("add", "slack", "http://127.0.0.1.example.invalid/x"), "plain http"),
        (("add", "teams", "hooks.example.invalid/x"), "in full"),
        (("add", "splunk", receiver.url), "token"),
        (("add", "slack", receiver.url, "--digest-hour", "24"), "0 to 23"),
    ):
        assert cause in collector_command("sink", *arguments, check=False).stderr
    assert "No sinks yet" in collector_command("sink", "list").stdout


def test_a_running_collector_sends_what_another_process_wrote(tmp_path, receiver, monkeypatch):
    with Collector(tmp_path / "collector") as collector:
        monkeypatch.setenv("MCP_ROSTER_DATA_DIR", collector.environment["MCP_ROSTER_DATA_DIR"])
        collector_command("sink", "add", "splunk", f"{receiver.url}/hush", "--token", "token")
        (request,) = eventually(lambda: receiver.requests)
    assert request.lines[0]["event"]["unmapped"]["action"] == "sink-add"
    assert "hush" not in collector.log.read_text()


def test_an_urgent_event_passes_a_backlog_but_not_its_own_alert(fleet, outbox, receiver):
    receiver.answer = lambda _: 503
    outbox.add("webhook", receiver.url)
    ana, routine = fleet.enrol("ana"), [npm(f"tool-{number}") for number in range(18)]
    ana.report(*routine, npm("notes"))
    outbox.deliver()
    ana.report(*routine, npm("notes", env={"MODE": "x"}))
    ana.report(*routine, npm("notes", env={"NODE_OPTIONS": "x"}))
    receiver.answer = lambda _: 200
    outbox.deliver(after=1)
    told = [(item.json["type"], item.json["data"]["kind"]) for item in receiver.accepted]
    assert told[:2] == [("alert.opened", "config-drift"), ("alert.escalated", "config-drift")]
    assert len({item.headers["webhook-id"] for item in receiver.accepted}) == len(told)
    assert len(told) == len(fleet.alerts()) + 1 > 50


@pytest.mark.parametrize("fleet", ["sqlite"], indirect=True)
def test_what_was_put_aside_in_an_outage_follows_the_first_success(fleet, outbox, receiver):
    receiver.answer = lambda _: 500
    outbox.add("webhook", receiver.url)
    fleet.enrol("ana-mac").report(npm("notes"))
    for pause in (0, 1, 2, 4, 1, 2, 4, 1, 2, 4):
        outbox.deliver(after=pause)
    assert outbox.health()["refused"] == 3
    receiver.answer = lambda _: 200
    outbox.deliver(after=1)
    assert len(receiver.accepted) == 3
