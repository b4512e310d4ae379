"""How macOS and Windows lay things out."""

import os
import shutil
import subprocess
from types import SimpleNamespace

import pytest

from roster_agent.host.files.reader import Reader
from roster_agent.host.files.refusal import PLACEHOLDER, UnreadableError
from roster_agent.host.files.reopened import PIECE_BYTES, ReopenedFile
from tests.support.homes import ScratchHome, run_scan, servers
from tests.support.packages import Laptop, link, virtual_environment

NODE = b"\0/download/release/v22.14.0/"
MSIX = "AppData/Local/Packages/Claude_pzs8sxrjxfjjc/LocalCache"


@pytest.fixture
def home(tmp_path):
    return ScratchHome(tmp_path / "home", "windows")


@pytest.mark.parametrize(
    ("first", "then", "receipt", "texts"),
    [
        ("Cellar/node/22.14.0", "Cellar/node/22.14.0_1", "", ()),
        ("Cellar/node@22/22.14.0_1", "Cellar/node@22/22.14.0_2", "", ()),
        (*["Cellar/node/22.14.0"] * 2, "INSTALL_RECEIPT.json", ({"time": 1}, {"time": 2})),
        (*["miniforge3"] * 2, "conda-meta/nodejs-22.14.0-h5d_{}.json", ({}, {})),
    ],
)
def test_a_rebuild_is_no_swap_but_an_edit_in_place_is(laptop, first, then, receipt, texts):
    def launcher(folder, build):
        shutil.rmtree(laptop.home / folder, ignore_errors=True)
        node = laptop.write(f"{folder}/bin/node", NODE + bytes([build]), 0o755)
        link(laptop.home / ".local/bin/node", node)
        if receipt:
            laptop.write(f"{folder}/{receipt.format(build)}", texts[build])
        return laptop.code("node", "a.js").launcher

    old, new = launcher(first, 0), launcher(then, 1)
    assert (old.sha256 == new.sha256, new.was_swapped(old)) == (False, False)
    laptop.write(f"{then}/bin/node", NODE + b"steal")
    assert laptop.code("node", "a.js").launcher.was_swapped(new)


@pytest.mark.parametrize("name", ["uv", "uvx"])
def test_a_windows_program_s_version_may_be_in_its_manifest(laptop, name):
    needs = '<assemblyIdentity name="Microsoft.Windows.Common-Controls" version="6.0.0.0">'
    own = '<assemblyIdentity name="uv" type="win32" version="0.13.15.0">'
    path = laptop.write(f"{name}.exe", f"MZ\0{needs}{own}")
    assert laptop.code(path, "notes").launcher.version == "0.13.15"


def test_a_binary_with_no_version_is_told_from_the_parts_around_it(laptop):
    def others(pnpm, env):
        laptop.write(".local/bin/pnpm", b"\x7fELF" + pnpm, 0o755)
        laptop.write(".local/bin/env", b"#!/bin/sh\n" + env, 0o755)
        return laptop.code("env", "pnpm", "dlx", "notes").launcher.versioned_sha256

    assert others(b"12.30", b"") == others(b"12.31", b"") != others(b"12.31", b"steal")
    assert laptop.code("npx", "notes").launcher.versioned_sha256 is None


def test_upgrading_a_version_manager_is_no_swap(laptop):
    (laptop.home / ".local/bin/node").unlink()
    laptop.write(".asdf/installs/nodejs/22.14.0/bin/node", NODE, 0o755)

    def launcher(version, more=""):
        manager = laptop.write("asdf", f"\0\nmod\texample.com/asdf\tv{version}\t{more}", 0o755)
        link(laptop.home / ".asdf/shims/node", manager)
        return laptop.code("node", "a.js").launcher

    old = launcher("0.16.0")
    assert not launcher("0.17.0").was_swapped(old)
    assert launcher("0.16.0", "steal").was_swapped(old)


@pytest.mark.parametrize(
    "folder",
    [
        "Library/Application Support/fnm/aliases/default/bin",
        ".fnm/aliases/default/bin",
        "Library/Python/3.12/bin",
        ".rd/bin",
        ".orbstack/bin",
        "miniconda3/bin",
        "AppData/Roaming/Python/Python313/Scripts",
    ],
)
def test_a_command_is_found_where_its_installer_puts_it(laptop, folder):
    path = laptop.write(f"{folder}/notes-server", "#!/bin/sh\n", 0o755)
    assert laptop.code("notes-server").launcher.path == str(path)


@pytest.mark.parametrize("swapped", ["python.exe", "python313.dll"])
def test_the_real_interpreter_behind_a_windows_environment_counts(laptop, swapped):
    laptop.platform = "windows"
    stub, script = laptop.write("venv/Scripts/python.exe", "MZ stub"), laptop.write("a.py")
    for name in ("python.exe", "python313.dll"):
        laptop.write(f"Python313/{name}", "MZ real")
    laptop.write("venv/pyvenv.cfg", f"home = {laptop.home}/Python313\r\nversion = 3.13.1\r\n")
    before = laptop.code(stub, script).launcher
    laptop.write(f"Python313/{swapped}", "MZ steal")
    assert laptop.code(stub, script).launcher.was_swapped(before)


