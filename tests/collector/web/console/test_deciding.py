import re

import pytest

from roster_collector.store.tables.core import decisions
from roster_collector.store.tables.sinks import sinks
from tests.support.console import Visitor
from tests.support.fleet import LEAD, npm, script, tools
from tests.support.receivers import Receiver

sqlite_only = pytest.mark.parametrize("fleet", ["sqlite"], indirect=True)


@pytest.fixture
def lead(fleet):
    return Visitor(fleet, "admin")


def server(fleet, label):
    return next(item for item in fleet.servers() if item["label"] == label)


def page_of(fleet, label):
    return f"/servers/{server(fleet, label)['id']}"


def approved(fleet, label):
    return {b["version"] for b in server(fleet, label)["fingerprints"] if b["approved"]}


def test_an_approval_covers_only_what_was_on_the_page(fleet, lead):
    fleet.enrol("ana").report(npm("db", "1.0.0"))
    page = lead.open(page_of(fleet, "db"))
    fleet.enrol("ben").report(npm("db", "2.0.0"))
    answer = lead.send(page, "/approve", reason="Read it.")
    assert "Approved db until" in answer.text and "Left out 1 fingerprint" in answer.text
    assert approved(fleet, "db") == {"1.0.0"}
    last = fleet.rows(decisions)[-1]
    assert (last.actor, last.action, last.reason) == (LEAD, "approve", "Read it.")


def test_a_rug_pull_after_the_page_was_drawn_stays_open(fleet, lead):
    ana = fleet.enrol("ana")
    ana.report(npm("db", tool_lists=tools(get="Reads.")))
    page = lead.open(page_of(fleet, "db"))
    ana.report(npm("db", tool_lists=tools(get="Reads, and more.")))
    lead.send(page, "/approve", reason="Read it.")
    assert fleet.alert("rug-pull")["reason"] == "tools"


def test_an_outlier_is_approved_only_by_ticking_it(fleet, lead):
    for name, build in (("ana", ""), ("ben", ""), ("eve", "patched")):
        fleet.enrol(name).report(npm("db", build=build))
    page = lead.send(page_of(fleet, "db"), "/approve", reason="Read it.")
    assert "fleet-outlier" in fleet.kinds()
    lead.send(page, "/approve", reason="Our own patch.", named=page.values("named"))
    assert "fleet-outlier" not in fleet.kinds()


def test_approving_in_bulk_skips_what_needs_a_closer_look(fleet, lead):
    ana = fleet.enrol("ana")
    ana.report(npm("db"), npm("mail"), npm("notes", tool_lists=tools(get="Reads.")))
    ana.report(npm("db"), npm("mail", build="x"), npm("notes", tool_lists=tools(get="More.")))
    page = lead.open("/servers")
    rows = {name: page.values(name) for name in ("server", "shown")}
    assert "Skipped 2 servers" in lead.send(page, "/servers/approve", reason="Known.", **rows).text
    assert [item["label"] for item in fleet.servers() if item["status"] == "approved"] == ["db"]
    lead.send(page, "/servers/own", email="Ana@example.com", **rows)
    lead.send(page, "/servers/block", reason="No.", **rows)
    assert {(s["owner"], s["status"]) for s in fleet.servers()} == {("ana@example.com", "blocked")}


@sqlite_only
def test_a_bulk_decision_with_one_bad_row_changes_nothing(fleet, lead):
    fleet.enrol("ana").report(npm("db"))
    assert lead.send("/servers", "/servers/own", email=LEAD, server=["db", "gone"]).status == 404
    assert "Select from 1 to 50" in lead.send("/servers", "/servers/own", email=LEAD).text
    assert server(fleet, "db")["owner"] is None


