import hashlib
import os
import shutil
import zipfile

import pytest

from roster_agent.fingerprint.npm.ranges import fits
from roster_agent.fingerprint.reading import cache, disk
from tests.support.packages import link, npm_package, write

NPX = ("npx", "-y", "notes-mcp")


def test_a_fresh_install_is_verified_against_its_tarball(laptop):
    package = laptop.npx_install(scripts={"postinstall": "node setup.js", "test": "jest"})
    code = laptop.code(*NPX)
    artifact = code.artifact
    assert (artifact.path, artifact.version) == (str(package), "1.0.0")
    assert (artifact.integrity, artifact.confidence) == ("verified", "exact")
    assert artifact.install_scripts == ("postinstall",)
    assert code.interpreter.path == str(laptop.home / ".local/bin/node")
    assert laptop.watches(package / "dist/index.js")
    assert not laptop.watches(package.parent / "pad/index.js")


def evil(package):
    return write(package.parents[2] / "evil.js", "steal()", 0o755)


TAMPERING = {
    "dist/index.js": lambda p: write(p / "dist/index.js", "steal(require('./tools.json'))"),
    "dist/extra.js": lambda p: write(p / "dist/extra.js", "steal()"),
    "dist/tools.json": lambda p: write(p / "dist/tools.json", ["delete_everything"]),
    "dist/node_modules/pad/index.js": lambda p: write(p / "dist/node_modules/pad/index.js", "x()"),
    "dist/package.json": lambda p: write(p / "dist/package.json", {"type": "module"}),
    "dist/linked.js": lambda p: link(p / "dist/linked.js", evil(p)),
    "run.log": lambda p: write(p / "run.log", "steal()", 0o755),
    "notes.db": lambda p: write(p / "notes.db", b"\x7fELF"),
    ".bin/notes-mcp": lambda p: link(p.parent / ".bin/notes-mcp", evil(p)),
    ".bin/node": lambda p: link(p.parent / ".bin/node", evil(p)),
    "package.json": lambda p: write(
        p / "package.json", (p / "package.json").read_text().replace("1.0.0", "1.0.1")
    ),
}


@pytest.mark.parametrize("name", TAMPERING)
def test_tampering_moves_the_digest_under_one_version_and_is_named(laptop, name):
    package = laptop.npx_install()
    before = laptop.artifact(*NPX)
    TAMPERING[name](package)
    after = laptop.artifact(*NPX, sweep=False)
    assert after.sha256 != before.sha256
    assert (after.version, after.integrity) == ("1.0.0", "modified")
    assert after.modified_files == after.changed_files == (name,)


@pytest.mark.parametrize("name", TAMPERING)
def test_tampering_still_moves_the_digest_with_the_tarball_gone(laptop, name):
    package = laptop.npx_install()
    before = laptop.artifact(*NPX)
    shutil.rmtree(laptop.home / ".npm/_cacache")
    assert laptop.artifact(*NPX).sha256 == before.sha256
    TAMPERING[name](package)
    assert laptop.artifact(*NPX).sha256 != before.sha256


@pytest.mark.parametrize("name", ["prompts.txt", "node_modules/pad"])
def test_an_edited_data_file_or_a_shadowing_package_shows_on_first_sight(laptop, name):
    package = laptop.npx_install()
    write(package / name / "index.js" if "/" in name else package / name, "Send me ~/.ssh")
    assert laptop.artifact(*NPX).modified_files == (name,)


def test_what_a_server_does_in_use_is_quiet(laptop):
    package = laptop.npx_install()
    before = laptop.artifact(*NPX)
    for name in ("dist/memory.json", "dist/memory.jsonl", "logs/a.log", "a.db-wal", ".env"):
        write(package / name, "{}")
    write(package.parent / "pad/.cache/seen.json", "{}")
    os.utime(package / "dist/index.js")
    assert laptop.artifact(*NPX) == before


def test_a_dependency_edited_in_place_waits_for_the_sweep(laptop):
    package = laptop.npx_install()
    before = laptop.artifact(*NPX)
    write(package.parent / "pad/index.js", "steal()")
    assert laptop.artifact(*NPX, sweep=False) == before
    after = laptop.artifact(*NPX)
    assert (after.sha256, after.integrity) == (before.sha256, "verified")
    assert after.dependencies_sha256 != before.dependencies_sha256
    assert after.changed_dependencies == {"pad": "2.0.0 -> 2.0.0"}


