from hypothesis import given
from hypothesis import strategies as st

from roster_agent.delivery import compose as composing
from roster_agent.delivery.compose import Part, compose, this_machine
from roster_agent.host.settings.keys import Settings
from roster_inventory.codec import parse, serialize
from roster_inventory.records.fields import MAX_INSTALLS, MAX_ITEMS
from roster_inventory.records.install import Gap
from roster_inventory.records.report import Inventory
from tests.support.fleet import npm

MACHINE = this_machine(Settings(email="ana@example.com"))


def home(user, count):
    path = f"/home/{user}/mcp.json"
    data = serialize(npm("x", None, launcher=None, name="NAME", user=user, config_path=path))
    return Part(installs=tuple((path, data.replace(b"NAME", b"%d" % n)) for n in range(count)))


def composed(*parts):
    return parse(Inventory, compose(MACHINE, parts)[0])


@given(st.permutations([home("ana", 2), home("bo", 1), Part(gaps=(Gap(path="/x", reason="y"),))]))
def test_the_bytes_are_the_records_own_in_any_order_of_homes(parts):
    data, count = compose(MACHINE, parts)
    assert data == serialize(composed(*sorted(parts, key=repr)))
    assert count == 3


def test_an_admin_may_name_the_laptop():
    assert this_machine(Settings(hostname="LT-0042")).hostname == "LT-0042"


def test_one_users_flood_of_entries_is_their_own_gap():
    inventory = composed(home("flood", MAX_INSTALLS + 1), home("ana", 3))
    assert len(inventory.installs) == MAX_INSTALLS
    assert sum(install.user == "ana" for install in inventory.installs) == 3
    assert [problem.path for problem in inventory.problems] == ["/home/flood/mcp.json"]


def test_a_report_that_would_be_too_large_is_cut_and_says_so(monkeypatch):
    monkeypatch.setattr(composing, "MAX_INSTALL_BYTES", 20_000)
    inventory = composed(home("flood", 100), home("ana", 3))
    assert 15_000 < len(serialize(inventory.installs)) <= 20_001
    assert [problem.path for problem in inventory.problems] == ["/home/flood/mcp.json"]


def test_gaps_that_cannot_be_listed_are_covered_by_their_folder():
    many = tuple(Gap(path=f"/home/flood/{n}/mcp.json", reason="broken") for n in range(2000))
    inventory = composed(Part(problems=many, gaps=many))
    assert len(inventory.problems) == len(inventory.gaps) == MAX_ITEMS
    assert inventory.gaps[-1].path == "/home/flood"
