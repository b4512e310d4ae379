"""Nothing is lost to a proxy or to a restore."""

import gzip
import json
from pathlib import Path

import httpx
import pytest

from roster_agent.delivery.enforcement import ship_enforcement
from roster_agent.delivery.shipper import MAX_FAILURES
from roster_agent.host.state.enforcement import EnforcementState
from roster_agent.host.state.readings import WAITING, Readings
from roster_collector.admin.operations.pruning import prune
from roster_inventory.codec import serialize
from roster_inventory.records.enforcement import Enforcement
from roster_inventory.records.report import REPORT_ROUTE
from tests.support.commands import collector_command
from tests.support.fleet import DAY, npm
from tests.support.readings import reading
from tests.support.relay import MANGLES, MISLABELS, PASS, payload_of

TOO_LARGE = 413, {}, b"<html>Request Entity Too Large</html>"
SWAPPED = npm("notes", build="swapped")
RUG_PULLS = "SELECT id FROM alerts WHERE kind = 'rug-pull' AND state = 'open'"


def refusing(unwanted):
    return lambda path, headers, body: TOO_LARGE if unwanted(payload_of(body)) else PASS


def faults():
    return json.loads(collector_command("verify", "--json", check=False).stdout)["faults"]


@pytest.mark.parametrize("name", [*MISLABELS, *MANGLES])
def test_a_swap_is_alerted_whatever_a_proxy_does_to_its_report(laptop, relay, name):
    laptop.reports("notes")
    laptop.finds(SWAPPED)
    relay.outage = (MISLABELS | MANGLES)[name]
    assert bool(laptop.ships().error) == (name in MANGLES)
    relay.outage = PASS
    laptop.reports("notes")
    assert (len(relay.query(RUG_PULLS)), laptop.status.dropped) == (1, 0)


@pytest.mark.parametrize("body", [b"", b'{"payload": "e3', gzip.compress(b"{}", mtime=0)[:-3]])
def test_a_released_agent_is_not_told_that_a_damaged_body_is_malformed(relay, body):
    headers = {"User-Agent": "mcp-roster/0.1.0"}
    answer = httpx.post(relay.url + REPORT_ROUTE, content=body, headers=headers, trust_env=False)
    assert (answer.status_code, answer.json()["error"]) == (400, "garbled")


def test_what_the_collector_itself_cannot_read_is_set_aside(laptop, relay):
    laptop.reports("a")
    laptop.finds(npm("b", enabled="perhaps"))
    laptop.reports("c")
    assert (relay.names(), laptop.status.refused) == ([["a"], ["c"]], 1)


def test_a_report_that_a_proxy_bars_holds_up_nothing_and_arrives_when_it_can(laptop, relay):
    laptop.reports("notes")
    laptop.finds(SWAPPED)
    laptop.finds("notes", "later")
    relay.outage = refusing(lambda payload: SWAPPED.artifact.sha256.encode() in payload)
    assert [laptop.ships().error for _ in range(MAX_FAILURES + 2)][-3:] == [None] * 3
    assert (relay.names()[-1], relay.query(RUG_PULLS)) == (["later", "notes"], [])
    backup, relay.outage = relay.backup(), PASS
    laptop.reports("notes", "later")
    assert len(relay.query(RUG_PULLS)) == 1
    relay.restore(backup)
    laptop.reports("notes", "later")
    assert (len(relay.query(RUG_PULLS)), relay.names()[-1], faults()) == (1, ["later", "notes"], [])


@pytest.mark.parametrize("then", [["notes"], ["notes", "more"]], ids=["heartbeat", "change"])
@pytest.mark.parametrize("enrolled", [True, False])
def test_all_that_was_acknowledged_survives_a_restore(laptop, relay, then, enrolled):
    if enrolled:
        laptop.reports("notes")
        laptop.logs(1, 2)
        laptop.reports("notes")
    backup = relay.backup()
    laptop.logs(1, 2, 3)
    Readings(laptop.state).add(SWAPPED.artifact, serialize(reading(SWAPPED)))
    for install in ("notes", SWAPPED, "notes"):
        laptop.reports(install)
        laptop.rotates()
    kept = ("id || public_key FROM devices", "chain || tool FROM calls", "sha256 FROM readings")
    before = [relay.query(f"SELECT {what}") for what in kept]
    relay.restore(backup)
    laptop.reports(*then)
    laptop.reports(*then)
    assert [relay.query(f"SELECT {what}") for what in kept] == before
    assert len(relay.query(RUG_PULLS)) == 1
    assert len(relay.query("SELECT id FROM reports")) == 2 + len(then)
    assert (relay.query("SELECT dropped FROM devices"), faults()) == ([0], [])


