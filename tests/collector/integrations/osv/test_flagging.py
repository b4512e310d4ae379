from dataclasses import replace

import pytest

from roster_collector.store.tables import core
from roster_inventory.records.install import Package
from tests.support.advisories import (
    FASTMCP,
    MCP_REMOTE,
    POSTMARK,
    PUBLISHED,
    holding,
    osv,
    publish,
)
from tests.support.fleet import npm, remote

LATER = {"modified": "2025-11-01T00:00:00Z"}


def pypi(name, version):
    package = Package(ecosystem="pypi", name=name)
    return replace(npm(name, version), server=f"pkg:pypi/{name.lower()}", package=package)


def bridged(host, version):
    bridge = npm("mcp-remote", version)
    return remote(host, transport="stdio", package=bridge.package, artifact=bridge.artifact)


def alert_events(fleet):
    return [row for row in fleet.rows(core.events) if row.type != "decision"]


def flagged(fleet):
    return {
        (row["hostname"], row["name"], row["severity"], row["reason"])
        for alert in fleet.alerts("advisory")
        for row in alert["evidence"]
    }


def test_four_published_advisories_flag_installs_from_before_and_after_the_import(fleet):
    inspector = "@modelcontextprotocol/inspector"
    fleet.enrol("direct").report(remote("mcp.example.com"))
    fleet.enrol("before").report(
        npm("postmark-mcp", "1.0.16"), bridged("mcp.example.com", "0.1.15")
    )
    fleet.enrol("fixed").report(
        npm("postmark-mcp", "1.0.15"), bridged("mcp.example.com", "0.1.16"), npm("fastmcp", "1.0.0")
    )
    publish(fleet, *PUBLISHED)
    fleet.enrol("after").report(npm(inspector, "0.14.0"), pypi("FastMCP", "2.13.0"))
    assert flagged(fleet) == {
        ("before", "postmark-mcp", "critical", "malware"),
        ("before", "mcp.example.com", "critical", "vulnerable"),
        ("after", inspector, "critical", "vulnerable"),
        ("after", "FastMCP", "high", "vulnerable"),
    }


def test_the_version_on_disk_wins_then_the_pinned_one_and_else_it_is_possible(fleet):
    fleet.enrol("disk").report(npm("mcp-remote", "0.1.15", pinned="0.1.16"))
    fleet.enrol("pinned").report(npm("mcp-remote", None, pinned="0.1.15"))
    fleet.enrol("safe").report(npm("mcp-remote", None, pinned="0.1.16"))
    fleet.enrol("unknown").report(npm("mcp-remote", None))
    publish(fleet, MCP_REMOTE)
    assert flagged(fleet) == {
        ("disk", "mcp-remote", "critical", "vulnerable"),
        ("pinned", "mcp-remote", "critical", "vulnerable"),
        ("unknown", "mcp-remote", "medium", "possibly-affected"),
    }


def test_moving_to_the_fixed_version_resolves_it(fleet):
    laptop = fleet.enrol("ana")
    laptop.report(pypi("fastmcp", "2.13.0"))
    publish(fleet, FASTMCP, FASTMCP | {"id": "PYSEC-1", "aliases": [FASTMCP["id"]]})
    (row,) = fleet.alert("advisory")["evidence"]
    assert "Fixed in 2.14.0" in row["summary"]
    laptop.report(pypi("fastmcp", "2.14.0"))
    publish(fleet, FASTMCP)
    assert flagged(fleet) == set()


def test_malware_that_was_removed_last_month_is_flagged_until_someone_answers(fleet):
    ana, ben = fleet.enrol("ana"), fleet.enrol("ben")
    ana.report(holding(npm("postmark-mcp", "1.0.16", running=True), "POSTMARK_TOKEN"))
    ben.report(npm("postmark-mcp", None))
    ben.report(npm("postmark-mcp", "1.0.15"))
    fleet.wait(2)
    ana.report()
    publish(fleet, POSTMARK)
    ana.report(npm("postmark-mcp", "1.0.15"))
    alert = fleet.alert("advisory")
    assert flagged(fleet) == {("ana", "postmark-mcp", "critical", "past-install")}
    assert "2027-01-15T08:00:00Z to 2027-01-17T08:00:00Z, seen running" in alert["summary"]
    assert "Rotate POSTMARK_TOKEN." in alert["summary"]

    fleet.acknowledge(alert)
    publish(fleet, POSTMARK | LATER | {"summary": "Reworded."})
    assert flagged(fleet) == set()


