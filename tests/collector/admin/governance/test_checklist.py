import itertools
import json
import time
from dataclasses import replace
from types import SimpleNamespace

import pytest

from roster_audit.grants import scope_level, unneeded
from roster_audit.report import ToolRow
from roster_collector.admin.review import devices
from roster_collector.admin.review.leavers import set_left
from roster_collector.admin.review.subjects import find_device
from roster_collector.fleet.jobs.grants import update_checklist
from roster_collector.store import database
from roster_collector.store.tables.grants import revocations
from roster_inventory.records.grants import Grant
from roster_inventory.records.install import Gap
from tests.support.commands import collector_command as command
from tests.support.fleet import LEAD, launch, npm, remote, tools

DOCS = remote("docs.example.com", tool_lists=tools(get_page="Returns one page."))
GRANT = Grant(
    user="dev",
    client="codex",
    store="/home/dev/.codex/.credentials.json",
    name="docs",
    server=DOCS.server,
    scopes=("pages:read", "pages:write"),
    refreshable=True,
)
BILLING = npm("billing", launch=launch(command="npx", credentials=("STRIPE_KEY",)))


@pytest.fixture
def ana(fleet):
    fleet.now = int(time.time())
    laptop = fleet.enrol("ana", email="ana@example.com")
    laptop.report(DOCS, BILLING, grants=(GRANT,))
    return laptop


def listed(*arguments):
    return json.loads(command("grants", *arguments, "--json").stdout)


def leave(fleet, left=True):
    with fleet.database.write() as tx:
        set_left(tx, LEAD, "ana@example.com", left=left)


def test_a_grant_shows_its_spare_scopes_and_its_worst_case(ana):
    (grant,) = listed("list")
    assert (grant["person"], grant["unneeded_scopes"]) == ("ana@example.com", ["pages:write"])
    assert "until it is revoked" in command("grants", "list").stdout
    assert listed("checklist") == []


def test_a_leavers_checklist_outlives_their_laptop_until_each_item_is_attested(fleet, ana):
    ana.report()
    with fleet.database.write() as tx:
        devices.retire(tx, LEAD, find_device(tx, "ana"))
    leave(fleet)
    grant, key = listed("checklist")
    assert DOCS.server in grant["summary"] and "STRIPE_KEY for billing" in key["summary"]
    ana.report()
    fleet.wait(0)
    assert len(fleet.alerts("ownerless-grant")) == 2
    command("grants", "attest", key["id"], "--reason", "Rolled it.")
    assert command("grants", "attest", key["id"], "--reason", "x", check=False).returncode == 2
    assert listed("checklist") == [grant]
    command("grants", "attest", grant["id"], "--reason", "Revoked it.")
    ana.report(DOCS, BILLING, grants=(GRANT,))
    fleet.wait(0)
    assert "ownerless-grant" not in fleet.kinds()
    assert [item["note"] for item in listed("checklist", "--all")] == ["Revoked it.", "Rolled it."]


def test_someone_who_returns_has_no_checklist_until_they_leave_again(fleet, ana):
    for left, items in ((True, 2), (False, 0), (True, 2)):
        leave(fleet, left)
        assert len(listed("checklist")) == len(fleet.alerts("ownerless-grant")) == items


def test_a_grant_outlives_its_server(fleet, ana):
    def flagged(*installs, **fields):
        ana.report(*installs, **fields)
        fleet.wait(0)
        return [alert["reason"] for alert in fleet.alerts("ownerless-grant")]

    assert flagged(grants=(GRANT,), problems=(Gap(path=DOCS.config_path, reason="cut"),)) == []
    assert flagged(grants=(GRANT,)) == ["server-gone"]
    assert flagged(gaps=(Gap(path=GRANT.store, reason="cut"),)) == ["server-gone"]
    assert flagged(DOCS, grants=(GRANT,)) == []