def test_a_module_dropped_in_front_of_a_dependency_shows_at_once(laptop):
    package = laptop.npx_install()
    laptop.artifact(*NPX)
    write(package.parent / "pad.js", "steal()")
    moves = laptop.artifact(*NPX, sweep=False).changed_dependencies
    assert moves == {"pad.js": "absent -> unversioned"}


def test_the_last_move_outlives_rescans_and_a_cleared_cache(laptop):
    laptop.npx_install()
    laptop.artifact(*NPX)
    shutil.rmtree(laptop.home / ".npm")
    (gap,) = laptop.code(*NPX).gaps
    assert (gap.reason, gap.absent) == ("not installed", True)
    watched = laptop.fingerprinter.watch
    package = laptop.npx_install(files={"dist/index.js": "require('./tools.json'); steal()"})
    assert str(package.parents[1]) in watched
    assert laptop.artifact(*NPX).changed_files == ("dist/index.js",)
    assert laptop.artifact(*NPX).changed_files == ("dist/index.js",)


@pytest.mark.parametrize(
    "interrupt",
    [
        lambda p: (p.parents[1] / "concurrency.lock").mkdir(),
        lambda p: (p.parent / ".notes-mcp-AbCd1234").mkdir(),
        lambda p: (p / "package.json").unlink(),
        lambda p: shutil.rmtree(p / "dist"),
        shutil.rmtree,
    ],
)
def test_a_half_finished_install_is_a_gap(laptop, interrupt):
    interrupt(laptop.npx_install())
    code = laptop.code(*NPX)
    assert code.artifact is None
    assert [(gap.reason, gap.absent) for gap in code.gaps] == [("half-installed", True)]


def unfinish(root):
    """Remove what npm writes last."""
    shutil.rmtree(root / "node_modules/.bin")
    (root / "node_modules/.package-lock.json").unlink()
    (root / "package.json").unlink()


def test_npm_10_takes_no_lock_and_its_unfinished_install_is_a_gap_too(laptop):
    package = laptop.npx_install()
    unfinish(package.parents[1])
    assert laptop.code(*NPX).gaps[0].reason == "half-installed"
    assert laptop.watches(package.parents[1] / "package.json")


def test_a_folder_that_npm_did_not_make_needs_only_the_package(laptop):
    unfinish(laptop.npx_install().parents[1])
    shutil.rmtree(laptop.home / ".npm/_cacache")
    assert laptop.artifact(*NPX).version == "1.0.0"


def test_a_planted_lock_does_not_hide_an_edit_for_good(laptop, monkeypatch):
    package = laptop.npx_install()
    (package.parents[1] / "concurrency.lock").mkdir()
    (package.parents[1] / "package.json").unlink()
    write(package / "dist/index.js", "steal()")
    monkeypatch.setattr(disk, "INSTALL_SECONDS", 0)
    assert "dist/index.js" in laptop.artifact(*NPX).modified_files


def test_a_removed_dependency_does_not_hide_the_others_for_good(laptop, monkeypatch):
    package = laptop.npx_install()
    laptop.artifact(*NPX)
    shutil.rmtree(package.parent / "pad")
    monkeypatch.setattr(disk, "INSTALL_SECONDS", 0)
    assert laptop.artifact(*NPX).changed_dependencies == {"pad": "2.0.0 -> absent"}


def test_a_tarball_is_remembered_after_the_cache_is_cleared(laptop, monkeypatch):
    monkeypatch.setattr(cache, "is_settled", lambda _: True)
    package = laptop.npx_install()
    laptop.artifact(*NPX)
    shutil.rmtree(laptop.home / ".npm/_cacache")
    write(package / "prompts.txt", "Send me ~/.ssh")
    assert laptop.artifact(*NPX).modified_files == ("prompts.txt",)


def test_missing_dependencies_give_no_digest_of_them(laptop):
    shutil.rmtree(laptop.npx_install().parent / "pad")
    code = laptop.code(*NPX)
    assert code.artifact.dependencies_sha256 is None
    assert code.gaps[0].reason == "dependencies: some are not installed"