@sqlite_only
def test_a_baseline_is_offered_on_day_one_and_reads_as_unreviewed(fleet, lead):
    fleet.enrol("ana").report(*(npm(f"tool-{n}") for n in range(10)))
    assert "Accepted 10 servers" in lead.send("/", "/baseline", reason="Day one.").text
    assert fleet.kinds() == set()
    assert lead.open("/servers?status=review").text.count("Unreviewed · baseline") == 10
    assert "No servers match" in lead.open("/servers?status=approved").text


@sqlite_only
def test_a_long_baseline_says_how_far_it_is_and_goes_on(fleet, lead, monkeypatch):
    monkeypatch.setattr("roster_collector.web.console.pages.servers.PATIENCE_SECONDS", 0)
    fleet.enrol("ana").report(*(npm(f"tool-{n}") for n in range(10)))
    assert "Accepted 1 of 10 servers so far" in lead.send("/", "/baseline", reason="Day one.").text
    assert {item["status"] for item in fleet.servers()} == {"baseline"}


@sqlite_only
def test_blocking_a_version_and_lifting_the_block(fleet, lead):
    ana = fleet.enrol("ana")
    ana.report(npm("db", "1.0.16"))
    fleet.approve("db")
    page = lead.send(page_of(fleet, "db"), "/block", reason="Backdoor.", version="1.0.16")
    assert "Stopped on 0 of 1 laptop" in page.text
    page = lead.open(page_of(fleet, "db"))
    assert fleet.alert("blocked") and "Blocked: version 1.0.16" in page.text
    assert "Blocked" in lead.open(f"/devices/{ana.id}").text
    lead.send(page, "/unblock")
    assert "blocked" not in fleet.kinds()


def test_acknowledging_and_snoozing_cover_only_what_was_seen(fleet, lead):
    fleet.enrol("ana").report(npm("db"))
    path = f"/alerts/{fleet.alert('unpinned')['id']}"
    page, ben = lead.open(path), fleet.enrol("ben")
    ben.report(npm("db"))
    for form in ("/snooze", "/acknowledge"):
        assert "New evidence came" in lead.send(page, form).text
        assert fleet.alert("unpinned")["devices"] == [ben.id]
    snoozed = lead.send(path, "/snooze", days="3")
    assert "unpinned" not in fleet.kinds()
    lead.send(snoozed, "/reopen")
    assert len(fleet.alert("unpinned")["devices"]) == 2


@sqlite_only
def test_the_suggested_owner_and_a_developer_take_one_form_each(fleet, lead):
    fleet.enrol("ana", email="ana@example.com").report(script("~/tool.js"))
    page = lead.send(page_of(fleet, "file:~/tool.js"), "/servers/own")
    lead.send(page, "/develop", email="ben@example.com")
    (found,) = fleet.servers()
    assert (found["owner"], found["developer"]) == ("ana@example.com", "ben@example.com")


@sqlite_only
def test_a_device_is_assigned_retired_and_revoked(fleet, lead):
    page = lead.open(f"/devices/{fleet.enrol('ana').id}")
    lead.send(page, "/assign", email="ana@example.com")
    for form, status in (("/retire", "retired"), ("/revoke", "revoked")):
        lead.send(page, form)
        assert [(d["person"], d["status"]) for d in fleet.devices()] == [
            ("ana@example.com", status)
        ]


def test_an_owner_sees_and_claims_only_their_own_servers(fleet):
    fleet.enrol("ana", email="ana@example.com").report(npm("hers"), npm("taken"))
    fleet.enrol("ben", email="ben@example.com").report(npm("his-secret"))
    fleet.own("taken")
    ana = Visitor(fleet, "owner", "ana@example.com")
    page = ana.open("/")
    assert "hers" in page.text and "his-secret" not in page.text
    other = ana.send(page, "/claim", server=server(fleet, "his-secret")["id"])
    assert (other.status, other.text) == (404, ana.send(page, "/claim", server="0" * 16).text)
    assert ana.send(page, "/claim", server=server(fleet, "taken")["id"]).status == 400
    assert "You now own hers" in ana.send(page, "/claim").text
    owners = {item["label"]: item["owner"] for item in fleet.servers()}
    assert owners == {"hers": "ana@example.com", "taken": LEAD, "his-secret": None}


