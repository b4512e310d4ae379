import json

import pytest
from starlette.testclient import TestClient

from roster_collector.web.api.operation import MAX_JSON_BYTES
from roster_inventory.records.install import Gap
from tests.support.advisories import POSTMARK, zipped
from tests.support.api import api_client, bearer
from tests.support.commands import collector_command
from tests.support.fleet import npm


@pytest.fixture
def api(fleet):
    with api_client(fleet) as client:
        yield client


def done(response):
    assert response.is_success, response.text
    return response.json() if response.content else None


def items(api, path, **query):
    """Every page, one row at a time."""
    found, cursor = [], ""
    while cursor is not None:
        page = done(api.get(path, params=query | {"limit": 1, "cursor": cursor}))
        found, cursor = found + page["items"], page["next"]
    return found


def test_a_script_reviews_a_server_and_the_log_names_its_token(fleet, api):
    fleet.enrol("ana", email="ana@example.com").report(npm("db", pinned=True), npm("other"))
    (listed,) = items(api, "/servers", search="DB")
    path = f"/servers/{listed['id']}"
    server = done(api.get(path))
    done(api.put(f"{path}/owner", json={"email": server["suggested_owner"]}))
    done(api.post(f"{path}/approve", json={"reason": "Read the code.", "days": 30}))
    assert items(api, "/alerts", server="db") == []
    assert (
        items(api, "/servers", status="approved", owner="Ana@example.com")[0]["id"] == listed["id"]
    )

    done(api.post(f"{path}/block", json={"reason": "Leaks.", "version": "1.0.0"}))
    assert [alert["kind"] for alert in items(api, "/alerts", min_severity="high")] == ["blocked"]
    done(api.post(f"{path}/unblock", json={"version": "1.0.0"}))
    assert [(row["actor"], row["action"]) for row in items(api, "/decisions", server="db")] == [
        ("token:admin-script", action) for action in ("own", "approve", "block", "unblock")
    ]
    assert done(api.post("/baseline", json={"reason": "Day one."})) == {"servers": 1}
    assert done(api.get("/overview"))["servers"] == {"approved": 1, "baseline": 1}


def test_an_approval_covers_only_what_the_script_had_read(fleet, api):
    laptop = fleet.enrol("ana")
    laptop.report(npm("db"))
    server = done(api.get("/servers/db"))
    laptop.report(npm("db", build="swapped"))
    shown = {
        "fingerprints": [item["id"] for item in server["fingerprints"]],
        "seen": server["seen"],
    }
    result = done(api.post("/servers/db/approve", json={"reason": "Read.", **shown}))
    assert (len(result["covered"]), len(result["left_out"])) == (0, 1)
    assert "rug-pull" in fleet.kinds()


def test_alerts_are_paged_snoozed_reopened_and_acknowledged(fleet, api):
    for name in ("ana", "ben", "cy"):
        fleet.enrol(name).report(npm("db"))
    (alert,) = items(api, "/alerts", kind="unpinned")
    path = f"/alerts/{alert['id']}"
    assert [row["hostname"] for row in items(api, f"{path}/evidence")] == ["ana", "ben", "cy"]
    for action, body, state in (
        ("snooze", {"days": 2}, "snoozed"),
        ("reopen", None, "open"),
        ("acknowledge", None, "acknowledged"),
    ):
        done(api.post(f"{path}/{action}", json=body))
        assert done(api.get(path))["state"] == state


def test_devices_people_advisories_and_history(fleet, api):
    for name in ("ana", "ben"):
        fleet.enrol(name).report(npm("postmark-mcp", "1.0.16"))
    done(api.put("/devices/ana/person", json={"email": "ana@example.com"}))
    done(api.put("/people/Ana@example.com/left", json={"left": True}))
    assert [row["status"] for row in items(api, "/people")] == ["left"]
    done(api.put("/people/ana@example.com/left", json={"left": False}))
    done(api.post("/devices/ben/retire"))
    assert [row["hostname"] for row in items(api, "/devices", status="active")] == ["ana"]
    (install,) = items(api, "/installs", server="postmark-mcp")
    assert install["reported"]["launch"]["command"] == "npx"

    sheet = "email,status\nana@example.com,left\nben@example.com,active\n"
    assert done(api.post("/people/import", content=sheet))["left"] == ["ana@example.com"]
    assert [row["status"] for row in items(api, "/people")] == ["left", "active"]
    done(api.post("/mdm/import", content="Device name,Serial number\ncy,C02\n"))
    assert [row["hostname"] for row in items(api, "/mdm/without-agent")] == ["cy"]

    assert done(api.post("/advisories/import", content=zipped(POSTMARK)))["servers"] == 1
    spans = items(api, "/history", server="postmark-mcp", version="1.0.16")
    assert [row["person"] for row in spans] == ["ana@example.com", None]
    assert items(api, "/history", person="ana@example.com") == spans[:1]
    assert len(api.get("/exports/history.csv").text.splitlines()) == 3
    assert len(api.get("/exports/inventory.csv").text.splitlines()) == 2
    assert len(done(api.get("/exports/inventory.cdx.json"))["components"]) == 2


