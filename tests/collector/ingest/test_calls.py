import json
from dataclasses import replace

import pytest

from roster_collector.admin.governance.rules import adopt_rules
from roster_collector.admin.operations.pruning import prune
from roster_collector.fleet.inventory.devices import update_device
from roster_collector.ingest.calls import receive_calls
from roster_collector.ingest.policy import Publisher
from roster_collector.ingest.refusals import RefusedError
from roster_collector.integrations.sinks.dispatcher import deliver_due
from roster_collector.integrations.sinks.sinks import add_sink
from roster_collector.rules.call_chain import Head, join
from roster_collector.rules.rate_limit import RATES, Rate, RateLimits
from roster_collector.store.tables.calls import calls
from roster_collector.store.tables.settings import install_rules
from roster_collector.values import iso
from roster_inventory.codec import parse, serialize
from roster_inventory.records.calls import CALLS_TYPE, Call, CallBatch, Link
from roster_inventory.records.policy import POLICY_REQUEST_TYPE, POLICY_TYPE, VIOLATIONS, Policy
from roster_signing import dsse
from roster_signing.keys import SigningKey
from tests.support.api import api_client
from tests.support.commands import collector_command
from tests.support.console import Visitor
from tests.support.fleet import DAY, LEAD, START, npm, sha, tools
from tests.support.receivers import Receiver

CALL = Call(
    at=START - 500,
    client="cursor",
    tool="read",
    outcome="ok",
    server="pkg:npm/notes",
    version="1.0.0",
    sha256=sha("notes"),
    path="/home/dev/notes",
)


def link(number, **call):
    hashes = {"previous": sha(number - 1), "hash": sha(number)}
    return Link(log=sha("log"), number=number, call=replace(CALL, **call), **hashes)


def send(laptop, *links, key=None):
    payload = serialize(CallBatch(user="dev", links=links))
    body = dsse.sign(CALLS_TYPE, payload, key or laptop.key, keyid=laptop.id).to_json()
    return receive_calls(laptop.fleet.database, body).new


@pytest.fixture
def ana(fleet):
    laptop = fleet.enrol("ana-laptop", email="ana@example.com")
    laptop.report(npm("notes", pinned=True, tool_lists=tools("wrap:cursor", read="Read.")))
    return laptop


