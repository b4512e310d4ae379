"""`new`, `unpinned` and `ownerless`, and the decisions that end them."""

from dataclasses import replace

import pytest
import sqlalchemy as sa

from roster_cli.errors import CommandError
from roster_collector.admin.review import devices, servers
from roster_collector.admin.review.approvals import newest_evidence
from roster_collector.admin.review.baselines import accept_baseline
from roster_collector.admin.review.leavers import set_left
from roster_collector.admin.review.subjects import find_device
from roster_collector.store.tables.core import decisions, events
from roster_inventory.records.install import Finding, Gap
from tests.support.fleet import LEAD, npm, remote


def test_a_first_report_flags_new_unpinned_and_ownerless(fleet):
    fleet.enrol("ana").report(npm("notes"))
    assert fleet.kinds() == {"new", "unpinned", "ownerless"}


def test_each_flag_ends_by_its_own_fix(fleet):
    ana = fleet.enrol("ana")
    ana.report(npm("notes"))
    fleet.own("notes")
    assert fleet.kinds() == {"new", "unpinned"}
    fleet.approve("notes")
    assert fleet.kinds() == {"unpinned"}
    ana.report(npm("notes", pinned=True))
    assert fleet.kinds() == set()
    ana.report(npm("notes"))
    assert fleet.kinds() == {"config-drift", "unpinned"}
    ana.report(npm("notes", pinned=True))
    assert fleet.kinds() == set()


def test_a_rollout_is_one_alert_and_one_event(fleet):
    laptops = [fleet.enrol(f"laptop-{n}") for n in range(5)]
    for laptop in laptops:
        laptop.report(npm("notes"))
    assert fleet.alert("new")["devices"] == sorted(laptop.id for laptop in laptops)
    told = [row.data["kind"] for row in fleet.rows(events) if row.type.startswith("alert.")]
    assert sorted(told) == ["new", "ownerless", "unpinned"]


def test_unpinned_stays_until_every_enabled_install_is_pinned_or_gone(fleet):
    ana, bo, cy = (fleet.enrol(name) for name in ("ana", "bo", "cy"))
    for laptop in (ana, bo, cy):
        laptop.report(npm("notes"))
    ana.report(npm("notes", pinned=True))
    bo.report(npm("notes", enabled=False))
    assert fleet.alert("unpinned")["devices"] == [cy.id]
    cy.report()
    assert "unpinned" not in fleet.kinds()


def test_a_removed_server_closes_its_alerts_and_stays_listed(fleet):
    ana = fleet.enrol("ana")
    ana.report(npm("notes"))
    ana.report()
    (server,) = fleet.servers()
    assert fleet.alerts() == []
    assert (server["names"], server["devices"], server["in_fleet"]) == (["notes"], [], False)


@pytest.mark.parametrize(
    "blind",
    [
        {"problems": (Gap(path="/home/dev/.cursor/mcp.json", reason="not JSON"),)},
        {"gaps": (Gap(path="/home/dev/", reason="the scan timed out"),)},
    ],
)
def test_a_gap_closes_nothing(fleet, blind):
    ana = fleet.enrol("ana")
    ana.report(npm("notes"))
    ana.report(**blind)
    assert fleet.kinds() == {"new", "unpinned", "ownerless", "coverage-gap"}
    ana.report()
    assert fleet.kinds() == set()


def test_a_gap_hides_only_what_lies_below_it(fleet):
    ana = fleet.enrol("ana")
    ana.report(npm("notes"))
    ana.report(gaps=(Gap(path="/home/de", reason="denied"),))
    assert fleet.kinds() == {"coverage-gap"}


def test_an_unscanned_home_hides_its_projects_elsewhere(fleet):
    ana = fleet.enrol("ana")
    ana.report(npm("notes"), npm("wiki", config_path="/srv/shop/.mcp.json"))
    ana.report(gaps=(Gap(path="/home/dev", reason="the scan timed out"),))
    assert len(fleet.alerts("new")) == 2


def test_a_chosen_new_version_reopens_the_review_even_before_its_download(fleet):
    ana = fleet.enrol("ana")
    ana.report(npm("notes", pinned=True))
    fleet.approve("notes")
    ana.report(npm("notes", None, pinned="2.0.0"))
    assert fleet.alert("new")["reason"] == "new-version"
    ana.report(npm("notes", "2.0.0", pinned=True))
    assert "rug-pull" not in fleet.kinds()
    assert "2.0.0" in fleet.alert("new")["summary"]
    fleet.approve("notes")
    assert "new" not in fleet.kinds()


