import pytest
from hypothesis import given
from hypothesis import strategies as st

from roster_agent.daemon.pacing import (
    DEBOUNCE_SECONDS,
    LOCK_SECONDS,
    MAX_BACKOFF,
    MAX_DATA_PATIENCE,
    MAX_PATIENCE,
    ScanPacer,
    retry_delay,
)

LOG = "/notes/*.log"


def rewritten_constantly(seconds, sort=LOG):
    """A pacer after that long of fruitless rewrites, the time, and how many scans they cost."""
    pacer, now, scans = ScanPacer(), 0.0, 0
    while now < seconds:
        pacer.changed(sort, now)
        now = pacer.due + 0.3
        pacer.end(pacer.begin(), found_news=False, now=now)
        scans += 1
    return pacer, now, scans


def test_constant_rewrites_cost_few_scans_and_are_still_looked_at():
    pacer, now, scans = rewritten_constantly(3600)
    assert scans < 3600 / MAX_DATA_PATIENCE
    pacer.changed(LOG, now)
    assert pacer.due == pytest.approx(now + MAX_DATA_PATIENCE)


@pytest.mark.parametrize("sort", ["/notes/*.js", "/home/ana/.cursor/mcp.json"])
def test_harmless_writes_buy_less_than_a_second_for_code_or_a_config(sort):
    pacer, now, _ = rewritten_constantly(600, sort)
    pacer.changed(sort, now)
    assert pacer.due == pytest.approx(now + MAX_PATIENCE)
    assert pacer.due < now + 1


def test_they_delay_no_other_file():
    pacer, now, _ = rewritten_constantly(600)
    pacer.changed(LOG, now)
    pacer.changed("server.js", now)
    assert pacer.due == now + DEBOUNCE_SECONDS


def test_a_real_change_ends_the_patience():
    pacer, now, _ = rewritten_constantly(600)
    pacer.changed(LOG, now)
    pacer.end(pacer.begin(), found_news=True, now=now)
    pacer.changed(LOG, now)
    assert pacer.due == now + DEBOUNCE_SECONDS


def test_a_stream_of_changes_cannot_put_the_scan_off():
    pacer = ScanPacer()
    for step in range(100):
        pacer.changed("server.js", step / 100)
    assert pacer.due == DEBOUNCE_SECONDS


@given(st.integers(1, 10**6), st.none() | st.integers(1, 3600))
def test_retries_are_never_hot_nor_sooner_than_asked(failures, retry_after):
    assert (retry_after or 1) <= retry_delay(failures, retry_after) <= max(MAX_BACKOFF, 4500)
    assert retry_delay(failures, None) <= MAX_BACKOFF


def test_servers_that_start_together_share_a_scan_and_delay_no_edit():
    pacer = ScanPacer()
    for number in range(5):
        pacer.changed(f"/_npx/{number}/concurrency.lock", number / 10)
    assert pacer.due == LOCK_SECONDS
    pacer.changed("/notes/*.js", 0.5)
    assert pacer.due == 0.5 + DEBOUNCE_SECONDS