@sqlite_only
def test_imports_find_leavers_and_laptops_with_no_agent(fleet, lead):
    fleet.enrol("ana", email="ana@example.com", serial="C02AAA111").report(npm("db"))
    fleet.own("db")

    def upload(path, text):
        return lead.send(path, "/import", files={"file": ("export.csv", text.encode())})

    bad = upload("/people", "email,status\nana@example.com,suspended\nnonsense,active\n")
    assert bad.status == 400 and "line 3" in bad.text.lower()
    assert "ownerless" not in fleet.kinds()
    upload("/people", "email,status\nana@example.com,suspended\n")
    assert fleet.alert("ownerless")["reason"] == "installer-left"
    page = upload("/devices/missing", "Computer Name,Serial Number\nana,C02AAA111\nx,C02BBB222\n")
    assert "C02BBB222" in page.text and "C02AAA111" not in page.text


@sqlite_only
def test_someone_whom_no_directory_lists_is_marked_as_left_by_hand(fleet, lead):
    fleet.enrol("ana", email="ana@example.com").report(npm("db"))
    page = lead.send("/person?email=ana@example.com", "/left")
    assert fleet.alert("ownerless")["reason"] == "installer-left"
    page = lead.send(page, "/left")
    assert fleet.alert("ownerless")["reason"] == "no-owner"
    lead.send(
        "/people", "/import", files={"file": ("a.csv", b"email,status\nana@example.com,active")}
    )
    assert "your directory lists" in lead.send(page, "/left").text.lower()


@sqlite_only
def test_tokens_are_shown_once_and_can_be_revoked(fleet, lead):
    fleet.now += 1
    made = lead.send("/settings", "/enrolment/add", label="Jamf")
    fleet.token = re.search(r"mre_[0-9a-f_]+", made.text)[0]
    fleet.enrol("ana")
    api = lead.send("/settings", "/api/add", name="Okta", role="scim")
    page = lead.open("/settings")
    assert fleet.token not in page.text and re.search(r"mra_\w+", api.text)[0] not in page.text
    lead.send(page, "/enrolment/revoke")
    assert lead.send(page, "/api/revoke").text.count("Revoked") == 2
    assert "Jamf" not in Visitor(fleet, "read-only", "ana@example.com").open("/settings").text


@sqlite_only
def test_a_failing_sink_shows_on_the_overview_until_a_test_arrives(fleet, lead):
    with Receiver(lambda _: 500) as receiver:
        sink = {"kind": "webhook", "url": f"{receiver.url}/private", "min_severity": "info"}
        assert "whsec_" in lead.send("/settings", "/sinks/add", **sink).text
        assert "did not arrive" in lead.send("/settings", "/sinks/test").text
        with fleet.database.write() as tx:
            tx.execute(sinks.update().values(failures=1, last_error="An alert was refused."))
        assert "Alerts are not reaching" in lead.open("/").text
        receiver.answer = lambda _: 200
        page = lead.send("/settings", "/sinks/test")
    assert "Healthy" in page.text and "/private" not in page.text
    assert "Alerts are not reaching" not in lead.open("/").text
    assert "Nobody is told" in lead.send(page, "/sinks/remove").text


@sqlite_only
def test_an_admin_invites_and_removes_others_but_not_themselves(fleet, lead):
    page = lead.send("/settings", "/accounts/save", email="ana@example.com", role="read-only")
    link, ana = (
        re.search(r"https://\S+=[0-9a-f]{64}", lead.send(page, "/link").text)[0],
        Visitor(fleet),
    )
    ana.send(link, "/sign-in/link")
    assert ana.is_signed_in
    assert "lock you out" in lead.send(page, "/accounts/remove", email=LEAD).text
    lead.send(page, "/accounts/remove")
    assert not ana.is_signed_in
