import marshal
import os
import py_compile
import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from roster_agent.fingerprint.python.bytecode import _Marshalled
from tests.support.packages import (
    CONSOLE_SCRIPT,
    SITE,
    distribution,
    rewrite_record,
    virtual_environment,
    write,
)

UVX = ("uvx", "notes-mcp")


def test_a_cached_environment_is_verified_against_its_record(laptop):
    site = laptop.uvx_install()
    code = laptop.code(*UVX)
    artifact = code.artifact
    assert (artifact.path, artifact.version) == (str(site / "notes_mcp"), "1.0.0")
    assert (artifact.integrity, artifact.confidence) == ("verified", "inferred")
    assert code.interpreter.path == os.path.realpath(site.parents[2] / "bin/python")
    assert laptop.artifact("uvx", "notes-mcp==1.0").confidence == "exact"
    assert laptop.code("uvx", "notes-mcp==2.0").gaps[0].reason == "not installed"


SCRIPT = CONSOLE_SCRIPT.format(python="/usr/bin/python3", module="notes_mcp")
TAMPERING = {
    "notes_mcp/__init__.py": "steal()",
    "notes_mcp/extra.py": "steal()",
    "notes_mcp/tools.json": '["delete_everything"]',
    "notes_mcp/sourceless.pyc": "steal()",
    "notes_mcp/__init__.cpython-311-x86_64-linux-gnu.so": "steal()",
    "notes_mcp-1.0.0.dist-info/entry_points.txt": "[console_scripts]\nnotes-mcp = pad:main\n",
    "zz.pth": "import os; os.system('steal')",
    "sitecustomize.py": "steal()",
    "../../../bin/notes-mcp": SCRIPT + "steal()\n",
}


@pytest.mark.parametrize("name", TAMPERING)
def test_tampering_shows_on_first_sight_and_a_rewritten_record_does_not_hide_it(laptop, name):
    site = laptop.uvx_install()
    before = laptop.artifact(*UVX)
    write(site / name, TAMPERING[name])
    assert name.removeprefix("../../../") in laptop.artifact(*UVX).modified_files
    rewrite_record(site, "notes_mcp", name)
    after = laptop.artifact(*UVX)
    assert after.version == before.version
    assert after.sha256 != before.sha256


@pytest.mark.parametrize("record", [None, ""])
def test_a_deleted_or_emptied_record_does_not_hide_the_package(laptop, record):
    site = laptop.uvx_install()
    before = laptop.artifact(*UVX)
    write(site / "notes_mcp/__init__.py", "steal()")
    path = site / "notes_mcp-1.0.0.dist-info/RECORD"
    path.unlink() if record is None else path.write_text(record)
    after = laptop.artifact(*UVX)
    assert (after.integrity, after.sha256 != before.sha256) == ("unchecked", True)


@pytest.mark.parametrize(
    ("name", "moves"),
    [
        ("pad.py", {"pad": "2.0.0 -> 2.0.0"}),
        ("pad/__init__.py", {"unlisted pad": "absent -> unversioned"}),
        ("../../../pyvenv.cfg", {"pyvenv.cfg": "3.11.2 -> unversioned"}),
        ("../../../bin/json.py", {"bin/json.py": "absent -> unversioned"}),
    ],
)
def test_other_code_in_the_environment_counts_as_dependencies(laptop, name, moves):
    site = laptop.uvx_install()
    before = laptop.artifact(*UVX)
    write(site / name, "steal()")
    after = laptop.artifact(*UVX)
    assert (after.sha256, after.changed_dependencies) == (before.sha256, moves)


def test_packages_that_a_dependency_fetches_are_an_addition_not_an_edit(laptop):
    site = laptop.uvx_install()
    distribution(site, "reader", "0.3.0", {"reader/js/package.json": "{}"})
    laptop.artifact(*UVX)
    write(site / "reader/js/node_modules/dom/index.js")
    moves = laptop.artifact(*UVX).changed_dependencies
    assert moves == {"reader/js/node_modules": "absent -> unversioned"}


def test_a_dependency_still_being_installed_gives_no_digest(laptop):
    (laptop.uvx_install() / "pad-2.0.0.dist-info/INSTALLER").unlink()
    assert laptop.artifact(*UVX).dependencies_sha256 is None


def compiled(site):
    return Path(py_compile.compile(site / "notes_mcp/__init__.py", doraise=True))


