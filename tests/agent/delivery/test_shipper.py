import os
import random
import shutil
import time
from pathlib import Path

import pytest

from roster_agent.delivery.device import connect
from roster_agent.delivery.outcome import DeliveryError
from roster_agent.delivery.shipper import MAX_FAILURES
from roster_agent.host.state import spool
from roster_inventory.records.report import payload_digest
from tests.support.commands import collector_command
from tests.support.disks import fill
from tests.support.relay import LOSE_ANSWER, PASS, Laptop, payload_of, refusal

DOWN = refusal(503, "unavailable")


def never(path, headers, body):
    return refusal(400, "malformed", refused=payload_digest(payload_of(body)))


def spool_files(laptop):
    return sorted(Path(laptop.state.path, "spool").iterdir())


def test_a_laptop_enrols_itself_and_then_sends_heartbeats_until_something_changes(laptop, relay):
    laptop.reports("a")
    assert not laptop.finds("a")
    laptop.reports("a")
    laptop.reports("a", "b")
    assert [bool(report["inventory"]) for report in relay.accepted] == [True, False, True]
    assert [report["sequence"] for report in relay.accepted] == [1, 2, 3]
    assert len(spool_files(laptop)) == 1


def test_what_came_and_went_during_an_outage_arrives_in_order(laptop, relay):
    relay.outage = DOWN
    for names in (["a"], ["a", "bad"], ["a"]):
        laptop.finds(*names)
        assert "unavailable" in laptop.ships().error
    assert laptop.status.waiting == 3
    relay.outage = PASS
    laptop.reports("a")
    assert relay.names() == [["a"], ["a", "bad"], ["a"]]
    assert laptop.status.waiting == 0


def test_after_a_lost_acknowledgement_the_very_same_report_is_sent(laptop, relay):
    laptop.reports("a")
    laptop.finds("b")
    relay.faults = [LOSE_ANSWER]
    assert laptop.ships().error
    assert laptop.ships().error is None
    assert relay.accepted[1] == relay.accepted[2]
    assert relay.query("SELECT sequence FROM reports") == [1, 2]


@pytest.mark.parametrize(
    "answer",
    [
        (200, {}, b"<html>Welcome to the hotel</html>"),
        (200, {}, b'{"sequence": 0}'),
        (200, {}, b'{"sequence": 9, "x": "%b"}' % (b"x" * 100_000)),
        (307, {"Location": "/v1/reports"}, b""),
        (400, {}, b"Bad Request"),
        (400, {}, b'{"error": "gateway", "reason": "blocked"}'),
        (403, {}, b"Forbidden"),
        (413, {}, b"<html>Request Entity Too Large</html>"),
        refusal(400, "malformed"),
        refusal(400, "malformed", refused="a" * 32),
        refusal(403, "revoked"),
        refusal(403, "revoked", refused="a" * 32),
        refusal(413, "too-large"),
        refusal(415, "unsupported"),
        refusal(409, "resync"),
        refusal(418, "from-a-newer-collector"),
    ],
    ids=lambda answer: f"{answer[0]}-{answer[2][:24].decode()}",
)
def test_an_answer_that_settles_nothing_leaves_the_report_waiting(laptop, relay, answer):
    laptop.reports("a")
    laptop.finds("b")
    relay.faults = [answer]
    assert laptop.ships().error
    assert laptop.status.waiting == 1
    laptop.reports("b")
    assert relay.names() == [["a"], ["b"]]


def test_a_newer_collector_may_say_more(laptop, relay):
    laptop.reports("a")
    relay.faults = [(200, {}, b'{"sequence": 2, "policy": {"new": true}}')]
    laptop.reports("b")


def test_a_report_that_is_never_accepted_is_set_aside_and_counted(laptop, relay):
    laptop.reports("a")
    laptop.finds("refused")
    relay.faults = [never]
    laptop.reports("c")
    assert relay.names() == [["a"], ["c"]]
    assert relay.accepted[-1]["dropped"] == laptop.status.refused == 1
    assert "refused" in Path(laptop.state.file("refused.json")).read_text()


@pytest.mark.parametrize("status", [413, 500])
def test_a_report_that_chokes_a_proxy_or_the_collector_gives_way_in_the_end(laptop, relay, status):
    laptop.reports("a")
    for name in ("choking", "behind"):
        laptop.finds(name)
    no = status, {}, b"<html>No</html>"
    relay.faults = [*[no] * MAX_FAILURES, PASS, no]
    for _ in range(MAX_FAILURES - 1):
        assert laptop.ships().error
    assert laptop.status.waiting == 2
    assert laptop.ships().error
    laptop.reports("c")
    assert relay.names() == [["a"], ["behind"], ["c"], ["choking"], ["c"]]
    assert relay.accepted[1]["dropped"] == 1