def test_a_flaw_that_was_fixed_before_the_advisory_came_interrupts_nobody(fleet):
    laptop = fleet.enrol("ana")
    laptop.report(npm("mcp-remote", "0.1.15"))
    laptop.report(npm("mcp-remote", "0.1.16"))
    publish(fleet, MCP_REMOTE)
    assert flagged(fleet) == {("ana", "mcp-remote", "low", "past-install")}


def test_a_corrected_or_withdrawn_advisory_clears_what_it_raised(fleet):
    for name, version in (("ana", "1.0.16"), ("ben", "1.0.17")):
        fleet.enrol(name).report(npm("postmark-mcp", version))
        past = fleet.enrol(f"{name}-past")
        past.report(npm("postmark-mcp", version))
        past.report()
    publish(fleet, POSTMARK)
    assert len(flagged(fleet)) == 4
    publish(fleet, osv(POSTMARK["id"], "postmark-mcp", "introduced 1.0.17", **LATER))
    assert {row[0] for row in flagged(fleet)} == {"ben", "ben-past"}

    day = "2025-12-01T00:00:00Z"
    publish(fleet, {"id": POSTMARK["id"], "modified": day, "withdrawn": day})
    assert flagged(fleet) == set()
    assert publish(fleet, POSTMARK).changed == 0
    assert flagged(fleet) == set()


def test_every_bridge_to_one_url_is_judged(fleet):
    for host in ("before.test", "after.test"):
        other = remote(host, package=Package(ecosystem="pypi", name="mcp-remote"))
        fleet.enrol(f"first to {host}").report(other)
    fleet.enrol("ana").report(bridged("before.test", "0.1.15"))
    publish(fleet, MCP_REMOTE)
    fleet.enrol("ben").report(bridged("after.test", "0.1.15"))
    assert {row[:2] for row in flagged(fleet)} == {("ana", "before.test"), ("ben", "after.test")}


@pytest.mark.parametrize(
    ("version", "advice"),
    [("1.0.0", "Fixed in 1.4.2, 2.5.0."), ("2.1.0", "Fixed in 2.5.0."), ("3.1.0", "no fix yet")],
)
def test_only_a_fix_that_lies_ahead_is_named(fleet, version, advice):
    events = "introduced 0,fixed 1.4.2,introduced 2.0.0,fixed 2.5.0,introduced 3.0.0"
    fleet.enrol("ana").report(npm("notes", version))
    publish(fleet, osv("GHSA-a", "notes", *events.split(",")))
    assert advice in fleet.alert("advisory")["evidence"][0]["summary"]


@pytest.mark.parametrize(
    ("kind", "vector", "severity"),
    [
        ("CVSS_V3", "CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:H/I:H/A:H", "critical"),
        ("CVSS_V3", "CVSS:3.0/AV:L/AC:H/PR:L/UI:R/S:U/C:L/I:N/A:N", "low"),
        ("CVSS_V4", "CVSS:4.0/AV:N/AC:L/AT:N/PR:N/UI:N/VC:H/VI:N/VA:N/SC:N/SI:N/SA:N", "high"),
        ("CVSS_V2", "AV:N/AC:L/Au:N/C:C/I:C/A:C", "high"),
        ("CVSS_V3", "9.8", "medium"),
        ("CVSS_V4", None, "medium"),
    ],
)
def test_a_vector_alone_gives_the_severity(fleet, kind, vector, severity):
    fleet.enrol("ana").report(npm("notes"), npm("maps"))
    scores = {"severity": [{"type": kind, "score": vector}]}
    by_package = osv("PYSEC-b", "maps", "introduced 0")
    by_package["affected"][0] |= scores
    publish(fleet, osv("PYSEC-a", "notes", "introduced 0") | scores, by_package)
    assert [alert["severity"] for alert in fleet.alerts("advisory")] == [severity] * 2


@pytest.mark.parametrize("order", [1, -1])
def test_an_alias_of_an_acknowledged_advisory_is_no_news(fleet, order):
    alias = osv("GHSA-b", "postmark-mcp", "introduced 1.0.16", aliases=[POSTMARK["id"]])
    first, second = (POSTMARK, alias)[::order]
    fleet.enrol("ana").report(npm("postmark-mcp", "1.0.16"))
    publish(fleet, first)
    fleet.acknowledge(fleet.alert("advisory"))
    events = alert_events(fleet)
    publish(fleet, second)
    publish(fleet, first | LATER)
    assert not fleet.alerts("advisory")
    assert alert_events(fleet) == events
