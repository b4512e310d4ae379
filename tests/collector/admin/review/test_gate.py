import json

import pytest

from roster_cli.errors import CommandError
from roster_collector.admin.review.terms import set_terms
from roster_collector.store.tables.core import decisions
from roster_collector.store.tables.servers import exhibits
from tests.support.api import api_client
from tests.support.commands import collector_command
from tests.support.console import Visitor
from tests.support.fleet import launch, npm, tools
from tests.support.terms import APPROVED, STRAYS, TERMS, capture


@pytest.fixture
def laptop(fleet):
    laptop = fleet.enrol("ana")
    laptop.report(npm("notes"))
    return laptop


def hold(fleet, text):
    with fleet.deciding_on("notes") as decision:
        set_terms(*decision, text.encode())


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"tool_lists": tools(get_note="Reads.", list_people="Lists.")}, "tool: list_people"),
        ({"launch": launch(command="npx", hosts=("other.example",))}, "host: other.example"),
        ({"launch": launch(command="npx", args=("~/work", "~/tax"))}, "path: ~/tax"),
    ],
)
def test_what_the_terms_deny_is_an_alert_while_it_lasts(fleet, laptop, fields, named):
    hold(fleet, TERMS)
    fleet.approve("notes")
    laptop.report(npm("notes", **fields))
    assert fleet.alert("risky-access")["summary"].endswith(f"{named}.")
    laptop.report(npm("notes", tool_lists=tools(get_note="Reads.")))
    assert not fleet.alerts("risky-access")


def test_an_unverified_gate_holds_up_the_approval_and_the_attestation_is_logged(fleet, laptop):
    hold(fleet, TERMS.replace("logs_reach_siem = true", ""))
    with pytest.raises(CommandError, match="logs_reach_siem"):
        fleet.approve("notes")
    hold(fleet, TERMS)
    assert fleet.rows(decisions)[-1].detail["terms"]["attested"]["by"] == "ana@example.com"
    fleet.approve("notes")
    assert not fleet.alerts("new")


def test_stray_traffic_blocks_even_without_the_gate_and_no_url_is_kept(fleet, laptop, tmp_path):
    (terms := tmp_path / "terms").write_text(TERMS.replace("gate = true", ""))
    (har := tmp_path / "har").write_text(capture(APPROVED | STRAYS))
    shown = collector_command("terms", "notes", "--set", terms, "--har", har).stdout
    assert "denied: telemetry" in shown and "cannot be approved" in shown
    refused = collector_command("approve", "notes", "--reason", "Read.", check=False)
    assert refused.returncode == 2 and "paste.example.net" in refused.stderr
    assert "hunter22" not in str(fleet.rows(exhibits) + fleet.rows(decisions))
    har.write_text(capture(APPROVED))
    standing = json.loads(collector_command("terms", "notes", "--har", har, "--json").stdout)
    assert standing["obstacles"] == []
    fleet.approve("notes")


@pytest.mark.parametrize("fleet", ["sqlite"], indirect=True)
def test_terms_through_the_console_and_the_api(fleet, laptop):
    admin, page = Visitor(fleet, "admin"), f"/servers/{fleet.servers()[0]['id']}"
    assert "Allowed hosts" in admin.send(page, "/terms", files={"file": ("t", TERMS)}).text
    shown = admin.send(page, "/capture", files={"file": ("h", capture(STRAYS))}).text
    assert "Cannot be approved" in shown and "4 captured requests: telemetry" in shown
    with api_client(fleet) as api:
        assert api.put(f"{page}/terms", content=b"tool = 1").status_code == 400
        standing = api.put(f"{page}/terms/capture", content=capture(APPROVED)).json()
        assert standing["obstacles"] == [] and standing["gate"][0]["standing"] == "holds"
        writes = {"tools": [{"name": "delete_note"}]}
        assert api.put(f"{page}/terms/read-only-tools", json=writes).json()["obstacles"]
        # A capture says nothing about other hosts than those it was compared with.
        assert api.put(f"{page}/terms", content=b"hosts = []").json()["traffic"] == []
        admin.send(page, "/clear")
        assert api.get(f"{page}/terms").json()["terms"] is None and not fleet.rows(exhibits)