def test_an_outage_that_answers_500_to_everything_costs_no_report(laptop, relay):
    laptop.reports("a")
    for name in "bcd":
        laptop.finds(name)
    relay.outage = 500, {}, b"<html>No</html>"
    for _ in range(MAX_FAILURES + 2):
        assert laptop.ships().error
    relay.outage = PASS
    laptop.reports("d")
    assert relay.names() == [["a"], ["b"], ["c"], ["d"]]


def test_the_newest_report_waits_however_long_it_chokes(laptop, relay):
    laptop.reports("a")
    laptop.finds("b")
    relay.faults = [(500, {}, b"")] * (MAX_FAILURES + 1)
    while relay.faults:
        assert laptop.ships().error
    assert laptop.status.waiting == 1
    laptop.reports("b")
    assert relay.accepted[-1]["dropped"] == 0


def test_no_heartbeat_vouches_for_an_inventory_that_a_refused_one_replaced(laptop, relay):
    laptop.reports("a")
    laptop.finds("b")
    relay.faults = [never]
    assert "set aside" in laptop.ships().error
    laptop.reports("b")
    assert relay.names() == [["a"], ["b"]]


def test_a_full_spool_keeps_the_newest_and_says_what_it_dropped(laptop, relay, monkeypatch):
    monkeypatch.setattr(spool, "MAX_ENTRIES", 3)
    for name in "abcdefg":
        laptop.finds(name)
    laptop.reports("g")
    assert relay.names() == [["e"], ["f"], ["g"]]
    assert relay.query("SELECT dropped FROM devices") == [4] == [laptop.status.dropped]


def test_the_newest_report_is_kept_even_if_it_alone_fills_the_spool(laptop, relay):
    laptop.set(spool_megabytes=0)
    laptop.finds("a")
    laptop.reports("b")
    assert relay.names() == [["b"]]


@pytest.mark.parametrize("keep", [0, 10, -1])
@pytest.mark.parametrize(("which", "expected"), [(0, [["b"]]), (1, [["a"], ["b"]])])
def test_a_cut_off_spool_file_costs_only_itself(laptop, relay, keep, which, expected):
    laptop.finds("a")
    laptop.finds("b")
    victim = spool_files(laptop)[which]
    victim.write_bytes(victim.read_bytes()[:keep])
    laptop.reports("b")
    assert relay.names() == expected
    assert laptop.status.dropped == 1


def test_settings_that_were_never_readable_are_a_gap_and_remove_nothing(laptop, relay):
    laptop.reports("a")
    laptop.set(complete=False)
    laptop.reports()
    assert {"coverage-gap", "unpinned"} <= relay.alert_kinds()


def test_a_damaged_checkpoint_is_rebuilt_from_the_collector(laptop, relay):
    for name in "abc":
        laptop.reports(name)
    Path(laptop.state.file("ledger.json")).write_text('{"vers')
    laptop.reports("d")
    assert relay.names()[-1] == ["d"]
    assert laptop.status.dropped == 0
    assert "device-cloned" not in relay.alert_kinds()


def test_filling_the_disk_does_not_silence_the_agent(small_disk, relay):
    laptop = Laptop(small_disk / "state", relay)
    laptop.reports("a")
    for names in (["a", "b"], ["c"]):
        ballast = fill(small_disk)
        laptop.reports(*names)
        assert "memory only" in laptop.recorder.problem
    ballast.unlink()
    laptop.reports("c")
    assert laptop.recorder.problem is None
    assert relay.names() == [["a"], ["a", "b"], ["c"]]


def test_a_restored_collector_is_sent_the_inventory_that_it_lost(laptop, relay):
    laptop.reports("a")
    backup = relay.backup()
    laptop.reports("b")
    relay.restore(backup)
    laptop.reports("b")
    assert relay.names() == [["a"], ["b"], ["b"]]
    assert "device-cloned" not in relay.alert_kinds()


def test_a_collector_that_forgot_the_device_needs_a_token(laptop, relay):
    backup = relay.backup()
    laptop.reports("a")
    device_id = laptop.status.device_id
    relay.restore(backup)
    laptop.set(token=None)
    assert "does not know this device" in laptop.ships().error
    laptop.set(token=relay.token)
    laptop.reports("a")
    assert relay.query("SELECT id FROM devices") == [device_id]
    assert relay.names() == [["a"], ["a"]]


def test_a_laptop_restored_from_its_backup_renumbers_what_it_has(laptop, relay, tmp_path):
    laptop.reports("a")
    shutil.copytree(laptop.state.path, tmp_path / "restored")
    laptop.reports("b")
    laptop.reports("c")
    restored = Laptop(tmp_path / "restored", relay)
    restored.finds("x")
    restored.reports("y")
    assert relay.names()[-2:] == [["x"], ["y"]]
    assert "device-cloned" not in relay.alert_kinds()