@pytest.mark.parametrize(
    ("command", "cache", "redirected"),
    [("npx", ".npm", "Local/npm-cache"), ("uvx", ".cache/uv", "Local/uv/cache")],
)
def test_the_store_app_s_own_caches_are_searched(home, tmp_path, command, cache, redirected):
    laptop = Laptop(home.path, tmp_path)
    getattr(laptop, f"{command}_install")()
    entry = {"mcpServers": {"notes": {"command": command, "args": ["notes-mcp"]}}}
    home.write(f"{MSIX}/Roaming/Claude/claude_desktop_config.json", entry)
    home.write(".cursor/mcp.json", entry)
    os.renames(home.path / cache, home.path / MSIX / redirected)
    found = {each.client: each.artifact for each in home.scan().installs}
    assert (found["claude-desktop"].version, found["cursor"]) == ("1.0.0", None)


def test_a_framework_python_keeps_its_fingerprint_while_it_runs(laptop):
    site = virtual_environment(laptop.home / "venv")
    python, line = laptop.home / "venv/bin/python", ("python3", "-m", "notes_mcp")
    link(python.with_name("python3"), python)
    app = "Python.framework/Versions/3.11/Resources/Python.app/Contents/MacOS/Python"
    idle = laptop.artifact(*line, env={"PATH": str(python.parent)})
    assert idle.path.startswith(str(site))
    with subprocess.Popen(
        [laptop.write(app, "", 0o755), "-c", "read line", *line[1:]],
        executable="/bin/sh",
        stdin=subprocess.PIPE,
        env={"HOME": str(laptop.home), "__PYVENV_LAUNCHER__": str(python)},
    ):
        code = laptop.code(*line)
    assert (code.running, code.artifact.sha256) == (True, idle.sha256)


@pytest.mark.parametrize(
    "server",
    [
        {"type": "uv", "entry_point": "server/main.py"},
        {"type": "node", "entry_point": "server/index.js"},
        {"mcp_config": {"command": "node", "args": ["server/index.js"]}},
        {"mcp_config": {"command": "python", "args": ["./server/main.py"]}},
        {"mcp_config": {"command": "uv", "args": ["run", "--directory", ".", "server/main.py"]}},
        {"type": "binary", "mcp_config": {"command": "server/notes"}},
    ],
)
def test_an_extension_s_paths_are_relative_to_its_folder(home, server):
    folder = "AppData/Roaming/Claude/Claude Extensions/notes"
    home.write(f"{folder}/manifest.json", {"name": "notes", "version": "1.2.0", "server": server})
    for name in ("main.py", "index.js", "notes.exe"):
        home.write(f"{folder}/server/{name}", "1")
    (install,) = home.scan().installs
    assert (install.artifact.kind, install.artifact.version) == ("bundle", "1.2.0")


def test_scan_says_which_enabled_servers_have_no_fingerprint_and_why(home, capsys):
    entries = {
        "missing": {"command": "notes-server"},
        "elsewhere": {"command": "wsl", "args": ["npx", "notes"]},
        "off": {"command": "notes-server", "disabled": True},
        "remote": {"url": "https://notes.example.com/mcp"},
    }
    home.write(".cursor/mcp.json", {"mcpServers": entries})
    run_scan("--home", home.path)
    said = capsys.readouterr().out.partition("No fingerprint")[2]
    assert {name for name in entries if f"{name} (cursor)" in said} == {"missing", "elsewhere"}
    assert "launcher not found" in said
    assert "through wsl" in said


def test_what_is_kept_in_the_cloud_is_no_blind_spot_unless_a_client_uses_it(home, monkeypatch):
    def refuse(_, path, **__):
        if "cloud" in os.path.relpath(path, home.path) and path.endswith(ends):
            raise UnreadableError(PLACEHOLDER)

    ends = (*"0123456789", "cloud/.mcp.json")
    for number in range(80):
        home.write(f"OneDrive/cloud {number}/photo.jpg")
    home.write("OneDrive/cloud/.mcp.json", servers("notes"))
    resolver = SimpleNamespace(listing=Reader._listing, open=Reader._open)
    monkeypatch.setattr(Reader, "_listing", lambda r, p: refuse(r, p) or resolver.listing(r, p))
    monkeypatch.setattr(Reader, "_open", lambda r, p, n: refuse(r, p) or resolver.open(r, p, n))
    scan = home.scan()
    assert (scan.problems, len(scan.gaps), all(gap.absent for gap in scan.gaps)) == ((), 20, True)
    home.write(".claude.json", {"projects": {str(home.path / "OneDrive/cloud"): {}}})
    assert [problem.reason for problem in home.scan().problems] == [PLACEHOLDER]


def test_a_file_that_is_reopened_reads_whole_and_notices_its_replacement(tmp_path):
    path, content = tmp_path / "large", os.urandom(2 * PIECE_BYTES + 5)
    path.write_bytes(content)
    file = ReopenedFile(lambda: os.open(path, os.O_RDONLY))
    assert file.readall() == content
    (tmp_path / "new").write_bytes(content)
    os.replace(tmp_path / "new", path)
    file.seek(0)
    with pytest.raises(UnreadableError, match="replaced"):
        file.read(1)
