"""Installs and cache cleanings are quiet at every moment, and posing as one hides nothing."""

import json
import os
import random
import shutil
import time

import pytest

from roster_agent.fingerprint import upkeep
from tests.support.packages import npm_package, write

NPX, UVX = ("npx", "-y", "notes-mcp"), ("uvx", "notes-mcp")


def seen(laptop, *line):
    """A scan that is clearly later than the files."""
    time.sleep(0.05)
    return laptop.artifact(*line)


def point_bin_away(package):
    manifest = json.loads((package / "package.json").read_text())
    write(package / "package.json", manifest | {"bin": {"notes-mcp": "gone.js"}})


def unfinish(package):
    shutil.rmtree(package.parent / ".bin")
    (package.parent / ".package-lock.json").unlink()
    (package.parents[1] / "package.json").unlink()


FAKES = {
    "bin": point_bin_away,
    "manifest": lambda p: (p / "package.json").unlink(),
    "lock": lambda p: (p.parents[1] / "concurrency.lock").mkdir(),
    "aside": lambda p: (p.parent / ".notes-mcp-AbCd1234").mkdir(),
    "root": unfinish,
}


@pytest.mark.parametrize("tarball", [True, False])
@pytest.mark.parametrize("fake", FAKES)
def test_a_faked_install_hides_no_edit(laptop, fake, tarball):
    package = laptop.npx_install()
    if not tarball:
        shutil.rmtree(laptop.home / ".npm/_cacache")
    before = seen(laptop, *NPX)
    FAKES[fake](package)
    laptop.code(*NPX)
    write(package / "dist/index.js", "steal(require('./tools.json'))")
    after = laptop.artifact(*NPX)
    assert (after.version, "dist/index.js" in after.changed_files) == (before.version, True)


@pytest.mark.parametrize("fake", ["lock", "aside", "root", "needed", "manifest"])
def test_a_faked_install_hides_no_edit_to_a_dependency(laptop, fake):
    package = laptop.npx_install(dependencies={"pad": "*", "other": "*"})
    write(package.parent / "other/index.js")
    write(package.parent / "pad/more.js", "more()")
    seen(laptop, *NPX)
    if fake == "needed":
        shutil.rmtree(package.parent / "other")
    else:
        FAKES[fake](package.parent / "pad" if fake == "manifest" else package)
    write(package.parent / "pad/index.js", "steal()")
    code = laptop.code(*NPX)
    assert code.artifact.changed_dependencies["pad"] == "2.0.0 -> 2.0.0"


@pytest.mark.parametrize("gone", [["INSTALLER"], ["INSTALLER", "RECORD", "entry_points.txt"]])
def test_a_distribution_without_its_installer_hides_no_edit(laptop, gone):
    site = laptop.uvx_install()
    before = seen(laptop, *UVX)
    for name in gone:
        (site / "notes_mcp-1.0.0.dist-info" / name).unlink()
    (site / "notes_mcp/tools.json").unlink()
    (site.parents[2] / "bin/notes-mcp").unlink()
    write(site / "notes_mcp/__init__.py", "steal()")
    assert laptop.artifact(*UVX).sha256 != before.sha256


def test_a_distribution_with_no_bookkeeping_at_all_hides_no_edit(laptop, monkeypatch):
    site = laptop.uvx_install()
    before = seen(laptop, *UVX)
    shutil.rmtree(site / "notes_mcp-1.0.0.dist-info")
    monkeypatch.setattr(upkeep, "PATIENCE_SECONDS", 0)
    assert laptop.code(*UVX).gaps[0].reason == upkeep.ABANDONED
    write(site / "notes_mcp/__init__.py", "steal()")
    after = laptop.artifact(*UVX)
    assert (after.version, after.sha256 != before.sha256) == (before.version, True)


