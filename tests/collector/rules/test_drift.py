import pytest

from tests.support.fleet import launch, npm, remote


def test_an_edit_shows_its_before_and_after_until_it_is_reverted(fleet):
    ana = fleet.enrol("ana")
    ana.report(npm("notes", env={"MODE": "<withheld:1>"}))
    ana.report(npm("notes", env={"MODE": "<withheld:2>"}))
    ana.report(npm("notes", env={"MODE": "<withheld:3>"}))
    alert = fleet.alert("config-drift")
    assert alert["severity"] == "medium"
    assert [row["changes"] for row in alert["evidence"]] == [
        [{"field": "env MODE", "before": "<withheld:1>", "after": "<withheld:3>"}]
    ]
    ana.report(npm("notes", env={"MODE": "<withheld:1>"}))
    assert "config-drift" not in fleet.kinds()


def test_an_acknowledged_edit_is_the_new_baseline(fleet):
    ana = fleet.enrol("ana")
    ana.report(npm("notes"))
    ana.report(npm("notes", env={"MODE": "x"}))
    fleet.approve("notes")
    fleet.acknowledge(fleet.alert("config-drift"))
    assert "config-drift" not in fleet.kinds()
    ana.report(npm("notes"))
    assert "env MODE removed" in fleet.alert("config-drift")["summary"]


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"env": {"NODE_OPTIONS": "x"}}, "loads-code"),
        ({"env": {"npm_config_registry": "x"}}, "moves-registry"),
        ({"registry": "https://packages.example.net"}, "moves-registry"),
        ({"hosts": ("db.example.net",)}, "changed-host"),
    ],
)
def test_dangerous_edits_are_high(fleet, fields, reason):
    ana = fleet.enrol("ana")
    usual = {"command": "npx", "hosts": ("db.example.com",)}
    ana.report(npm("notes", launch=launch(**usual)))
    ana.report(npm("notes", launch=launch(**usual | fields)))
    alert = fleet.alert("config-drift")
    assert (alert["severity"], alert["reason"]) == ("high", reason)


def test_an_entry_pointed_at_another_host_drifts_and_is_a_new_server(fleet):
    ana = fleet.enrol("ana")
    ana.report(remote("docs.example.com", name="docs"))
    ana.report(remote("docs.example.net", name="docs"))
    alert = fleet.alert("config-drift")
    assert (alert["severity"], alert["server"]) == ("high", fleet.alert("new")["server"])
    ana.report(remote("docs.example.com", name="docs"))
    assert alert["id"] in [item["id"] for item in fleet.alerts("config-drift")]


def test_renaming_reordering_and_disabling_are_not_drift(fleet):
    ana = fleet.enrol("ana")
    work, home = {"env": {"SPACE": "work"}}, {"env": {"SPACE": "home"}}
    ana.report(npm("notes", name="a", **work), npm("notes", name="b", **home))
    ana.report(npm("notes", name="c", **home), npm("notes", name="d", enabled=False, **work))
    assert "config-drift" not in fleet.kinds()
    assert fleet.servers()[0]["names"] == ["c", "d"]


def test_a_rename_does_not_hide_an_edit(fleet):
    ana = fleet.enrol("ana")
    ana.report(npm("notes"))
    ana.report(npm("notes", name="other", env={"NODE_OPTIONS": "x"}))
    assert fleet.alert("config-drift")["severity"] == "high"
