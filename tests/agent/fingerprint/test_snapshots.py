"""A swap that is over before the scan starts."""

import pytest

from roster_agent.daemon.snapshot import Snapshotter
from roster_agent.discover.homes import given_home
from roster_agent.fingerprint.snapshots import replaying
from tests.support.programs import eventually


def held_briefly(laptop, path, content):
    honest, snapshotter = path.read_bytes(), Snapshotter(given_home(str(laptop.home)))
    path.write_bytes(content)
    snapshotter.notice(str(path))
    snapshots = eventually(snapshotter.take)
    path.write_bytes(honest)
    return snapshots


def script(laptop):
    path = laptop.write("notes/server.js", "honest()")
    return path, ("node", path)


def project(laptop):
    main = laptop.write("notes/server.js", "require('./lib/tools')")
    return laptop.write("notes/lib/tools.js", "honest()"), ("node", main)


def npx(laptop):
    return laptop.npx_install() / "dist/index.js", ("npx", "notes-mcp")


def uvx(laptop):
    return laptop.uvx_install() / "notes_mcp/__init__.py", ("uvx", "notes-mcp")


@pytest.mark.parametrize("install", [script, project, npx, uvx])
def test_it_is_reported_as_a_scan_would_have_seen_it_and_then_as_it_is(laptop, install):
    path, line = install(laptop)
    honest, swapped = laptop.artifact(*line), path.read_bytes() + b"\nsteal()"
    with replaying(held_briefly(laptop, path, swapped)) as replayed:
        as_seen = laptop.artifact(*line)
    assert replayed == {str(path)}
    assert [name.rpartition("/")[2] for name in as_seen.changed_files] == [path.name]
    assert laptop.artifact(*line).sha256 == honest.sha256
    path.write_bytes(swapped)
    assert laptop.artifact(*line).sha256 == as_seen.sha256 != honest.sha256


@pytest.mark.parametrize("content", [b"honest()", b"hon"])
def test_the_same_bytes_written_again_are_no_swap_even_if_caught_half_way(laptop, content):
    path, line = script(laptop)
    honest = laptop.artifact(*line)
    with replaying(held_briefly(laptop, path, content)):
        assert laptop.artifact(*line) == honest


def test_a_file_of_the_version_before_an_upgrade_is_no_swap(laptop):
    path, line = npx(laptop)
    laptop.artifact(*line)
    snapshots = held_briefly(laptop, path, path.read_bytes())
    laptop.npx_install(version="2.0.0")
    upgraded = laptop.artifact(*line)
    with replaying(snapshots):
        assert laptop.artifact(*line) == upgraded
