"""What one account has too much of waits, and holds up no other's."""

from dataclasses import replace
from pathlib import Path

from roster_agent.host.state.readings import WAITING, Readings
from roster_collector.rules.rate_limit import RATES, Rate
from roster_inventory.codec import serialize
from tests.support.fleet import npm
from tests.support.readings import reading


def test_calls_of_a_later_home_pass_one_that_is_over_its_share(laptop, relay, monkeypatch):
    monkeypatch.setitem(RATES, "calls", Rate(burst=4, per_day=1))
    laptop.logs(9)
    (path,) = Path(laptop.state.folder("calls")).glob("*.batch")
    path.with_name(f"f{path.name[1:]}").write_text(path.read_text().replace('"dev"', '"zoe"'))
    path.unlink()
    laptop.logs(1, 2, 3, 4)
    laptop.logs(5)
    laptop.reports("notes")
    assert relay.query("SELECT user FROM calls ORDER BY user") == ["dev"] * 4 + ["zoe"]
    assert len(list(path.parent.glob("*.batch"))) == 1


def test_facts_of_a_later_home_pass_one_that_is_over_its_share(laptop, relay, monkeypatch):
    monkeypatch.setitem(RATES, "facts", Rate(burst=50_000, per_day=1))
    readings = Readings(laptop.state)
    # The largest leaves last.
    for name, user in (("a", "dev"), ("b", "dev"), ("c", "dev"), ("d", f"zoe {hex(7**99)}")):
        readings.add(npm(name).artifact, serialize(replace(reading(npm(name)), user=user)))
    laptop.reports("notes")
    assert npm("d").artifact.sha256 in relay.query("SELECT sha256 FROM readings")
    assert len(readings.paths(WAITING)) == 2
    assert sum(path == "/v1/facts" for _, path in relay.requests) == 3
