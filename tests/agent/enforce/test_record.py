"""What the agent says of enforcement holds no secret, and has room for every account."""

import pytest

from roster_agent.enforce.stops import fair_share
from roster_inventory.codec import parse, serialize
from roster_inventory.records.enforcement import MAX_ENFORCEMENT_BYTES, Enforcement, Stop
from tests.support.enforcing import Desk, block

KEY = "q8Zr41LmXw07TbVn93Kd"


def test_a_key_in_the_cause_of_an_obstacle_is_withheld(tmp_path, monkeypatch):
    causes = [("cursor hook", "overridden", f"`hooks` in /work/{KEY}/settings.json")]
    monkeypatch.setattr("roster_agent.enforce.applying.company_overrides", lambda _: causes)
    desk = Desk(tmp_path)
    desk.configure("cursor", {"notes": desk.server("notes")})
    desk.scan()
    desk.publish({"notes": block()})
    (stop,) = desk.record().stops
    assert stop.config_path == desk.install("notes").config_path
    assert "`hooks` in" in stop.detail and KEY not in repr(desk.record())


@pytest.mark.parametrize(("count", "length"), [(1500, 1), (400, 4000)])
def test_one_accounts_blocked_entries_crowd_out_no_others(count, length):
    def stop(user, name):
        return Stop(user=user, client="cursor", name=name, config_path="/c", server="npm:a")

    flood = [stop("flood", f"{n}{'a' * length}") for n in range(count)]
    record = serialize(Enforcement(stops=fair_share([flood, [stop("zoe", "notes")]])))
    assert len(record) * 4 / 3 < MAX_ENFORCEMENT_BYTES
    assert {each.user for each in parse(Enforcement, record).stops} == {"flood", "zoe"}
