"""Decisions leave their evidence in place, and every list shows what they did."""

import json

import pytest

from roster_cli.errors import CommandError
from roster_collector.admin.governance.exports import export_list
from roster_collector.admin.governance.listing import lights
from roster_collector.admin.governance.survey import survey_due
from roster_collector.admin.review import devices
from roster_collector.admin.review.subjects import find_device
from roster_collector.fleet.alerts.reconciler import MAX_STICKY_ROWS
from roster_collector.store.tables.core import evidence
from tests.support.api import api_client
from tests.support.commands import collector_command
from tests.support.console import Visitor
from tests.support.fleet import LEAD, npm, script, tools

READS = tools(get_page="Gets a page.")
GOOD, BAD = (npm("notes", pinned=True, build=build, tool_lists=READS) for build in ("", "x"))
LOADING = npm("notes", pinned=True, env={"NODE_OPTIONS": "--require x.js"})


@pytest.fixture
def ana(fleet):
    laptop = fleet.enrol("ana", email="ana@example.com")
    laptop.report(GOOD)
    fleet.own("notes", "ana@example.com")
    fleet.approve("notes")
    return laptop


def tab(fleet, name):
    """Whether the tab lists the server, and the tabs' own words."""
    page = Visitor(fleet, "admin").open(f"/servers?status={name}")
    return f"/servers/{fleet.servers()[0]['id']}" in page.links, page.text


def light(fleet):
    survey_due(fleet.database, eager=True)
    with fleet.database.read() as tx:
        (rule,) = lights(tx).values()
    return rule["light"], {version: one[0] for version, one in rule["lights"].items()}


def test_a_blocked_digests_alerts_outlast_its_bytes_and_an_approval(fleet, ana):
    bo = fleet.enrol("bo")
    bo.report(GOOD)
    bo.report(BAD)
    fleet.block("notes", digest=BAD.artifact.sha256)
    bo.report(GOOD)
    (doubt,) = fleet.approve("notes").left_open
    assert doubt.blocked
    assert fleet.kinds() == {"rug-pull", "fleet-outlier"}
    with pytest.raises(CommandError, match="lift the block"):
        fleet.approve("notes", named=[doubt.digest])


def test_so_does_the_medium_alert_of_a_blocked_version(fleet, ana):
    bo = fleet.enrol("bo")
    bo.report(npm("notes", "1.1.0"))
    fleet.block("notes", version="1.1.0")
    bo.report()
    fleet.approve("notes")
    assert fleet.alert("rug-pull")["devices"] == [bo.id]


@pytest.mark.parametrize("end", ["revert", "edit", "remove", "retire"])
def test_a_high_edit_keeps_its_evidence_and_shows_in_history(fleet, ana, end):
    ana.report(LOADING)
    if end == "retire":
        with fleet.database.write() as tx:
            devices.retire(tx, LEAD, find_device(tx, "ana"))
    else:
        ana.report(*{"revert": [GOOD], "edit": [npm("notes", env={"A": "b"})], "remove": []}[end])
    alert, lead = fleet.alert("config-drift"), Visitor(fleet, "admin")
    assert alert["severity"] == "high"
    for path in (f"/alerts/{alert['id']}", "/history?server=notes"):
        text = lead.open(path).text
        assert "ana@example.com" in text
        assert "--require x.js" in text
    spans = json.loads(collector_command("history", "notes", "--json").stdout)
    (edited,) = [span for span in spans if span["edit"]]
    assert edited["ended_at"]
    assert "NODE_OPTIONS" in collector_command("history", "notes").stdout
    fleet.acknowledge(alert)
    assert "config-drift" not in fleet.kinds()


def test_a_flood_of_changes_pushes_out_no_high_evidence(fleet, ana):
    builds = [npm("notes", pinned=True, build=n) for n in range(MAX_STICKY_ROWS + 3)]
    for install in builds:
        ana.report(install)
    kept = {row.digest for row in fleet.rows(evidence)}
    assert kept >= {install.artifact.sha256 for install in builds}


@pytest.mark.parametrize(
    ("kind", "bad", "between"),
    [
        ("rug-pull", BAD, [GOOD]),
        ("rug-pull", BAD, []),
        ("rug-pull", BAD, [npm("notes", None, pinned="1.0.0")]),
        ("rug-pull", npm("notes", pinned=True, tool_lists=tools(delete_page="Deletes.")), [GOOD]),
        ("fleet-outlier", BAD, [GOOD]),
        ("config-drift", LOADING, [GOOD]),
    ],
)
def test_a_snooze_wakes_when_its_cause_comes_back(fleet, ana, kind, bad, between):
    fleet.enrol("bo").report(GOOD)
    ana.report(bad)
    fleet.snooze(fleet.alert(kind), 7)
    ana.report(bad, npm("wiki"))
    ana.report(*between)
    assert kind not in fleet.kinds()
    ana.report(bad)
    assert fleet.alert(kind)["severity"] == "high"


