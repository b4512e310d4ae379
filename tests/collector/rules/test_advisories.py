import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from roster_collector.integrations.osv.records import read_osv
from roster_collector.rules.advisories import Advisory
from roster_inventory.codec import parse
from tests.support.advisories import FASTMCP, INSPECTOR, MCP_REMOTE, POSTMARK, osv

TWO_BRANCHES = osv("X-1", "a", "fixed 2.1.0", "introduced 2.0.0", "introduced 0", "fixed 1.4.0")
UP_TO = osv("X-2", "a", "last_affected 1.2.0", "introduced 1.2.0")
LISTED = osv("X-3", "a", ecosystem="PyPI", versions=["1.0", "odd"])
LIMITED = osv("X-4", "a", "introduced 1.0.0", "limit 2.0.0")
EVERY_VERSION = osv("MAL-1", "a", "introduced 0")
GO = osv("X-5", "example.com/a", "introduced 0", "fixed 1.2.0", ecosystem="Go")


def read(record):
    ((_, _, document),) = read_osv(json.dumps(record).encode())[0].packages
    return parse(Advisory, document)


@pytest.mark.parametrize(
    ("record", "affected", "clear", "possibly"),
    [
        (POSTMARK, "1.0.16 1.0.18 1.0.100 2.0.0", "1.0.15 1.0.2 1.0.16-rc.1", "latest"),
        (MCP_REMOTE, "0.0.5 0.1.9 0.1.15 0.1.16-0", "0.0.4 0.1.16 0.1.16+build 0.2.0", ""),
        (INSPECTOR, "0.0.0-dev 0.9.0 0.14.0", "0.14.1 0.100.0", ""),
        (FASTMCP, "2.9.2 2.13.3.post1 2.14.0rc1", "2.14 2.14.0 2.14.0.post1 1!0.1", "main"),
        (TWO_BRANCHES, "1.3.9 2.0.0", "1.4.0 1.9.0 2.1.0", ""),
        (UP_TO, "1.2.0", "1.1.9 1.2.1", ""),
        (LISTED, "1.0 1.0.0 odd", "1.0.1", ""),
        (LIMITED, "1.5.0", "2.0.0 0.9.0", ""),
        (GO, "v1.1.9 v0.0.0-20250101000000-abcdef123456", "v1.2.0", ""),
    ],
)
def test_versions_are_placed_in_their_ecosystems_order(record, affected, clear, possibly):
    wanted = {"affected": affected, "clear": clear, "possibly": possibly}
    verdicts = {version: name for name, text in wanted.items() for version in text.split()}
    verdicts[None] = "possibly"
    assert {version: read(record).judge(version) for version in verdicts} == verdicts


def test_malware_in_every_version_needs_no_version():
    assert read(EVERY_VERSION).judge(None) == "affected"


@given(st.data(), st.sets(st.integers(1, 30), min_size=1), st.integers(0, 31))
def test_the_order_of_events_in_the_file_does_not_matter(data, bounds, minor):
    kinds = ("introduced", "fixed")
    events = [f"{kinds[n % 2]} 1.{bound}.0" for n, bound in enumerate(sorted(bounds))]
    found = read(osv("X-1", "a", *data.draw(st.permutations(events))))
    inside = sum(bound <= minor for bound in bounds) % 2
    assert found.judge(f"1.{minor}.0") == ("affected" if inside else "clear")


@pytest.mark.parametrize(
    ("record", "severity"),
    [
        (POSTMARK, "critical"),
        (UP_TO | {"database_specific": {"severity": "LOW", "cwe_ids": ["CWE-506"]}}, "critical"),
        (UP_TO | {"aliases": ["MAL-2025-1"]}, "critical"),
        (UP_TO | {"database_specific": {"severity": "MODERATE"}}, "medium"),
        (FASTMCP, "high"),
        (UP_TO, "medium"),
    ],
)
def test_malware_is_critical_whatever_its_rating(record, severity):
    assert read(record).severity == severity


def test_commit_ranges_and_other_ecosystems_are_left_out():
    git = osv("X-1", "a", "introduced 0", "fixed 0a1b2c")
    git["affected"][0]["ranges"][0]["type"] = "GIT"
    records = read_osv(json.dumps([git, osv("X-2", "a", "introduced 0", ecosystem="Hex")]).encode())
    assert [record.packages for record in records] == [[], []]