@pytest.mark.parametrize("answer", [b'{"status": "sign in"}', b'{"taken": "00000000"}'])
def test_what_a_laptop_enforces_is_told_despite_a_proxy_and_a_restore(laptop, relay, answer):
    def told():
        error = ship_enforcement(laptop.state, laptop.settings, 30)
        return error is None, relay.query("SELECT revision FROM enforcements")

    laptop.reports("notes")
    backup = relay.backup()
    EnforcementState(laptop.state).note_record(serialize(Enforcement(enforce=True, revision=7)))
    relay.outage = lambda *_: (200, {}, answer)
    assert told() == (False, [])
    relay.outage = PASS
    assert told() == (True, [7])
    laptop.reports("notes")
    relay.restore(backup)
    laptop.reports("notes")
    assert told() == (True, [7])


def test_a_lost_ledger_does_not_replay_the_past(laptop, relay):
    for name in "abc":
        laptop.reports(name)
    Path(laptop.state.file("ledger.json")).unlink()
    laptop.reports("c")
    assert relay.names()[3:] == [["c"]]


@pytest.mark.parametrize("pruned", [False, True])
@pytest.mark.parametrize("which", ["min(id)", "min(id) + 1"])
def test_a_deleted_report_is_missed_though_the_count_was_adjusted(laptop, relay, which, pruned):
    for name in "abcde":
        laptop.reports(name)
    if pruned:
        relay.query(f"UPDATE reports SET received_at = received_at - {91 * DAY} WHERE id < 3")
        assert prune(relay.database)["reports"] == 2
    assert faults() == []
    relay.query(f"DELETE FROM reports WHERE id = (SELECT {which} FROM reports)")
    relay.query("UPDATE devices SET reports_held = reports_held - 1")
    assert "predecessor is missing" in str(faults())


def test_a_batch_that_is_too_large_for_a_proxy_is_split(laptop, relay):
    laptop.reports("a")
    laptop.logs(*range(1, 21))
    laptop.logs(21)
    relay.outage = refusing(lambda payload: payload.count(b'"hash"') > 3)
    laptop.reports("a")
    stored = relay.query("SELECT tool || chain FROM calls ORDER BY id")
    assert stored == [f"t{number}intact" for number in range(1, 22)]


def test_one_barred_call_holds_up_no_other_and_is_not_lost(laptop, relay):
    laptop.reports("a")
    laptop.logs(1, 2, 3)
    relay.outage = refusing(lambda payload: b'"t2"' in payload)
    laptop.reports("a")
    relay.outage = PASS
    for number in (4, 5):
        laptop.logs(number)
        laptop.reports("a")
    stored = relay.query("SELECT tool || ' ' || chain FROM calls ORDER BY id")
    assert stored == ["t1 intact", "t3 gap", "t4 intact", "t2 intact", "t5 intact"]


def test_calls_keep_their_order_while_a_proxy_bars_them_all(laptop, relay):
    laptop.logs(1, 2, 3)
    relay.outage = refusing(lambda payload: b'"links"' in payload)
    laptop.reports("a")
    relay.outage = PASS
    laptop.reports("a")
    assert relay.query("SELECT chain FROM calls") == ["intact"] * 3


def test_barred_facts_wait_and_hold_up_no_others(laptop, relay):
    readings = Readings(laptop.state)
    for install, library in ((SWAPPED, {"library": None}), (npm("other"), {})):
        readings.add(install.artifact, serialize(reading(install, **library)))
    relay.outage = refusing(lambda payload: SWAPPED.artifact.sha256.encode() in payload)
    laptop.reports("other")
    assert relay.query("SELECT sha256 FROM readings") == [npm("other").artifact.sha256]
    relay.outage = PASS
    laptop.reports("other")
    assert (len(relay.query("SELECT id FROM readings")), readings.paths(WAITING)) == (2, [])