@pytest.mark.parametrize("enabled", [True, False])
def test_a_new_pin_is_to_review(fleet, ana, enabled):
    assert not tab(fleet, "review")[0]
    fleet.enrol("bo").report(npm("notes", "2.0.0", pinned=True, enabled=enabled))
    listed, text = tab(fleet, "review")
    assert listed
    assert "To review 1" in text
    assert "To review1" in Visitor(fleet, "admin").open("/").text
    assert len(api_client(fleet).get("/servers?to_review=true").json()["items"]) == 1


@pytest.mark.parametrize("part", [{}, {"version": "1.0.0"}, {"digest": BAD.artifact.sha256}])
def test_any_block_is_on_the_blocked_tab(fleet, ana, part):
    assert not tab(fleet, "blocked")[0]
    fleet.block("notes", **part)
    listed, text = tab(fleet, "blocked")
    assert listed
    assert "Blocked 1" in text
    assert len(api_client(fleet).get("/servers?has_block=true").json()["items"]) == 1


@pytest.mark.parametrize(
    "part",
    [
        {"version": "latest"},
        {"version": "next"},
        {"version": "2.0.0", "digest": GOOD.artifact.sha256},
    ],
)
def test_a_block_that_can_never_match_is_refused(fleet, ana, part):
    answer = api_client(fleet).post("/servers/notes/block", json={"reason": "Bad.", **part})
    assert (answer.is_client_error, "matches no install" in answer.text) == (True, True)
    assert fleet.servers()[0]["blocks"] == []


@pytest.mark.parametrize(("version", "matches"), [("1.0.0", True), ("9.0.0", False)])
def test_a_block_says_when_it_matches_nothing_yet(fleet, ana, version, matches):
    said = collector_command("block", "notes", "--version", version, "--reason", "Bad.").stdout
    page = Visitor(fleet, "admin").send("/servers/notes", "/block", reason="Bad.", version=version)
    assert ["matches no install" not in text for text in (said, page.text)] == [matches] * 2
    assert fleet.servers()[0]["blocks"][0]["matches"] is matches


@pytest.mark.parametrize("path", ["/servers", "/"])
def test_a_baseline_accepts_what_was_counted(fleet, path):
    ana, lead = fleet.enrol("ana"), Visitor(fleet, "admin")
    counted = [npm(f"tool{n}") for n in range(12)]
    ana.report(*counted)
    page = lead.open(path)
    ana.report(*counted, npm("late"))
    assert "Accepted 12 servers" in lead.send(page, "/baseline", reason="Day one.").text
    assert fleet.alert("new")["summary"] == "late has not been reviewed."


def test_my_servers_warns_of_a_change_and_of_high_evidence(fleet, ana):
    owner = Visitor(fleet, "owner", "ana@example.com")
    assert "Warning" not in owner.open("/mine").text
    ana.report(BAD)
    text = owner.open("/mine").text
    assert ("nobody approved" in text, "Approved" in text) == (True, False)
    ana.report(GOOD)
    assert "A high alert is open (rug-pull)" in owner.open("/mine").text


@pytest.mark.parametrize("part", [{"version": "1.0.0"}, {"digest": GOOD.artifact.sha256}])
def test_blocking_the_only_approved_version_turns_the_light_red(fleet, ana, part):
    assert light(fleet) == ("green", {"1.0.0": "green"})
    fleet.block("notes", **part)
    assert light(fleet) == ("red", {})


def test_so_does_blocking_the_only_approved_build_of_a_local_server(fleet):
    local = script("~/tides.js")
    fleet.enrol("ana").report(local)
    fleet.approve(local.server)
    fleet.block(local.server, digest=local.artifact.sha256)
    with fleet.database.read() as tx:
        (rule,) = lights(tx).values()
    assert "every approved version is blocked" in rule["reasons"]


def test_a_change_at_another_version_leaves_the_approved_ones_light(fleet, ana):
    fleet.enrol("bo").report(npm("notes", "1.1.0", tool_lists=tools(delete_page="Deletes.")))
    assert light(fleet) == ("red", {"1.0.0": "green"})
    with fleet.database.read() as tx:
        assert "notes@1.0.0" in export_list(tx, "claude-code").text
        assert "notes" not in export_list(tx, "codex").text


def test_acknowledged_bytes_keep_their_version_red_while_they_run(fleet, ana):
    ana.report(BAD)
    fleet.acknowledge(fleet.alert("rug-pull"))
    assert light(fleet) == ("red", {"1.0.0": "red"})
    ana.report(GOOD)
    assert light(fleet) == ("green", {"1.0.0": "green"})