def test_bad_input_is_told_why_and_changes_nothing(fleet, api):
    fleet.enrol("ana").report(npm("db"))
    before = items(api, "/decisions")
    sheet = "email,status\nana@example.com,left\nnobody,active\n"
    for response, status, cause in (
        (api.get("/servers?staus=blocked"), 400, "staus"),
        (api.get("/servers?search=%00"), 400, "search"),
        (api.get("/servers?limit=1&limit=2"), 400, "repeated"),
        (api.get("/alerts?cursor=ff"), 400, "cursor"),
        (api.get("/alerts/x"), 404, "number"),
        (api.get("/servers/%00"), 404, "nothing has that id"),
        (api.get("/exports/inventory.csv?as_of=1/2/2025"), 400, "could be"),
        (api.post("/servers/db/approve", content="{"), 400, "Invalid JSON"),
        (api.post("/servers/db/approve", json={"reason": " "}), 400, "reason is empty"),
        (api.post("/servers/db/block?version=1", json={"reason": "x"}), 400, "JSON body"),
        (api.post("/servers/db/block", content=b" " * (MAX_JSON_BYTES + 1)), 413, "1 MiB"),
        (api.post("/people/import", content=sheet), 400, "line 3"),
        (api.post("/advisories/import", content=b"PK"), 400, "cut short"),
    ):
        assert response.status_code == status
        assert cause in response.json()["message"]
    assert items(api, "/decisions") == before


def test_a_token_is_shown_once_and_stops_when_revoked(fleet, api):
    token = collector_command("api-token", "create", "siem", "--days", "3650").stdout.strip()
    listing = collector_command("api-token", "list", "--json").stdout
    (made,) = (item for item in json.loads(listing) if item["name"] == "siem")
    secret = token.rpartition("_")[2]
    assert secret not in listing + api.get("/api-tokens").text + api.get("/events").text

    siem = TestClient(api.app, base_url=str(api.base_url), headers=bearer(token))
    assert (made["role"], siem.get("/servers").status_code) == ("read", 200)
    collector_command("api-token", "revoke", made["id"])
    assert siem.get("/servers").status_code == 401


def test_tokens_accounts_and_sinks_are_managed(fleet, api):
    fleet.token = done(api.post("/enrolment-tokens", json={"label": "Jamf"}))["token"]
    fleet.enrol("ana")
    (made,) = (row for row in done(api.get("/enrolment-tokens")) if row["uses"])
    done(api.delete(f"/enrolment-tokens/{made['id']}"))
    assert "revoked" in api.get("/enrolment-tokens").text

    done(api.put("/accounts/Ana@example.com", json={"role": "read-only"}))
    assert [row["email"] for row in done(api.get("/accounts"))] == ["ana@example.com"]
    assert "/sign-in/link?token=" in done(api.post("/accounts/ana@example.com/link"))["url"]
    done(api.delete("/accounts/ana@example.com"))
    assert done(api.get("/accounts")) == []

    sink = done(api.post("/sinks", json={"kind": "webhook", "url": "https://sink.invalid/s3cret"}))
    listing = api.get("/sinks").text
    assert sink["id"] in listing and sink["secret"] not in listing and "s3cret" not in listing
    done(api.delete(f"/sinks/{sink['id']}"))
    assert done(api.get("/sinks")) == []


def test_lists_have_the_consoles_filters(fleet, api):
    unread = (Gap(path="mcp.json", reason="unreadable"),)
    fleet.enrol("ana", email="ana@example.com").report(npm("db", name="Sales data"), npm("mail"))
    fleet.enrol("ben").report(npm("mail", pinned=True), problems=unread)
    fleet.own("mail")
    fleet.approve("mail", days=3)
    for path, query, field, expected in (
        ("/servers", {"search": "sales"}, "label", "db"),
        ("/servers", {"flag": "no-owner"}, "label", "db"),
        ("/servers", {"flag": "new"}, "label", "db"),
        ("/servers", {"flag": "expiring"}, "label", "mail"),
        ("/devices", {"server": "db"}, "hostname", "ana"),
        ("/devices", {"has_gaps": True}, "hostname", "ben"),
        ("/devices", {"has_gaps": False}, "hostname", "ana"),
        ("/devices", {"has_person": False}, "hostname", "ben"),
        ("/alerts", {"search": "lead@"}, "kind", "unpinned"),
    ):
        assert [row[field] for row in items(api, path, **query)] == [expected], query
    server = done(api.get("/servers/mail"))
    assert (server["device_count"], "devices" in server) == (2, False)
    assert done(api.get("/overview"))["trend"][-1] == {
        "date": "2027-01-15",
        "unresolved": {"high": 0, "medium": 3, "low": 2},
    }


def test_a_bulk_decision_skips_what_refuses_and_an_unknown_id_changes_nothing(fleet, api):
    ana = fleet.enrol("ana")
    for build in ("", "swapped"):
        ana.report(npm("db"), npm("mail", build=build))
    both = {"ids": ["db", "mail"]}
    unknown = api.post("/bulk/block", json={"ids": ["db", "gone"], "reason": "No."})
    assert (unknown.status_code, api.post("/bulk/own", json=both | {"email": "x"}).status_code) == (
        404,
        400,
    )
    result = done(api.post("/bulk/approve", json=both | {"reason": "Known."}))
    assert (result["done"], list(result["skipped"])) == (["db"], ["mail"])
    assert [item["status"] for item in fleet.servers()] == ["approved", "unreviewed"]

    done(api.post("/bulk/own", json=both | {"email": "ana@example.com"}))
    chores = {"ids": [alert["id"] for alert in fleet.alerts("unpinned")]}
    for action, body, left in (
        ("snooze", {"days": 1}, 0),
        ("reopen", {}, 2),
        ("acknowledge", {}, 0),
    ):
        done(api.post(f"/bulk/{action}", json=chores | body))
        assert len(fleet.alerts("unpinned")) == left
    done(api.post("/bulk/block", json=both | {"reason": "No."}))
    done(api.post("/bulk/retire", json={"ids": [ana.id]}))
    assert {(s["owner"], s["status"], s["in_fleet"]) for s in fleet.servers()} == {
        ("ana@example.com", "blocked", False)
    }