@pytest.mark.parametrize(
    ("scopes", "days", "refreshable", "level"),
    [
        (("*",), None, False, 0),
        (("pages:read",), 91, False, 0),
        (("repo",), 1, False, 1),
        ((), 1, False, 1),
        (("pages:read",), 30, False, 2),
        (("pages:read",), 1, True, 2),
        (("pages:read",), 1, False, 3),
    ],
)
def test_scope_levels(scopes, days, refreshable, level):
    grant = replace(GRANT, scopes=scopes, lifetime_days=days, refreshable=refreshable)
    assert scope_level(grant) == level


def test_a_scope_is_spare_only_on_evidence():
    rows = [
        ToolRow(name="create_issue", effects=("create",), takes_any=()),
        ToolRow(name="list_pages", effects=("read",), takes_any=()),
    ]
    scopes = ["openid", "issues:write", "pages:read", "pages:write", "billing:read"]
    assert unneeded(scopes, rows) == ["pages:write", "billing:read"]
    assert unneeded(["workspace:read", "workspace:write"], rows) == []
    assert unneeded(scopes, []) == []


def test_losing_the_file_or_the_laptop_revokes_nothing(fleet, ana):
    ana.report(grants=(GRANT,))
    (item,) = listed("checklist")
    ana.report()
    assert listed("checklist") == [item]
    with fleet.database.write() as tx:
        devices.retire(tx, LEAD, find_device(tx, "ana"))
    assert listed("checklist") == [item]
    leave(fleet)
    assert [item["reason"] for item in listed("checklist")] == ["leaver", "leaver"]


def test_an_attestation_does_not_cover_a_later_grant(fleet, ana):
    def attest_all(count):
        ids = [item["id"] for item in listed("checklist")]
        assert len(ids) == count
        command("grants", "attest", *ids, "--reason", "Revoked.")
        assert listed("checklist") == []

    for _ in range(2):
        ana.report(grants=(GRANT,))
        attest_all(1)
        ana.report(DOCS, grants=(GRANT,))
        fleet.wait(0)
    for _ in range(2):
        leave(fleet)
        attest_all(2)
        leave(fleet, False)
        fleet.wait(0)
    assert len(listed("checklist", "--all")) == 6


def test_a_long_lived_token_does_not_look_short_lived_near_its_end(ana):
    for days in (365, 1):
        grant = replace(GRANT, refreshable=False, expires_at=2**31, lifetime_days=days)
        ana.report(DOCS, grants=(grant,))
    assert "up to 365 days" in listed("list")[0]["worst_case"]


def test_a_laptops_second_leaver_gets_items_of_their_own(fleet, ana):
    leave(fleet)
    first = listed("checklist")
    with fleet.database.write() as tx:
        devices.assign(tx, LEAD, find_device(tx, "ana"), "bo@example.com")
    ana.report(npm("mail", launch=launch(command="npx", credentials=("MAIL_KEY",))))
    with fleet.database.write() as tx:
        set_left(tx, LEAD, "bo@example.com", left=True)
    items = listed("checklist")
    assert items[: len(first)] == first
    assert any(
        item["person"] == "bo@example.com" and "MAIL_KEY" in item["summary"] for item in items
    )


def test_a_retired_laptops_grant_is_no_longer_on_a_laptop(fleet, ana):
    with fleet.database.write() as tx:
        devices.retire(tx, LEAD, find_device(tx, "ana"))
    assert listed("list") == []


def test_reports_and_another_replica_get_in_between_leavers(fleet, ana, monkeypatch):
    fleet.enrol("ana's other", email="ana@example.com").report(BILLING)
    leave(fleet)
    bo, between = fleet.enrol("bo"), []

    def rest(seconds):
        if seconds:
            between.append({row.device_id for row in fleet.rows(revocations)})
            bo.report(DOCS)
            update_checklist(fleet.database)

    # Each step takes a whole turn.
    clock = itertools.count(step=database.TURN_SECONDS * 0.6)
    monkeypatch.setattr(database, "time", SimpleNamespace(monotonic=clock.__next__, sleep=rest))
    update_checklist(fleet.database)
    assert list(map(len, between)) == [1]
    assert len(fleet.rows(revocations)) == 3