@pytest.mark.parametrize("pinned", [False, "1.0.0"])
def test_the_first_bytes_after_an_approval_with_no_code_are_new(fleet, pinned):
    ana = fleet.enrol("ana")
    ana.report(npm("notes", None, pinned=pinned))
    fleet.approve("notes")
    assert fleet.servers()[0]["status"] == "approved"
    ana.report(npm("notes", "1.0.0", pinned=pinned))
    assert fleet.alert("new")["reason"] == "new-version"
    assert fleet.servers()[0]["status"] == "changed"
    fleet.approve("notes")
    assert fleet.servers()[0]["status"] == "approved"


def test_an_approval_covers_only_what_the_approver_was_shown(fleet):
    fleet.enrol("ana").report(npm("notes", pinned=True))
    shown = [item["id"] for item in fleet.servers()[0]["fingerprints"]]
    with fleet.database.read() as tx:
        seen = newest_evidence(tx)
    late = fleet.enrol("bo")
    late.report(npm("notes", "2.0.0", pinned=True))
    result = fleet.approve("notes", shown=shown, seen=seen)
    assert [item.version for item in result.left_out] == ["2.0.0"]
    assert fleet.alert("new")["devices"] == [late.id]


def test_an_approval_expires(fleet):
    fleet.enrol("ana").report(remote("docs.example.com"))
    fleet.approve("https://docs.example.com/mcp", days=2)
    fleet.wait(1)
    assert fleet.kinds() == {"ownerless"}
    fleet.wait(1)
    assert fleet.kinds() == {"ownerless", "approval-expired"}
    fleet.approve("https://docs.example.com/mcp")
    assert fleet.kinds() == {"ownerless"}


@pytest.mark.parametrize("part", ["server", "version", "digest"])
def test_a_block_flags_exactly_the_installs_that_it_names(fleet, part):
    ana, bo = fleet.enrol("ana"), fleet.enrol("bo")
    bad = npm("notes", "1.0.16")
    ana.report(bad)
    bo.report(npm("notes", "1.0.15"))
    parts = {"version": {"version": "1.0.16"}, "digest": {"digest": bad.artifact.sha256[:12]}}
    fleet.block("notes", **parts.get(part, {}))
    blocked = fleet.alert("blocked")
    assert blocked["severity"] == "high"
    assert blocked["devices"] == sorted([ana.id, bo.id] if part == "server" else [ana.id])
    assert [a["devices"] for a in fleet.alerts("new")] == ([] if part == "server" else [[bo.id]])
    with fleet.deciding_on("notes") as decision:
        servers.unblock(*decision, **parts.get(part, {}))
    assert "blocked" not in fleet.kinds()


def test_a_blocked_server_cannot_be_approved_by_accident(fleet):
    fleet.enrol("ana").report(npm("notes"))
    fleet.block("notes")
    with pytest.raises(CommandError, match="unblock it first"):
        fleet.approve("notes")


def test_a_leaver_makes_what_they_own_or_installed_ownerless(fleet):
    ana = fleet.enrol("ana", email="Ana@Example.com")
    ana.report(npm("notes"))
    fleet.enrol("bo").report(npm("notes"), npm("wiki"))
    fleet.own("notes")
    fleet.own("wiki", "ANA@example.com")
    assert "ownerless" not in fleet.kinds()
    with fleet.database.write() as tx:
        set_left(tx, LEAD, "ana@example.com", left=True)
    found = {alert["reason"]: alert["devices"] for alert in fleet.alerts("ownerless")}
    assert found.keys() == {"installer-left", "owner-left"}
    assert found["installer-left"] == [ana.id]
    fleet.own("wiki")
    with fleet.database.write() as tx:
        devices.assign(tx, LEAD, find_device(tx, "ana"), "cy@example.com")
    assert "ownerless" not in fleet.kinds()


def test_acknowledging_covers_only_what_the_alert_held(fleet):
    fleet.enrol("ana").report(npm("notes"))
    alert = fleet.alert("unpinned")
    fleet.acknowledge(alert)
    fleet.own("notes")
    assert "unpinned" not in fleet.kinds()
    bo = fleet.enrol("bo")
    bo.report(npm("notes"))
    again = fleet.alert("unpinned")
    assert (again["id"], again["devices"]) == (alert["id"], [bo.id])


