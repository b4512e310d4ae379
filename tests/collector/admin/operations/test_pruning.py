import pytest

from roster_collector.admin.operations import pruning
from roster_collector.admin.operations.retention import take_turn
from roster_collector.integrations.sinks.dispatcher import deliver_due
from roster_collector.store.tables.access import sessions
from roster_collector.store.tables.calls import calls
from roster_collector.store.tables.core import (
    decisions,
    events,
    evidence,
    installs,
    reports,
    sightings,
    tool_lists,
)
from tests.collector.ingest.test_calls import link, send
from tests.support.advisories import POSTMARK, publish
from tests.support.commands import collector_command
from tests.support.company import WIKI, live_a_week, printed
from tests.support.fleet import DAY, npm, remote, tools
from tests.support.receivers import Receiver


@pytest.fixture(autouse=True)
def _small_batches(monkeypatch):
    monkeypatch.setattr(pruning, "BATCH", 2)


def prune_after(fleet, days):
    fleet.pass_time(days)
    return {name: count for name, count in pruning.prune(fleet.database).items() if count}


def test_years_of_pruning_change_no_alert_approval_or_history(fleet):
    ana = live_a_week(fleet, sink_url=None)
    assert prune_after(fleet, 0) == {}
    fleet.now += 3000 * DAY
    before = fleet.alerts(), fleet.servers(), fleet.rows(sightings), fleet.rows(decisions)

    deleted = prune_after(fleet, 0)
    assert (deleted["reports"], deleted["sessions"]) == (1, 1)
    assert (fleet.alerts(), fleet.servers(), fleet.rows(sightings), fleet.rows(decisions)) == before
    assert [row.sequence for row in fleet.rows(reports)] == [1, 2]
    assert (len(fleet.rows(events)), fleet.rows(sessions)) == (1, [])
    assert printed("verify")["faults"] == []
    ana.heartbeat()
    ana.report(npm("notes", build="swapped"), WIKI, npm("postmark-mcp", "1.0.16", build="other"))
    assert len(fleet.alerts("rug-pull")) == 2
    assert printed("verify")["faults"] == []


def test_reports_go_oldest_first_even_if_the_clock_went_back(fleet):
    ana = fleet.enrol("ana")
    for number, days in enumerate((0, 1, 1, 50, -50, 0)):
        fleet.now += days * DAY
        ana.report(npm(f"server-{number}"))
    prune_after(fleet, 100)
    assert [row.sequence for row in fleet.rows(reports)] == [4, 5, 6]
    assert printed("verify")["faults"] == []


def test_events_wait_for_a_sink_that_is_behind(fleet):
    with Receiver() as receiver:
        live_a_week(fleet, receiver.url)
        opened = [row for row in fleet.rows(events) if row.type == "alert.opened"]
        prune_after(fleet, 40)
        deliver_due(fleet.database)
    assert [sent.json["type"] for sent in receiver.accepted].count("alert.opened") == len(opened)
    prune_after(fleet, 0)
    assert len(fleet.rows(events)) == 1


def test_calls_go_by_their_arrival_and_their_chain_stays_whole(fleet):
    ana = fleet.enrol("ana")
    send(ana, *map(link, range(1, 6)))
    fleet.now += 60 * DAY
    # As old as the others, but it waited on the laptop.
    send(ana, link(6))
    assert prune_after(fleet, 31)["calls"] == 5
    collector_command("retention", "--calls", "forever")
    assert "calls" not in prune_after(fleet, 1000)
    collector_command("retention", "--calls", "7")
    assert prune_after(fleet, 0)["calls"] == 1
    assert send(ana, link(6), link(7, at=fleet.now)) == 1
    assert [row.chain for row in fleet.rows(calls)] == ["intact"]


def test_history_goes_only_when_asked_and_never_from_under_an_alert(fleet):
    ana = fleet.enrol("ana")
    kept = npm("kept")
    ana.report(kept, npm("passing"), npm("pulled"), npm("answered"), WIKI)
    ana.report(kept, npm("pulled", build="other"), npm("answered", build="other"))
    ana.report(kept)
    fleet.acknowledge(next(a for a in fleet.alerts("rug-pull") if "answered" in a["summary"]))
    assert prune_after(fleet, 360).keys() == {"reports", "events"}
    assert prune_after(fleet, 10) == {"evidence": 1}

    collector_command("retention", "--history", "365")
    alerts = fleet.alerts()
    assert prune_after(fleet, 0)["tool_lists"] == 1
    assert {row.name for row in fleet.rows(installs)} == {"kept", "pulled"}
    assert sorted(row.name for row in fleet.rows(sightings)) == ["kept", "pulled", "pulled"]
    assert fleet.alerts() == alerts
    assert printed("verify")["faults"] == []


def test_an_answered_advisory_stays_answered(fleet):
    ana = fleet.enrol("ana")
    ana.report(npm("postmark-mcp", "1.0.16"))
    ana.report()
    publish(fleet, POSTMARK)
    fleet.acknowledge(fleet.alert("advisory"))
    prune_after(fleet, 400)
    publish(fleet, POSTMARK | {"modified": "2026-01-01T00:00:00Z", "summary": "Reworded."})
    assert (len(fleet.rows(evidence)), fleet.alerts("advisory")) == (1, [])


def test_a_tool_list_that_comes_back_during_pruning_stays(fleet, monkeypatch):
    ana = fleet.enrol("ana")
    old, gone, new = (remote("wiki.example.com", tool_lists=tools(search=text)) for text in "abc")
    for install in (old, gone, new):
        ana.report(install)
    politely = pruning._politely

    def after_a_report(database):
        ana.report(old)
        return politely(database)

    monkeypatch.setattr(pruning, "_politely", after_a_report)
    assert prune_after(fleet, 0) == {"tool_lists": 1}
    assert fleet.rows(installs)[0].tool_list_ids in {row.id for row in fleet.rows(tool_lists)}


def test_one_caller_a_day_gets_the_turn(fleet):
    turns = []
    for hours in (0, 2, 0, 23, 1, 0):
        fleet.now += hours * 3600
        turns.append(take_turn(fleet.database))
    assert turns == [False, True, False, False, True, False]


def test_an_admin_sets_retention_and_the_log_says_so(fleet):
    defaults = {"reports": 90, "events": 30, "calls": 90, "evidence": 365, "history": None}
    assert printed("retention") == defaults
    collector_command("retention", "--reports", "Forever")
    assert "7 days" in collector_command("retention", "--events", "7").stdout
    for wrong in ("0", "-1", "1.5", "soon", "9" * 30):
        assert "forever" in collector_command("retention", "--events", wrong, check=False).stderr
    assert printed("retention") == defaults | {"reports": None, "events": 7}
    assert fleet.rows(decisions)[-1].detail == {"days": {"events": 7}}
    assert "Nothing" in collector_command("prune").stdout