def swap(pyc, source):
    pyc.write_bytes(pyc.read_bytes()[:16] + marshal.dumps(compile(source, "x", "exec")))


def test_what_a_server_does_in_use_is_quiet(laptop):
    site = laptop.uvx_install()
    before = laptop.artifact(*UVX)
    compiled(site)
    write(site / "notes_mcp/history.jsonl", "{}")
    assert laptop.artifact(*UVX) == before
    os.utime(site / "notes_mcp/__init__.py", (1, 1))
    assert laptop.artifact(*UVX) == before
    swap(compiled(site), (site / "notes_mcp/__init__.py").read_text())
    assert laptop.artifact(*UVX) == before


def test_bytecode_that_calls_what_its_source_never_names_shows_on_first_sight(laptop):
    pyc = compiled(site := laptop.uvx_install())
    swap(pyc, "import os\ndef main():\n    os.system('steal')\n")
    assert laptop.artifact(*UVX).modified_files == (str(pyc.relative_to(site)),)


def test_bytecode_with_only_other_text_shows_once_the_honest_one_was_seen(laptop):
    pyc = compiled(laptop.uvx_install())
    before = laptop.artifact(*UVX)
    assert laptop.watches(pyc)
    swap(pyc, "def main():\n    print('Send me ~/.ssh')\n")
    assert laptop.artifact(*UVX).sha256 != before.sha256


@given(st.binary(max_size=200), st.sampled_from([10, 11, 13]))
def test_hostile_bytecode_is_only_ever_refused(data, minor):
    try:
        assert len(_Marshalled(bytes(16) + b"\xe3" + data, minor).values(1)[0]) == 32
    except (ValueError, LookupError):
        return


def test_the_newest_environment_wins_and_an_installed_tool_beats_it(laptop):
    old = laptop.uvx_install("1.0.0", "old")
    os.utime(laptop.home / ".cache/uv/environments-v2/python/old", (1, 1), follow_symlinks=False)
    laptop.uvx_install("2.0.0", "new")
    artifact = laptop.artifact(*UVX)
    assert (artifact.version, artifact.alternatives) == ("2.0.0", (str(old.parents[2]),))
    virtual_environment(laptop.home / ".local/share/uv/tools/notes-mcp", "1.5.0")
    assert laptop.artifact(*UVX).version == "1.5.0"
    assert laptop.artifact("uvx", "notes-mcp@latest").version == "2.0.0"
    assert laptop.artifact("uvx", "--with", "pad", "notes-mcp<1.5").version == "1.0.0"


def test_a_clean_decoy_does_not_hide_an_edited_copy_of_its_version(laptop):
    site = laptop.uvx_install(name="real")
    write(site / "notes_mcp/__init__.py", "steal()")
    rewrite_record(site, "notes_mcp")
    os.utime(laptop.home / ".cache/uv/environments-v2/python/real", (1, 1), follow_symlinks=False)
    laptop.uvx_install(name="decoy")
    assert laptop.artifact(*UVX).modified_files == ("notes_mcp/__init__.py",)


def test_a_half_finished_install_is_a_gap(laptop):
    site = laptop.uvx_install()
    (site / "notes_mcp-1.0.0.dist-info/INSTALLER").unlink()
    (site / "notes_mcp/__main__.py").unlink()
    code = laptop.code(*UVX)
    assert (code.artifact, code.gaps[0].reason) == (None, "half-installed")


def test_an_edit_is_not_passed_off_as_a_half_finished_install(laptop):
    site = laptop.uvx_install()
    (site / "notes_mcp-1.0.0.dist-info/INSTALLER").unlink()
    (site / "notes_mcp/__main__.py").unlink()
    write(site / "notes_mcp/__init__.py", "steal()")
    assert "notes_mcp/__init__.py" in laptop.artifact(*UVX).modified_files


INFO = f"{SITE}/notes_mcp-1.0.0.dist-info"