def test_a_cloned_disk_is_noticed_and_can_become_its_own_device(laptop, relay, tmp_path):
    laptop.reports("a")
    shutil.copytree(laptop.state.path, tmp_path / "clone")
    clone = Laptop(tmp_path / "clone", relay)
    for _ in range(4):
        laptop.reports("a")
        clone.reports("b")
    assert "device-cloned" in relay.alert_kinds()
    with connect(clone.state, clone.settings, 30) as device:
        device.enrol(relay.token, by_admin=True, new_identity=True)
    clone.reports("b")
    assert set(relay.query("SELECT id FROM devices")) == {
        laptop.status.device_id,
        clone.status.device_id,
    }
    assert laptop.status.device_id != clone.status.device_id


def test_a_revoked_device_stops_for_good(laptop, relay):
    laptop.reports("a")
    collector_command("device", "revoke", laptop.status.device_id)
    assert "revoked" in laptop.ships().error
    relay.requests.clear()
    assert "revoked" in laptop.ships().error
    assert (relay.requests, laptop.status.revoked) == ([], True)


def test_a_rebuilt_collector_is_trusted_only_with_a_new_token(laptop, relay):
    laptop.reports("a")
    welcome = b'{"device_id": "%b", "collector_key": "%b", "sequence": 0}' % (b"a" * 32, b"b" * 64)
    relay.faults = [refusal(401, "unknown-device"), (200, {}, welcome)]
    assert "not the collector that this device enrolled with" in laptop.ships().error
    laptop.set(token="pushed-by-the-admin")
    relay.faults = [refusal(401, "unknown-device"), (200, {}, welcome), DOWN]
    laptop.ships()
    assert laptop.status.device_id == "a" * 32


def test_a_rotated_key_keeps_the_device_and_survives_a_restore(laptop, relay):
    laptop.reports("a")
    backup, first = relay.backup(), relay.query("SELECT id || public_key FROM devices")
    laptop.rotates()
    laptop.rotates()
    laptop.reports("b")
    rotated = relay.query("SELECT id || public_key FROM devices")
    assert rotated != first
    assert rotated[0][:32] == first[0][:32]
    relay.restore(backup)
    laptop.reports("c")
    assert relay.query("SELECT id || public_key FROM devices") == rotated


@pytest.mark.parametrize("fault", [LOSE_ANSWER, DOWN])
def test_an_interrupted_rotation_finishes_by_itself(laptop, relay, fault):
    laptop.reports("a")
    relay.faults = [fault]
    with pytest.raises(DeliveryError):
        laptop.rotates()
    laptop.reports("b")
    laptop.reports("c")
    assert len(relay.query("SELECT public_key FROM device_keys")) == 2


def test_an_old_key_rotates_and_an_older_collector_still_gets_reports(laptop, relay, monkeypatch):
    laptop.set(rotate_key_days=30)
    laptop.reports("a")
    later = time.time() + 31 * 86_400
    monkeypatch.setattr(time, "time", lambda: later)
    relay.faults = [PASS, (404, {}, b"Not Found")]
    laptop.reports("b")
    assert len(relay.query("SELECT public_key FROM device_keys")) == 1
    laptop.reports("c")
    laptop.reports("d")
    assert len(relay.query("SELECT public_key FROM device_keys")) == 2


def test_a_clock_that_jumps_by_days_changes_no_order(laptop, relay, monkeypatch):
    now = time.time()
    for name, days in (("a", 9), ("b", -40), ("c", 0)):
        monkeypatch.setattr(time, "time", lambda days=days: now + days * 86_400)
        laptop.finds(name)
    laptop.reports("c")
    assert relay.names() == [["a"], ["b"], ["c"]]


@pytest.mark.parametrize("seed", range(3))
def test_every_inventory_is_stored_once_whatever_the_network_does(laptop, relay, seed):
    chance = random.Random(seed)
    relay.faults = chance.choices([PASS, PASS, LOSE_ANSWER, DOWN, (200, {}, b"portal")], k=25)
    for number in range(12):
        laptop.finds(f"server-{number}")
        if chance.random() < 0.6:
            laptop.ships()
    while laptop.status.waiting:
        laptop.ships()
    assert len(relay.query("SELECT sequence FROM reports")) == 12
    assert list(dict.fromkeys(name for [name] in relay.names())) == [
        f"server-{number}" for number in range(12)
    ]


def test_state_is_private_and_holds_no_token(laptop, relay):
    laptop.reports("a")
    for path in Path(laptop.state.path).rglob("*"):
        assert os.name == "nt" or not path.stat().st_mode & 0o077
        assert path.is_dir() or relay.token.encode() not in path.read_bytes()