def test_the_last_100_calls_say_who_and_which_binary(fleet, ana):
    links = [link(n, at=START - 500 + n // 2, tool=f"t{n}") for n in range(1, 131)]
    assert (send(ana, *links[:70]), send(ana, *links, links[-1])) == (70, 60)
    shown = json.loads(collector_command("calls", "notes", "--json").stdout)
    assert [call["tool"] for call in shown] == [f"t{n}" for n in range(130, 30, -1)]
    assert {call["chain"] for call in shown} == {"intact"}
    text = collector_command("calls", "--device", "ana-laptop", "--limit", 1).stdout
    for word in ("ana@example.com", "dev@ana-laptop", CALL.sha256[:12], CALL.path, "90 days"):
        assert word in text

    client, cursor, paged = api_client(fleet, "read"), "", []
    while cursor is not None:
        page = client.get("/calls", params={"limit": 51, "cursor": cursor}).json()
        paged, cursor = paged + page["items"], page["next"]
    assert len(paged) == 130 and paged[:100] == shown


def test_a_replaced_record_breaks_the_chain():
    assert join(Head(sha("log"), 1, sha("other")), link(2)) == ("broken", 0)
    assert join(None, link(5)) == ("gap", 4)


def test_calls_need_the_devices_key_and_allowance(fleet, ana):
    with pytest.raises(RefusedError, match="expected key"):
        send(ana, link(1), key=SigningKey.generate())
    with fleet.database.write() as tx:
        limits = RateLimits({}, fleet.now)
        limits.spend("calls", 49_999, "dev")
        update_device(tx, ana.id, spent=limits.stored())
    send(ana, link(1, at=START + DAY))
    with pytest.raises(RefusedError) as refused:
        send(ana, link(2))
    ana.heartbeat()
    fleet.now += refused.value.retry_after
    assert send(ana, link(2)) == 1
    assert fleet.rows(calls)[0].at == START


def test_old_calls_are_pruned_and_do_not_come_back(fleet, ana):
    send(ana, link(1))
    fleet.pass_time(91)
    send(ana, link(2, at=fleet.now))
    assert prune(fleet.database)["calls"] == 1
    assert send(ana, link(1), link(2, at=fleet.now)) == 0


def test_a_siem_gets_each_call_once(fleet, ana):
    with Receiver() as siem:
        with fleet.database.write() as tx:
            add_sink(tx, LEAD, "splunk", siem.url, token="t")
        for _ in range(2):
            send(ana, link(1), link(2, outcome="refused", violation="rate-limit", count=40))
        deliver_due(fleet.database)
    events = [line["event"] for request in siem.accepted for line in request.lines]
    found = [event for event in events if event["class_uid"] == 6003]
    assert [(event["status_id"], event["count"]) for event in found] == [(1, 1), (2, 40)]
    assert found[0]["api"]["operation"] == "read" and found[0]["time"] == CALL.at * 1000
    assert found[0]["unmapped"]["sha256"] == CALL.sha256


def test_the_policy_follows_decisions_and_names_nobody(fleet, ana):
    publisher = Publisher(fleet.database)

    def announced():
        return publisher.announced()

    assert announced() is None
    send(ana, link(1))
    first = announced()
    fleet.acknowledge(fleet.alert("new"))
    assert announced() == first is not None
    fleet.own("notes")
    fleet.approve("notes")
    client = api_client(fleet)
    assert client.put("/policy", json={"mode": "enforce"}).status_code == 400
    client.put("/policy", json={"mode": "enforce", "contact": "#security"})

    request = dsse.sign(POLICY_REQUEST_TYPE, b"{}", ana.key, keyid=ana.id).to_json()
    envelope = dsse.Envelope.from_json(publisher.hand_over(request))
    payload = dsse.verified_payload(envelope, fleet.collector_key, POLICY_TYPE)
    policy = parse(Policy, payload)
    (rule,) = policy.servers.values()
    assert policy.digest == announced() != first and policy.mode == "enforce"
    assert rule.owned and rule.digests and rule.tools["read"]
    assert b"notes" not in payload and LEAD.encode() not in payload
    assert client.get("/policy").json()["devices_holding"] == 1
    stranger = dsse.sign(POLICY_REQUEST_TYPE, b"{}", SigningKey.generate(), keyid=ana.id)
    with pytest.raises(RefusedError):
        publisher.hand_over(stranger.to_json())


@pytest.mark.parametrize("fleet", ["sqlite"], indirect=True)
def test_the_console_shows_calls_as_text_and_sets_the_policy(fleet, ana):
    send(ana, link(1, tool="<script>x</script>"), link(4, violation="ownerless"))
    admin = Visitor(fleet, "admin")
    page = admin.open("/calls")
    for words in ("<script>x</script>", "Would be refused: ownerless", "(2 lost)", "90 days"):
        assert words in page.text
    assert "<script>x" not in admin.open("/calls?damaged=1").text
    ticks = dict.fromkeys(VIOLATIONS, "yes")
    admin.send(admin.open("/calls/preview"), "/calls/policy", rate="60", contact="Ana", **ticks)
    page = admin.open("/calls")
    assert "The policy is enforced" in page.text and "At most 60 calls" in page.text


def test_a_refused_start_is_named_as_one(fleet, ana):
    send(ana, link(1, tool="", outcome="refused", violation="changed-code"))
    assert "(server start)" in collector_command("calls").stdout
    assert "(server start)" in Visitor(fleet, "admin").open("/calls").text


def test_a_policy_that_cannot_be_made_stops_no_report(fleet):
    with fleet.database.write() as tx:
        adopt_rules(tx, LEAD, b"review_days = 30")
        tx.execute(install_rules.update().values(file="not TOML"))
    assert Publisher(fleet.database).announced() is None


def test_long_calls_use_up_the_allowance_sooner(fleet, ana, monkeypatch):
    monkeypatch.setitem(RATES, "calls", Rate(burst=20, per_day=1))
    send(ana, *(link(n, server="x" * 4000) for n in range(1, 6)))
    with pytest.raises(RefusedError, match="too many calls"):
        send(ana, link(6))


def test_a_laptop_cannot_invent_users_without_end(fleet, ana, monkeypatch):
    monkeypatch.setattr("roster_collector.ingest.calls.MAX_USERS", 1)
    assert send(ana, link(1)) == send(ana, link(2)) == 1
    payload = serialize(CallBatch(user="invented", links=(link(3),)))
    body = dsse.sign(CALLS_TYPE, payload, ana.key, keyid=ana.id).to_json()
    with pytest.raises(RefusedError, match="users"):
        receive_calls(fleet.database, body)


@pytest.mark.parametrize(("outcome", "ran"), [("ok", [True, False]), ("refused", [False, False])])
def test_a_call_between_scans_shows_in_history_that_its_version_ran(fleet, ana, outcome, ran):
    fleet.now += 100
    ana.report(npm("notes", "2.0.0", pinned=True))
    send(ana, link(1, at=START + 50, outcome=outcome))
    spans = json.loads(collector_command("history", "notes", "--json").stdout)
    assert [span["seen_running"] for span in spans] == ran


@pytest.mark.parametrize(("outcome", "ran"), [("ok", True), ("refused", False)])
def test_a_call_that_arrives_before_the_report_of_its_code_shows_too(fleet, ana, outcome, ran):
    new = npm("notes", "2.0.0", pinned=True)
    send(ana, link(1, at=START, outcome=outcome, version="2.0.0", sha256=new.artifact.sha256))
    fleet.now += 100
    ana.report(new, npm("idle"))
    query = {"since": iso(fleet.now)}
    spans = api_client(fleet).get("/history", params=query).json()["items"]
    found = {(span["label"], span["version"]): span["seen_running"] for span in spans}
    assert (found["notes", "2.0.0"], found["idle", "1.0.0"]) == (ran, False)


def test_a_call_shows_that_a_clone_was_opened_unless_another_entry_explains_it(fleet):
    cloned = npm("notes", scope="project", project="/p", opened=False)
    ana, bo = fleet.enrol("ana"), fleet.enrol("bo")
    bo.report(cloned, npm("notes", pinned=True))
    send(bo, link(1))
    ana.report(cloned)
    assert "unpinned" not in fleet.kinds()
    send(ana, link(1))
    assert "unpinned" in fleet.kinds()
    ana.report(replace(cloned, name="renamed"))
    assert "unpinned" in fleet.kinds()
    assert collector_command("verify").returncode == 0


def test_one_users_calls_do_not_use_up_anothers_share(fleet, ana, monkeypatch):
    monkeypatch.setitem(RATES, "calls", Rate(burst=4, per_day=1))
    send(ana, *map(link, range(1, 6)))
    with pytest.raises(RefusedError, match="too many calls"):
        send(ana, link(6))
    assert fleet.alert("device-limit")["reason"] == "calls"
    payload = serialize(CallBatch(user="zoe", links=(link(7),)))
    body = dsse.sign(CALLS_TYPE, payload, ana.key, keyid=ana.id).to_json()
    assert receive_calls(fleet.database, body).new == 1
