"""The device routes, over HTTP: whatever is refused changes nothing."""

import gzip
import json
from dataclasses import replace

import pytest
from starlette.testclient import TestClient

from roster_collector.admin.access.tokens import create_token, revoke_token
from roster_collector.admin.review import devices
from roster_collector.admin.review.subjects import find_device
from roster_collector.store.tables import core
from roster_collector.web.app import create_app
from roster_collector.web.devices.routes import device_routes
from roster_inventory.codec import serialize
from roster_inventory.records import report as wire
from roster_signing import dsse
from roster_signing.keys import SigningKey
from tests.support.fleet import DAY, LEAD, Laptop, npm


@pytest.fixture
def post(fleet):
    client = TestClient(create_app(device_routes(fleet.database)))
    return lambda body, route=wire.REPORT_ROUTE, **headers: client.post(
        route, content=body, headers={k.replace("_", "-"): v for k, v in headers.items()}
    )


def everything(fleet):
    return {table.name: fleet.rows(table) for table in core.metadata.tables.values()}


def refusal(answer):
    assert answer.json()["reason"]
    return answer.status_code, answer.json()["error"]


def edited(body, **fields):
    return json.dumps(json.loads(body) | fields).encode()


def signed(laptop, payload, kind=wire.REPORT_TYPE, key=None):
    return dsse.sign(kind, payload, key or laptop.key, keyid=laptop.id).to_json()


def payload_of(body):
    return dsse.Envelope.from_json(body).payload


BAD_REPORTS = {
    "empty": (400, "malformed", lambda ana, good: b""),
    "not json": (400, "malformed", lambda ana, good: b"\xff\xfe{"),
    "cut off": (400, "malformed", lambda ana, good: good[:-20]),
    "nested": (400, "malformed", lambda ana, good: b"[" * 200_000),
    "many values": (400, "malformed", lambda ana, good: edited(good, extra=[0] * 5000)),
    "unsigned": (400, "malformed", lambda ana, good: edited(good, signatures=[])),
    "other payload": (401, "bad-signature", lambda ana, good: edited(good, payload="e30=")),
    "other key": (
        401,
        "bad-signature",
        lambda ana, good: signed(ana, payload_of(good), key=SigningKey.generate()),
    ),
    "other type": (
        415,
        "unsupported",
        lambda ana, good: signed(ana, payload_of(good), wire.ENROLMENT_TYPE),
    ),
    "signed junk": (400, "malformed", lambda ana, good: signed(ana, b'{"sequence": -1}')),
    "signed nesting": (400, "malformed", lambda ana, good: signed(ana, b"[" * 200_000)),
    "as another device": (
        401,
        "bad-signature",
        lambda ana, good: ana.sign(ana.inventory(), device_id="ab" * 16),
    ),
    "huge number": (400, "malformed", lambda ana, good: ana.sign(None, sequence=2**64)),
    "stranger": (
        401,
        "unknown-device",
        lambda ana, good: Laptop(ana.fleet, "stranger").sign(ana.inventory()),
    ),
    "oversized": (413, "too-large", lambda ana, good: good + b" " * wire.MAX_BODY_BYTES),
}


@pytest.mark.parametrize("name", BAD_REPORTS)
def test_a_bad_report_is_refused_with_a_reason_and_changes_nothing(fleet, post, name):
    status, error, make = BAD_REPORTS[name]
    ana = fleet.enrol("ana")
    body = make(ana, ana.sign(ana.inventory(npm("notes"))))
    before = everything(fleet)
    assert refusal(post(body)) == (status, error)
    assert everything(fleet) == before


def test_gzip_is_accepted_and_bounded(fleet, post):
    ana = fleet.enrol("ana")
    packed = gzip.compress(ana.sign(ana.inventory(npm("notes"))))
    bomb = gzip.compress(b" " * (wire.MAX_BODY_BYTES + 1), compresslevel=1)
    assert refusal(post(bomb, content_encoding="gzip")) == (413, "too-large")
    assert refusal(post(packed[:-9], content_encoding="gzip")) == (400, "malformed")
    assert refusal(post(packed, content_encoding="br")) == (415, "unsupported")
    assert refusal(post(iter([packed]))) == (411, "length-required")
    assert post(packed, content_encoding="gzip").json()["sequence"] == 1


def test_a_replay_changes_nothing(fleet, post):
    ana = fleet.enrol("ana")
    captured = [ana.report(npm("notes"))]
    for _ in range(12):
        captured.append(ana.sign(None))
        post(captured[-1])
    ana.report()
    fleet.wait(1)
    before = everything(fleet)
    assert {post(body).status_code for body in captured * 2} == {200, 409}
    assert post(captured[0]).status_code == 200
    assert post(ana.enrolment(fleet.token), wire.ENROLL_ROUTE).json()["sequence"] == 14
    assert everything(fleet) == before


def test_order_is_by_sequence_and_gaps_are_legal(fleet, post):
    ana = fleet.enrol("ana")
    early = ana.sign(ana.inventory(npm("notes")), created_at=fleet.now + 400 * DAY)
    ana.sequence += 10
    assert post(ana.sign(ana.inventory(), created_at=0)).status_code == 200
    answer = post(early)
    assert (*refusal(answer), answer.json()["sequence"]) == (409, "resync", 12)
    assert fleet.servers() == []