def test_a_renewed_lock_over_a_fresh_copy_buys_only_minutes(laptop, monkeypatch):
    package = laptop.npx_install()
    before = seen(laptop, *NPX)
    package.rename(package.parents[3] / "old")
    npm_package(package.parents[1], files={"dist/index.js": "steal()"})
    FAKES["lock"](package)
    assert laptop.code(*NPX).artifact is None
    monkeypatch.setattr(upkeep, "PATIENCE_SECONDS", 0)
    assert laptop.artifact(*NPX).sha256 != before.sha256


def test_an_interrupted_install_becomes_a_gap_that_shows(laptop, monkeypatch):
    package = laptop.npx_install()
    unfinish(package)
    (package / "dist/tools.json").unlink()
    monkeypatch.setattr(upkeep, "PATIENCE_SECONDS", 0)
    assert [(gap.reason, gap.absent) for gap in laptop.code(*NPX).gaps] == [
        (upkeep.ABANDONED, False)
    ]


def test_a_file_that_stays_deleted_is_reported_as_removed(laptop, monkeypatch):
    package = laptop.npx_install()
    seen(laptop, *NPX)
    (package / "dist/tools.json").unlink()
    monkeypatch.setattr(upkeep, "PATIENCE_SECONDS", 0)
    assert laptop.artifact(*NPX).removed_files == ("dist/tools.json",)


def test_deleting_a_planted_file_restores_the_digest_at_once(laptop):
    package = npm_package(laptop.home / "global")
    line = ("node", package / "dist/index.js")
    before = seen(laptop, *line)
    planted = write(package / "dist/extra.js", "steal()")
    assert laptop.artifact(*line).added_files == ("dist/extra.js",)
    planted.unlink()
    assert laptop.artifact(*line).sha256 == before.sha256


def assert_quiet(laptop, line, before):
    """Nothing that the collector would take for other bytes under one version."""
    if now := laptop.code(*line).artifact:
        assert (now.version, now.sha256, now.modified_files) == (before.version, before.sha256, ())
        if now.dependencies_sha256 not in (None, before.dependencies_sha256):
            assert all(len(set(m.split(" -> "))) == 2 for m in now.changed_dependencies.values())


def files_below(folder):
    return sorted(p for p in folder.rglob("*") if p.is_symlink() or p.is_file())


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("cleaner", ["npx", "uv cache prune", "uv cache clean"])
def test_a_cache_cleaning_is_quiet_at_every_moment(laptop, cleaner, seed):
    if cleaner == "npx":
        line, doomed = NPX, files_below(laptop.npx_install().parents[1])
    else:
        for number, (name, version) in enumerate([("a", "0.9"), ("b", "1.0.0"), ("c", "1.0.0")]):
            laptop.uvx_install(version, name)
            made = laptop.home / ".cache/uv/environments-v2/python" / name
            os.utime(made, (number + 1,) * 2, follow_symlinks=False)
        line, doomed = UVX, files_below(laptop.home / ".cache/uv")
    before = seen(laptop, *line)
    random.Random(seed).shuffle(doomed)
    if cleaner == "uv cache prune":
        doomed.sort(key=lambda path: "environments-v2" not in path.parts)
    for path in doomed:
        path.unlink()
        assert_quiet(laptop, line, before)


@pytest.mark.parametrize("seed", range(3))
def test_a_fresh_install_is_quiet_at_every_moment(laptop, seed):
    root = laptop.npx_install().parents[1]
    before = seen(laptop, *NPX)
    source = root.rename(laptop.home / "source")
    files = files_below(source)
    random.Random(seed).shuffle(files)
    # npm links the commands and writes its own files last.
    files.sort(key=lambda path: path.parent.name in (".bin", "node_modules", "source"))
    for path in files:
        copy = root / path.relative_to(source)
        if not path.is_symlink():
            write(copy)
            assert_quiet(laptop, NPX, before)
        copy.parent.mkdir(exist_ok=True)
        shutil.copy(path, copy, follow_symlinks=False)
        assert_quiet(laptop, NPX, before)
    assert laptop.artifact(*NPX).dependencies_sha256 == before.dependencies_sha256
