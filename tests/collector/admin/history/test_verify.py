import gzip
import json
from dataclasses import replace

import pytest

from roster_collector.admin.operations.pruning import prune
from roster_collector.ingest.enrolment import rotate
from roster_collector.store.tables.core import device_keys, reports, sightings
from roster_collector.store.tables.devices import rotations
from roster_inventory.codec import serialize
from roster_inventory.records.report import ROTATION_TYPE, Rotation
from roster_signing import dsse
from roster_signing.keys import SigningKey
from tests.support.commands import collector_command
from tests.support.fleet import npm, remote, script


@pytest.fixture
def laptop(fleet):
    """Reports 1, 3, 4 and 5 are stored; 2 was a heartbeat. The key changed after 3."""
    laptop = fleet.enrol("ana")
    others = (remote("a.test"), script("/srv/x.js"), npm("later", None, pinned="2.0.0"))
    laptop.report(npm("postmark-mcp", "1.0.15"), *others)
    laptop.heartbeat()
    fleet.wait(1)
    laptop.report(npm("postmark-mcp", "1.0.16"), *others)
    key = SigningKey.generate()
    rotation = serialize(Rotation(device_id=laptop.id, public_key=key.public.hex))
    body = dsse.sign(ROTATION_TYPE, rotation, laptop.key, key).to_json()
    rotate(fleet.database, body, fleet.collector_key)
    laptop.key = key
    for name in ("cleared cache", "renamed"):
        fleet.wait(1)
        laptop.report(npm("postmark-mcp", None, name=name), *others)
    return laptop


def self_signed(laptop):
    rotation = serialize(Rotation(device_id=laptop.id, public_key=laptop.key.public.hex))
    return dsse.sign(ROTATION_TYPE, rotation, laptop.key).to_json()


def verify():
    result = collector_command("verify", "--json", check=False)
    found = json.loads(result.stdout)
    assert result.returncode == bool(found["faults"])
    return found


def change(fleet, statement):
    with fleet.database.write() as tx:
        tx.execute(statement)


def test_heartbeats_a_new_key_and_pruning_are_no_faults(fleet, laptop):
    fleet.enrol("quiet")
    assert verify() == {
        "devices": 2,
        "reports": 4,
        "spans": 7,
        "faults": [],
    }
    for days, left in ((87.5, 3), (1, 2), (1, 1)):
        fleet.pass_time(days)
        prune(fleet.database)
        assert len(fleet.rows(reports)) == left
        assert verify()["faults"] == []
    assert "1 report and" in collector_command("verify", "ana").stdout


@pytest.mark.parametrize("gone", [(1,), (4,), (1, 3, 4), (1, 3, 4, 5)])
def test_deleted_reports_are_missed_though_the_agent_names_no_predecessor(fleet, laptop, gone):
    change(fleet, reports.delete().where(reports.c.sequence.in_(gone)))
    assert f"lacks {len(gone)} of the 4 reports" in str(verify()["faults"])
    fleet.pass_time(100)
    prune(fleet.database)
    assert f"lacks {len(gone)} of" in str(verify()["faults"])


def test_each_kind_of_damage_is_found(fleet, laptop):
    stored = fleet.rows(reports)
    envelope = dsse.Envelope.from_json(gzip.decompress(stored[1].envelope))
    edited = replace(envelope, payload=envelope.payload.replace(b"1.0.16", b"1.0.15"))
    third = reports.update().where(reports.c.sequence == 3)
    damage = {
        "not made by the expected key": third.values(envelope=gzip.compress(edited.to_json())),
        "stored bytes are damaged": third.values(envelope=stored[1].envelope[:-9]),
        "not the report that was accepted": third.values(envelope=stored[0].envelope),
        "out of order": third.values(sequence=9),
        "not enrolled": third.values(device_id="f" * 32),
        "current inventory is missing": reports.delete().where(reports.c.sequence == 5),
        "no signed report backs": sightings.update().values(version="1.0.15"),
        "backs span": reports.delete().where(reports.c.sequence == 3),
        "its keys": device_keys.delete().where(device_keys.c.public_key == laptop.key.public.hex),
        "not handed over": device_keys.insert().values(
            public_key=SigningKey.generate().public.hex, device_id=laptop.id, added_at=0
        ),
        "one was not handed": rotations.update().values(envelope=self_signed(laptop)),
        "keys are damaged": device_keys.insert().values(
            public_key="zz", device_id=laptop.id, added_at=0
        ),
    }
    tables = {table: fleet.rows(table) for table in (reports, sightings, device_keys, rotations)}
    for problem, statement in damage.items():
        change(fleet, statement)
        assert problem in str(verify()["faults"])
        change(fleet, statement.table.delete())
        change(
            fleet, statement.table.insert().values([r._asdict() for r in tables[statement.table]])
        )
    assert verify()["faults"] == []
