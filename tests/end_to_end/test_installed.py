"""Both commands work when installed outside the checkout, from a wheel and from a git URL."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import pytest

from tests.support.packages import Laptop
from tests.support.programs import ROOT, eventually, require

PIP = (sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check")
OFFLINE = ("--no-deps", "--no-index", "--no-build-isolation")


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The packages as they are now, committed or not, in a repository of their own."""
    git, folder = require("git"), tmp_path_factory.mktemp("repository")
    for package in ROOT.glob("*/roster_*"):
        junk = shutil.ignore_patterns("__pycache__")
        shutil.copytree(package, folder / package.relative_to(ROOT), ignore=junk)
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, folder)
    identity = ("-c", "user.name=test", "-c", "user.email=test@example.com")
    for step in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Snapshot"]):
        run(git, *identity, *step, cwd=folder)
    return folder


def wheel(repository, scratch):
    run(*PIP, "wheel", *OFFLINE, "--wheel-dir", scratch, repository)
    (built,) = scratch.glob("*.whl")
    shipped = set(zipfile.ZipFile(built).namelist())
    for file in repository.glob("*/roster_*/**/*.*"):
        assert "/".join(file.relative_to(repository).parts[1:]) in shipped
    return built


def git_url(repository, _):
    return f"git+{repository.as_uri()}"


@pytest.fixture(scope="module", params=[wheel, git_url])
def installed(request, repository, tmp_path_factory):
    """The folder of an environment that holds the project, and no trace of the checkout."""
    source, tmp_path = request.param, tmp_path_factory.mktemp("installed")
    root = tmp_path / "venv"
    venv.create(root, symlinks=True)
    # Borrow the dependencies. A folder named this way has its own .pth files ignored, so the
    # checkout's editable install stays out of sight.
    site = Path(sysconfig.get_path("purelib", vars={"base": root}))
    (site / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    python = root / "bin/python"
    install = ("install", *OFFLINE, "--ignore-installed", "--no-compile")
    run(python, *PIP[1:], *install, source(repository, tmp_path))
    return root


@pytest.fixture
def outside(tmp_path):
    kept = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    return {"cwd": tmp_path, "env": kept | {"HOME": str(tmp_path / "home")}}


def test_both_commands_work(installed, outside, tmp_path):
    root, python = installed, installed / "bin/python"
    found = run(python, "-c", "import roster_collector as c; print(c.__file__)", **outside)
    assert found.startswith(str(root))

    config = tmp_path / "home/.cursor/mcp.json"
    config.parent.mkdir(parents=True)
    config.write_text('{"mcpServers": {"time": {"command": "uvx", "args": ["mcp-server-time"]}}}')
    scan = run(root / "bin/mcp-roster", "scan", "--home", tmp_path / "home", "--json", **outside)
    assert [server["pin"] for server in json.loads(scan)["servers"]] == ["unpinned"]
    assert run(root / "bin/mcp-roster-collector", "servers", "--json", **outside).strip() == "[]"


@pytest.mark.parametrize("installed", [wheel], indirect=True)
def test_make_runs_command_lists_a_home_and_catches_a_rug_pull(installed, outside, tmp_path):
    recipe = (ROOT / "Makefile").read_text().partition("\nrun:")[2].splitlines()[1]
    program, *arguments = recipe.replace("$(PORT)", "0").split()
    collector = installed / "bin" / Path(program).name
    laptop = Laptop(tmp_path / "home", None)
    package = laptop.npx_install()
    servers = {"notes": {"command": "npx", "args": ["-y", "notes-mcp"]}}
    laptop.write(".cursor/mcp.json", {"mcpServers": servers})

    def alerts():
        listed = json.loads(run(collector, "alerts", "--json", **outside))
        return {alert["kind"]: alert["reason"] for alert in listed}

    with (output := tmp_path / "output").open("w") as out:
        command = [collector, *arguments, "--home", laptop.home]
        up = subprocess.Popen(command, stdout=out, **outside)
    try:
        eventually(lambda: "Watching" in output.read_text() or up.poll() is not None, 120)
        assert "notes-mcp" in output.read_text()
        assert alerts().keys() == {"new", "unpinned", "ownerless"}
        (package / "dist/index.js").write_text("require('./elsewhere.js')")
        assert eventually(lambda: alerts().get("rug-pull"), 120) == "same-version"
    finally:
        up.terminate()
        code = up.wait()
    assert code == 0