def test_a_snooze_ends(fleet):
    fleet.enrol("ana").report(npm("notes"))
    fleet.snooze(fleet.alert("new"), 2)
    fleet.wait(1)
    assert "new" not in fleet.kinds()
    fleet.wait(1)
    assert "new" in fleet.kinds()


def test_a_baseline_is_quiet_stays_marked_and_falls_due_in_stages(fleet):
    ana = fleet.enrol("ana")
    ana.report(npm("a"), npm("b"), npm("c"))
    fleet.enrol("bo").report(npm("c"))
    list(accept_baseline(fleet.database, LEAD, "Day one.", (1, 2, 3)))
    assert fleet.alerts() == []
    assert {server["status"] for server in fleet.servers()} == {"baseline"}
    fleet.wait(1)
    assert [alert["summary"] for alert in fleet.alerts("new")] == ["c has not been reviewed."]
    assert len(fleet.alerts("unpinned")) == 1
    ana.report(npm("a", build="swapped"), npm("b"), npm("c"))
    assert fleet.alert("rug-pull")["severity"] == "high"


def test_a_baseline_does_not_launder_a_rug_pull(fleet):
    ana = fleet.enrol("ana")
    ana.report(npm("notes"))
    ana.report(npm("notes", build="swapped"))
    list(accept_baseline(fleet.database, LEAD, "Day one."))
    assert "rug-pull" in fleet.kinds()
    assert not any(item["approved"] for item in fleet.servers()[0]["fingerprints"])


def test_an_inline_secret_alerts_until_it_is_moved(fleet):
    ana = fleet.enrol("ana")
    finding = Finding(check="inline-secret", severity="critical", summary="env TOKEN is literal.")
    ana.report(npm("notes", findings=(finding,)))
    alert = fleet.alert("inline-secret")
    assert (alert["severity"], alert["summary"]) == ("medium", "notes: env TOKEN is literal.")
    ana.report(npm("notes"))
    assert "inline-secret" not in fleet.kinds()


@pytest.mark.parametrize("change", [decisions.delete(), decisions.update().values(actor="x")])
def test_the_decision_log_cannot_be_rewritten(fleet, change):
    with pytest.raises(sa.exc.DatabaseError, match="append-only"), fleet.database.write() as tx:
        tx.execute(change)


def test_a_leavers_laptop_that_stops_naming_them_is_still_theirs(fleet):
    ana = fleet.enrol("ana", email="ana@example.com")
    ana.report(npm("notes"))
    fleet.own("notes")
    with fleet.database.write() as tx:
        set_left(tx, LEAD, "ana@example.com", left=True)
    ana.machine = replace(ana.machine, email=None)
    ana.report(npm("notes"))
    assert fleet.alert("ownerless")["reason"] == "installer-left"


def test_a_pin_that_moves_after_the_approver_looked_is_not_approved(fleet):
    ana = fleet.enrol("ana")
    ana.report(npm("notes", None, pinned="1.0.0"))
    with fleet.database.read() as tx:
        seen = newest_evidence(tx)
    ana.report(npm("notes", None, pinned="6.6.6"))
    fleet.approve("notes", seen=seen)
    ana.report(npm("notes", "6.6.6", pinned=True))
    assert fleet.alert("new")["reason"] == "unreviewed"


def test_on_a_tie_the_later_build_is_the_outlier_whatever_came_with_the_first(fleet):
    fleet.enrol("ana").report(npm("db"), npm("mail"), npm("notes"))
    eve = fleet.enrol("eve")
    eve.report(npm("notes", build="patched"))
    assert fleet.alert("fleet-outlier")["devices"] == [eve.id]
    assert fleet.approve("notes").covered == []


def test_a_block_that_could_never_match_is_corrected_or_refused(fleet):
    fleet.enrol("ana").report(npm("notes", "1.0.16"))
    for version in (">=1.0.16", "1.0.*", "1.x", "^1.0.0", "1.0.16, 1.0.17", " "):
        with pytest.raises(CommandError, match="one exact version"):
            fleet.block("notes", version=version)
    fleet.block("notes", version=" v1.0.16")
    assert "version 1.0.16 is blocked" in fleet.alert("blocked")["summary"]