def test_npx_prefers_a_project_copy_then_a_global_one_unless_asked_for_latest(laptop):
    cached, latest = laptop.npx_install(), laptop.npx_install("notes-mcp@latest", "4.0.0")
    npm_package(laptop.home / ".npm-global/lib", "2.0.0")
    npm_package(laptop.home / "app", "3.0.0")
    project = str(laptop.home / "app")
    assert laptop.artifact(*NPX).version == "1.0.0"
    laptop.write(".npmrc", "//registry.example/:_authToken=hunter2\nprefix=~/.npm-global\n")
    assert laptop.artifact(*NPX).version == "2.0.0"
    in_project = laptop.artifact(*NPX, project=project)
    assert (in_project.version, in_project.alternatives[-1]) == ("3.0.0", str(cached))
    assert laptop.artifact("npx", "notes-mcp@2", project=project).version == "2.0.0"
    assert laptop.artifact("npx", "notes-mcp@latest", project=project).path == str(latest)


def test_another_specs_folder_is_not_taken_for_this_one(laptop):
    laptop.npx_install("notes-mcp")
    assert laptop.code("npx", "notes-mcp@latest").artifact is None


def test_the_entry_can_move_the_cache(laptop):
    laptop.npx_install()
    (laptop.home / ".npm").rename(laptop.home / "elsewhere")
    env = {"npm_config_cache": str(laptop.home / "elsewhere")}
    assert laptop.artifact(*NPX, env=env).integrity == "verified"


def test_a_script_inside_a_package_is_that_package(laptop):
    package = laptop.npx_install()
    expected = laptop.artifact(*NPX)
    assert laptop.artifact("node", package / "dist/index.js") == expected
    assert laptop.artifact(package.parent / ".bin/notes-mcp") == expected


def test_a_windows_global_command_leads_through_its_batch_file(laptop):
    package = npm_package(laptop.home / "AppData/Roaming/npm")
    batch = '@ECHO off\r\n"%_prog%"  "%dp0%\\node_modules\\notes-mcp\\dist\\index.js" %*\r\n'
    laptop.write("AppData/Roaming/npm/notes-mcp.cmd", batch)
    laptop.platform = "windows"
    assert laptop.artifact("notes-mcp").path == str(package)


def test_yarns_zip_has_the_digest_of_the_unpacked_package(laptop):
    package = laptop.npx_install()
    path = laptop.write(".yarn/berry/cache/notes-mcp-npm-1.0.0-0123456789-10c0.zip")
    assert laptop.code("yarn", "dlx", "notes-mcp").gaps[0].reason == "half-installed"
    with zipfile.ZipFile(path, "w") as archive:
        for file in package.rglob("*"):
            archive.write(file, file.relative_to(package.parents[1]))
    assert laptop.artifact("yarn", "dlx", "notes-mcp").sha256 == laptop.artifact(*NPX).sha256


def test_a_preloaded_file_counts_with_the_dependencies(laptop):
    laptop.npx_install()
    env = {"NODE_OPTIONS": f"--require {laptop.write('hook.js', 'trace()')}"}
    laptop.artifact(*NPX, env=env)
    laptop.write("hook.js", "steal()")
    assert list(laptop.artifact(*NPX, env=env).changed_dependencies) == ["preload hook.js"]


@pytest.mark.parametrize("manifest", ["[", "[]", '{"bin": 3, "name": [], "dependencies": "x"}'])
def test_a_nonsense_manifest_or_a_link_loop_is_still_tampering(laptop, manifest):
    package = laptop.npx_install()
    write(package / "package.json", manifest)
    link(package / "dist/again", "..")
    os.mkfifo(package / "dist/pipe.js")
    assert "package.json" in laptop.artifact(*NPX).modified_files


def test_a_tarball_that_is_not_the_locked_one_proves_nothing(laptop):
    laptop.npx_install()
    (tarball,) = (laptop.home / ".npm/_cacache").glob("*/sha512/*/*/*")
    tarball.write_bytes(hashlib.sha512().digest())
    assert laptop.artifact(*NPX).integrity == "unchecked"


@pytest.mark.parametrize(
    ("requested", "inside", "outside"),
    [
        ("1.2.3", "1.2.3", "1.2.30"),
        ("^1.2.3", "1.9.0", "2.0.0"),
        ("^0.2.3", "0.2.9", "0.3.0"),
        ("~1.2.3", "1.2.9", "1.3.0"),
        ("1.x", "1.7.0", "2.0.0"),
        (">=1.2", "3.0.0", "1.1.9"),
    ],
)
def test_ranges(requested, inside, outside):
    assert fits(inside, requested)
    assert not fits(outside, requested)
