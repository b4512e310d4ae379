"""What earlier releases wrote still works, and so does what later ones may send."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from roster_collector.ingest.reports import receive
from roster_collector.store.tables.core import installs
from roster_inventory.codec import json_schema, serialize
from roster_inventory.records.install import Finding
from roster_inventory.records.report import REPORT_TYPE, Report
from roster_signing import dsse
from tests.support.commands import collector_command
from tests.support.company import WIKI, printed
from tests.support.fleet import DAY, npm, sha
from tests.support.relay import Laptop

SAMPLES = Path(__file__).with_name("samples")
FROZEN_AT = 1_750_000_000


def send(laptop, inventory, **more):
    laptop.sequence += 1
    report = {"device_id": laptop.id, "sequence": laptop.sequence, "created_at": 0}
    payload = json.dumps(report | {"digest": sha(inventory), "inventory": inventory} | more)
    envelope = dsse.sign(REPORT_TYPE, payload.encode(), laptop.key, keyid=laptop.id)
    receive(laptop.fleet.database, envelope.to_json())


def with_new_fields(document):
    """Maps of text, such as `env`, are not records."""
    if isinstance(document, list):
        return [with_new_fields(item) for item in document]
    if isinstance(document, dict) and document:
        return {name: with_new_fields(item) for name, item in document.items()} | {"later": [{}]}
    return document


def test_a_frozen_database_upgrades_and_takes_a_frozen_report(fleet, tmp_path):
    sample = SAMPLES / "0010"
    with closing(sqlite3.connect(tmp_path / "old.db")) as old:
        old.executescript((sample / "database.sql").read_text("utf-8"))
    collector_command("restore", tmp_path / "old.db", "--replace")
    fleet.now = FROZEN_AT + 7 * DAY
    pulled = fleet.alert("rug-pull")
    assert (pulled["reason"], len(fleet.devices())) == ("same-version", 2)

    receive(fleet.database, (sample / "report.json").read_bytes())
    assert fleet.alert("rug-pull") == pulled
    names = {name for server in fleet.servers() for name in server["names"]}
    assert names == {"notes", "postmark-mcp", "tickets", "wiki.example.com"}
    # These read every stored install and review of a server.
    fleet.approve(WIKI.server)
    fleet.block("notes")
    assert len(fleet.alert("blocked")["devices"]) == 2
    checked = printed("verify")
    assert (checked["reports"], checked["faults"]) == (4, [])


def test_the_first_state_format_is_still_delivered(relay, tmp_path):
    shutil.copytree(SAMPLES / "state_v1", tmp_path / "old")
    laptop = Laptop(tmp_path / "old", relay)
    device_id = laptop.status.device_id
    assert laptop.status.waiting == 2
    assert laptop.ships().error is None
    assert relay.names() == [["notes", "tickets"], ["tickets"]]
    # Number 2 is spent: the report now names its predecessor, and so has other bytes.
    assert [report["sequence"] for report in relay.accepted] == [3, 4]
    assert relay.query("SELECT id FROM devices") == [device_id]


def test_an_agent_that_sends_only_what_the_first_format_required_is_heard(fleet):
    machine = {"hostname": "ana", "platform": "linux", "agent_version": "0"}
    place = {"user": "ana", "client": "cursor", "scope": "user", "config_path": "/mcp.json"}
    entry = {"name": "notes", "pin": "unpinned", "server": "pkg:npm/notes"}
    code = {
        "launch": {"digest": sha()},
        "artifact": {"kind": "package", "path": "/", "sha256": sha()},
    }
    send(fleet.enrol("ana"), {"machine": machine, "installs": [place | entry | code]})
    assert "unpinned" in fleet.kinds()


def test_a_newer_agent_may_add_fields_and_words(fleet):
    ana = fleet.enrol("ana")
    for build in ("first", "swapped"):
        later = npm(
            "later",
            build=build,
            artifact={"kind": "wasm", "confidence": "attested", "integrity": "signed"},
            pin="locked",
            transport="grpc",
            findings=(Finding(check="later", severity="dire", summary="New."),),
        )
        inventory = json.loads(serialize(ana.inventory(later, npm("notes"), WIKI)))
        send(ana, with_new_fields(inventory), later=True)
    pins = {row.name: row.pin for row in fleet.rows(installs)}
    assert pins == {"later": "unknown", "notes": "unpinned", "wiki.example.com": "remote"}
    assert fleet.alert("rug-pull")["severity"] == "high"
    assert printed("verify")["faults"] == []


def test_no_field_of_a_report_is_closed_to_new_words():
    records = json_schema(Report)["$defs"].values()
    fields = [(name, field) for record in records for name, field in record["properties"].items()]
    for name, field in fields:
        choices = field.get("anyOf", [field.get("items", field)])
        texts = [choice for choice in choices if choice.get("type") == "string"]
        is_open = any(not {"enum", "const"} & text.keys() for text in texts)
        assert is_open or not texts, f"mark `{name}` with `Otherwise`"
