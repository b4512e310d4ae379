from roster_inventory.coverage import NO_FULL_DISK_ACCESS
from roster_inventory.records.install import Gap
from tests.support.console import Visitor
from tests.support.fleet import npm, remote


def test_a_cause_that_the_fleet_shares_is_one_alert_with_its_fix(fleet):
    broken = Gap(path="/Users/ben/z/mcp.json", reason="it is not valid JSON")
    fleet.enrol("ben").report(problems=(broken,))
    for name in ("ana", "cy", "di"):
        paths = (f"/Users/{name}/Documents/{number}" for number in range(60))
        gaps = tuple(Gap(path=path, reason=NO_FULL_DISK_ACCESS) for path in paths)
        fleet.enrol(name).report(gaps=gaps[:3] if name != "di" else gaps, problems=(broken,))
    summary = fleet.alert("coverage-gap")["summary"]
    assert "Full Disk Access" in summary
    assert "mdm --team-id" in summary
    assert all(device["gaps"][0]["path"] == broken.path for device in fleet.devices())


def test_an_entry_with_no_fingerprint_says_why_on_its_page_and_in_coverage(fleet):
    why = (Gap(path="/mcp.json", reason="launcher not found", absent=True),)
    fleet.enrol("ana").report(
        npm("notes-mcp", None, gaps=why),
        npm("off-mcp", None, gaps=why, enabled=False),
        npm("read-mcp"),
        remote("mcp.example.com"),
    )
    visitor = Visitor(fleet, "admin")
    assert "Entries with no fingerprint1" in visitor.open("/").text
    listed = visitor.open("/devices/unfingerprinted")
    (address,) = (link for link in listed.links if link.startswith("/servers/"))
    assert "launcher not found" in listed.text
    assert "No fingerprint: launcher not found" in visitor.open(address).text
    assert not fleet.alerts("coverage-gap")