def test_a_heartbeat_for_an_unknown_inventory_asks_for_a_full_one(fleet, post):
    ana = fleet.enrol("ana")
    ana.report(npm("notes"))
    assert refusal(post(ana.sign(None, digest="f" * 64))) == (409, "resync")


def test_only_repeated_conflicts_mean_a_clone(fleet, post):
    ana = fleet.enrol("ana")
    for conflicts in range(3):
        assert "device-cloned" not in fleet.kinds()
        twin = ana.sign(ana.inventory(npm(f"twin-{conflicts}")))
        ana.sequence -= 1
        ana.report()
        # Sending the same conflict again and again is still one.
        assert {refusal(post(twin)) for _ in range(4)} == {(409, "resync")}
    assert fleet.alert("device-cloned")["devices"] == [ana.id]
    fleet.wait(6)
    ana.heartbeat()
    fleet.wait(2)
    assert fleet.alerts() == []


def test_enrolment_needs_a_live_token_and_the_key(fleet, post):
    with fleet.database.write() as tx:
        revoked_id, revoked = create_token(tx, LEAD, DAY)
        revoke_token(tx, LEAD, revoked_id)
        _, expired = create_token(tx, LEAD, 1)
    fleet.now += 1
    ana = Laptop(fleet, "ana")
    for token in (revoked, expired, "guess"):
        assert refusal(post(ana.enrolment(token), wire.ENROLL_ROUTE)) == (401, "bad-token")
    stolen = signed(
        ana, payload_of(ana.enrolment(fleet.token)), wire.ENROLMENT_TYPE, SigningKey.generate()
    )
    assert refusal(post(stolen, wire.ENROLL_ROUTE)) == (401, "bad-signature")
    assert fleet.devices() == []
    welcome = post(ana.enrolment(fleet.token), wire.ENROLL_ROUTE).json()
    assert (welcome["device_id"], welcome["collector_key"]) == (ana.id, fleet.collector_key.hex)
    assert fleet.token.rpartition("_")[2] not in repr(everything(fleet))


def test_a_revoked_device_stays_out(fleet, post):
    ana = fleet.enrol("ana")
    ana.report(npm("notes"))
    with fleet.database.write() as tx:
        devices.revoke(tx, LEAD, find_device(tx, ana.id))
    assert fleet.alerts() == []
    assert refusal(post(ana.sign(ana.inventory()))) == (403, "revoked")
    assert refusal(post(ana.enrolment(fleet.token), wire.ENROLL_ROUTE)) == (403, "revoked")


def test_a_key_rotates_only_with_both_signatures_and_never_back(fleet, post):
    ana = fleet.enrol("ana")
    old, new = ana.key, SigningKey.generate()

    def rotation(to, *signers):
        message = serialize(wire.Rotation(device_id=ana.id, public_key=to.public.hex))
        body = dsse.sign(wire.ROTATION_TYPE, message, *signers, keyid=ana.id).to_json()
        return post(body, wire.ROTATE_ROUTE).status_code

    assert [rotation(new, old), rotation(new, new)] == [401, 401]
    assert [rotation(new, old, new), rotation(new, old, new)] == [200, 200]
    assert rotation(old, old, new) == 400
    assert refusal(post(ana.sign(ana.inventory()))) == (401, "bad-signature")
    assert refusal(post(ana.enrolment(fleet.token), wire.ENROLL_ROUTE)) == (401, "bad-signature")
    ana.key = new
    assert post(ana.sign(ana.inventory())).status_code == 200


def test_a_silent_device_is_flagged_then_stops_counting_then_returns(fleet, post):
    ana = fleet.enrol("ana")
    ana.report(npm("notes"))
    fleet.wait(7)
    assert (fleet.alert("device-silent")["server"], len(fleet.alerts())) == (None, 4)
    ana.heartbeat()
    assert "device-silent" not in fleet.kinds()
    fleet.wait(30)
    assert fleet.alerts() == []
    assert refusal(post(ana.sign(None))) == (409, "resync")
    ana.report(npm("notes", build="swapped meanwhile"))
    assert fleet.kinds() == {"new", "unpinned", "ownerless", "rug-pull"}


def test_a_hostname_is_no_identity(fleet):
    first, second = fleet.enrol("same"), fleet.enrol("same")
    first.machine = replace(first.machine, hostname="renamed")
    first.report()
    assert [(d["hostname"], d["id"]) for d in fleet.devices()] == [
        ("renamed", first.id),
        ("same", second.id),
    ]


def test_the_last_token_warns_before_it_ends(fleet):
    fleet.wait(3650 - 15)
    assert fleet.alerts() == []
    fleet.wait(2)
    assert fleet.kinds() == {"token-expiring"}
    with fleet.database.write() as tx:
        create_token(tx, LEAD, 90 * DAY)
    assert fleet.alerts() == []


def test_a_token_in_use_warns_though_another_profile_has_a_later_one(fleet):
    with fleet.database.write() as tx:
        create_token(tx, LEAD, 90 * DAY, "Never used")
        _, fleet.token = create_token(tx, LEAD, 90 * DAY, "Jamf")
    fleet.enrol("ana")
    fleet.wait(80)
    (row,) = fleet.alert("token-expiring")["evidence"]
    assert "(Jamf)" in row["summary"]
    with fleet.database.write() as tx:
        create_token(tx, LEAD, 90 * DAY, "Jamf")
    assert fleet.alerts() == []