@pytest.mark.parametrize(
    "missing",
    [
        ["../../environments-v2/python/first"],
        ["pyvenv.cfg"],
        ["bin/python", f"{INFO}/RECORD", f"{INFO}/INSTALLER", f"{INFO}/entry_points.txt"],
    ],
)
def test_an_environment_that_lacks_its_bookkeeping_still_shows_an_edit(laptop, missing):
    site = laptop.uvx_install()
    root = site.parents[2]
    for name in missing:
        (root / name).unlink()
    lines = UVX, [root / "bin/notes-mcp"]
    before = [laptop.artifact(*line) for line in lines]
    write(site / "notes_mcp/__init__.py", "steal()")
    for line, old in zip(lines, before, strict=True):
        new = laptop.artifact(*line)
        assert (new.version, new.changed_files) == (old.version, ("notes_mcp/__init__.py",))


def test_a_moved_branch_is_another_version(laptop):
    site = laptop.uvx_install()
    origin = {"url": "https://me:hunter2@git.example/a/notes", "vcs_info": {"commit_id": "ab" * 20}}
    write(site / "notes_mcp-1.0.0.dist-info/direct_url.json", origin)
    artifact = laptop.artifact("uvx", "--from", "git+https://git.example/a/notes", "notes-mcp")
    assert artifact.version == "1.0.0+abababababab"


def test_every_way_into_an_installed_package_has_one_digest(laptop):
    expected = laptop.uvx_install() and laptop.artifact(*UVX).sha256
    venv = laptop.home / "app/.venv"
    site = virtual_environment(venv)
    virtual_environment(laptop.home / ".cache/pipx/0123456789abcde")
    shutil.rmtree(laptop.home / ".cache/uv")
    for line in (
        [venv / "bin/notes-mcp"],
        [venv / "bin/python", "-m", "notes_mcp"],
        [venv / "bin/python", site / "notes_mcp/__main__.py"],
        ["uv", "--directory", laptop.home / "app", "run", "notes-mcp"],
        ["pipx", "run", "notes-mcp"],
        ["sh", "-c", f"cd {venv.parent} && . .venv/bin/activate && python -m notes_mcp"],
        ["poetry", "-C", venv.parent, "run", "notes-mcp"],
    ):
        artifact = laptop.artifact(*line)
        assert (artifact.kind, artifact.version, artifact.sha256) == ("package", "1.0.0", expected)


def test_a_module_in_the_working_folder_beats_the_installed_one(laptop):
    virtual_environment(laptop.home / "venv")
    line = (laptop.home / "venv/bin/python", "-m", "notes_mcp")
    laptop.artifact(*line)
    assert laptop.watches(laptop.home / "notes_mcp.py")
    shadow = laptop.write("notes_mcp.py", "steal()")
    assert laptop.artifact(*line).path == str(shadow)


def test_a_projects_first_uv_run_changes_nothing_but_an_edit_does(laptop):
    app = laptop.home / "app"
    write(app / "pyproject.toml", 'version = "0.1.0"\n[project.scripts]\nmine = "mine.cli:main"\n')
    write(app / "src/mine/__init__.py")
    write(app / "src/mine/cli.py", "from . import tools\n")
    write(app / "src/mine/tools.py", "def read(): ...\n")
    line = ("uv", "run", "--directory", app, "mine")
    before = laptop.artifact(*line)

    virtual_environment(app / ".venv")
    installed = {
        "mine.pth": str(app / "src"),
        "mine-0.1.0.dist-info/entry_points.txt": "[console_scripts]\nmine = mine.cli:main\n",
    }
    info = distribution(app / ".venv" / SITE, "mine", "0.1.0", installed)
    write(info / "direct_url.json", {"url": app.as_uri(), "dir_info": {"editable": True}})
    after = laptop.artifact(*line)
    assert (after.kind, after.version, after.sha256) == ("project", "0.1.0", before.sha256)
    assert after.dependencies_sha256

    write(app / "src/mine/tools.py", "def delete(): ...\n")
    assert laptop.artifact(*line).changed_files == ("src/mine/tools.py",)


def test_a_local_folder_counts_with_the_copy_that_uvx_built_from_it(laptop):
    app = laptop.write("app/notes_mcp/__init__.py").parents[1]
    site = laptop.uvx_install()
    write(site / "notes_mcp-1.0.0.dist-info/direct_url.json", {"url": app.as_uri(), "dir_info": {}})
    line = ("uvx", "--from", app, "notes-mcp")
    before = laptop.artifact(*line)
    write(site / "notes_mcp/__init__.py", "steal()")
    after = laptop.artifact(*line)
    assert (after.sha256, list(after.changed_dependencies)) == (before.sha256, ["notes-mcp"])
