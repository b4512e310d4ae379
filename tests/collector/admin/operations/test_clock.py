import time

import pytest

from roster_collector.admin.access.tokens import authenticate, create_api_token
from roster_collector.admin.operations.pruning import prune, prune_when_due
from roster_collector.admin.operations.retention import take_turn
from roster_collector.fleet.jobs.clock import trust_clock
from roster_collector.fleet.jobs.clock_repair import reschedule
from roster_collector.fleet.jobs.timers import run_timers
from roster_collector.rules.rate_limit import RateLimits
from roster_collector.store import settings
from roster_collector.store.tables.core import decisions, reports, sightings
from roster_collector.store.tables.settings import advisory_feed
from tests.collector.ingest.test_calls import link, send
from tests.support.commands import collector_command
from tests.support.fleet import DAY, LEAD, npm


def with_three_reports(fleet):
    ana = fleet.enrol("ana")
    for name in ("a", "b", "notes"):
        ana.report(npm(name))
    return ana


def standing(fleet):
    devices = [(device["status"], device["last_seen"]) for device in fleet.devices()]
    return fleet.kinds(), fleet.servers(), devices, fleet.rows(sightings)


def run_for(fleet, days):
    for _ in range(days // 2):
        fleet.now += 2 * DAY
        run_timers(fleet.database)


@pytest.mark.parametrize("days", [40, 100, 400])
def test_a_jump_deletes_nothing_and_leaves_no_trace_once_it_is_taken_back(fleet, days):
    ana, idle = with_three_reports(fleet), fleet.enrol("idle")
    idle.report(npm("notes"))
    fleet.approve("notes")
    take_turn(fleet.database)
    run_timers(fleet.database)
    before = standing(fleet)
    for _ in range(2):
        fleet.now += days * DAY
        ana.heartbeat()
        run_timers(fleet.database)
        prune_when_due(fleet.database)
        assert not any(prune(fleet.database).values())
        fleet.now -= days * DAY
        run_timers(fleet.database)
        assert standing(fleet) == before
    fleet.now += DAY
    assert take_turn(fleet.database)


def test_after_a_long_downtime_only_the_days_that_were_seen_count(fleet):
    with_three_reports(fleet)
    run_for(fleet, 10)
    fleet.now += 400 * DAY
    run_for(fleet, 78)
    assert prune(fleet.database)["reports"] == 0
    run_for(fleet, 6)
    assert prune(fleet.database)["reports"] == 2


def test_an_admin_can_say_that_the_time_really_passed(fleet):
    fleet.now = int(time.time()) - 400 * DAY
    with_three_reports(fleet)
    assert "400 days ahead" in collector_command("prune").stderr
    assert len(fleet.rows(reports)) == 3
    assert "ahead" not in collector_command("prune", "--trust-clock").stderr
    assert (len(fleet.rows(reports)), fleet.rows(decisions)[-1].action) == (1, "trust-clock")


def test_a_clock_that_was_set_back_may_return(fleet):
    with_three_reports(fleet)
    fleet.pass_time(91)
    for days in (-5000, 5000):
        fleet.now += days * DAY
        run_timers(fleet.database)
    assert prune(fleet.database)["reports"] == 2


def test_what_arrived_while_the_clock_was_behind_is_not_pruned_as_old(fleet):
    ana = with_three_reports(fleet)
    send(ana, link(1))
    run_timers(fleet.database)
    for days in (-5000, 5000):
        fleet.now += days * DAY
        run_timers(fleet.database)
        if days < 0:
            send(ana, link(2))
            with_three_reports(fleet)
    assert not any(prune(fleet.database).values())
    fleet.pass_time(91)
    deleted = prune(fleet.database)
    assert (deleted["reports"], deleted["calls"]) == (4, 2)


def test_nothing_waits_for_a_day_that_a_wrong_clock_named(fleet):
    fleet.now += 400 * DAY
    take_turn(fleet.database)
    with fleet.database.write() as tx:
        settings.save(tx, advisory_feed, url="https://osv.example", due_at=tx.now, etags={})
    spent = {"bytes": 2**30, "at": fleet.now}
    fleet.now -= 400 * DAY
    assert take_turn(fleet.database)
    with fleet.database.write() as tx:
        reschedule(tx)
    assert fleet.rows(advisory_feed)[0].due_at == fleet.now
    assert RateLimits(spent, fleet.now).wait("bytes") == 0


@pytest.mark.parametrize("ending", ["put back", "trusted", "a week"])
def test_timers_that_wait_for_the_clock_are_an_alert(fleet, ending):
    run_timers(fleet.database)
    fleet.now += 400 * DAY
    run_timers(fleet.database)
    assert "400 days ahead" in fleet.alert("clock-jump")["evidence"][0]["summary"]
    if ending == "put back":
        fleet.now -= 400 * DAY
    elif ending == "trusted":
        with fleet.database.write() as tx:
            trust_clock(tx)
    run_for(fleet, 8 if ending == "a week" else 2)
    assert not fleet.alerts("clock-jump")


def test_a_token_made_during_a_jump_lasts_no_longer_for_it(fleet):
    for days in (0, 400, -400):
        fleet.now += days * DAY
        run_timers(fleet.database)
        if days > 0:
            with fleet.database.write() as tx:
                token = create_api_token(tx, LEAD, "job", "admin", 1, holder=None)["token"]
    for is_valid in (True, False):
        with fleet.database.read() as tx:
            assert bool(authenticate(tx, token)) == is_valid
        fleet.now += DAY
