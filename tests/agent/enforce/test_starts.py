"""Under an enforced policy: which code a start reads, and when it may skip the reading."""

import json
import os
import shutil
from pathlib import Path

import pytest

from roster_agent.fingerprint.reading.cache import is_settled
from roster_inventory.identity import server_id
from tests.support.commands import agent_command
from tests.support.entries import install
from tests.support.packages import Laptop, link, npm_package, write
from tests.support.programs import AGENT, eventually
from tests.support.wrapping import HELLO, PLAIN_SERVER, ask, call, reason

PYTHON, SOURCE = PLAIN_SERVER[0], Path(PLAIN_SERVER[1]).read_text()
MODULE = ["python", "-m", "notes"]


def approve_what_ran(wrapper):
    entry = wrapper.entries()[-1]
    rule = {"owned": True, "approved_until": 2**40, "digests": [entry["call"]["sha256"]]}
    policy = {"version": 1, "mode": "enforce", "rate": None, "contact": "Ana"}
    policy["servers"] = dict.fromkeys(entry["server_ids"], rule)
    write(Path(os.environ["MCP_ROSTER_STATE_DIR"], "policy.json"), policy)
    wrapper.received_file.unlink()


def kept():
    folder = Path(os.environ["MCP_ROSTER_STATE_DIR"], "wrap/sightings")
    return {(file.name, file.stat().st_ino) for file in folder.glob("*")}


@pytest.fixture
def server(wrapper):
    """An approved script with one import, behind a link to its release."""
    release = wrapper.home / "releases/1"
    script = write(release / "notes.py", f"import words\n{SOURCE}")
    write(release / "words.py", "A = 1\n")
    link(wrapper.home / "current", release)
    wrapper.environment |= {"PYTHONDONTWRITEBYTECODE": "1", "PYTEST_CURRENT_TEST": ""}
    command = [PYTHON, str(wrapper.home / "current" / script.name)]
    eventually(lambda: is_settled(release.stat()))
    wrapper.run(call(1), server=command)
    approve_what_ran(wrapper)
    assert kept()
    return command


def test_a_repeat_start_reads_no_code_unless_its_record_is_damaged(wrapper, server):
    before = kept()
    write(wrapper.home / "unrelated.txt")
    session = "09c1dc9d-4734-4383-9f3a-e552a07c4d19"
    passing = {"TERM_SESSION_ID": "w0t1", "CLAUDE_CODE_CHILD_NOTES_DIR": f"/tmp/{session}/started"}
    assert reason(wrapper.run(call(1), server=server, **passing)[1]) is None
    assert kept() == before
    (record,) = Path(os.environ["MCP_ROSTER_STATE_DIR"], "wrap/sightings").iterdir()
    record.write_text('{"seen": [')
    assert reason(wrapper.run(call(1), server=server)[1]) is None
    assert kept() != before and len({c["sha256"] for c in wrapper.calls()}) == 1


def test_npxs_lock_makes_no_new_reading_but_a_projects_own_copy_does(wrapper, tmp_path):
    package = Laptop(wrapper.home, tmp_path / "cache").npx_install("notes-mcp@1.0.0")
    lock = package.parents[1] / "concurrency.lock"
    script = f"#!/bin/sh\nmkdir {lock}; rmdir {lock}; exec {' '.join(PLAIN_SERVER)}\n"
    command = [str(write(wrapper.home / "bin/npx", script, 0o755)), "-y", "notes-mcp@1.0.0"]
    wrapper.run(call(1), server=command)
    approve_what_ran(wrapper)
    before = kept()
    assert reason(wrapper.run(call(1), server=command)[1]) is None
    assert before and kept() == before
    npm_package(wrapper.home, files={"dist/index.js": "// other code"})
    assert reason(wrapper.run(HELLO, server=command)["hello"]) == "changed-code"


def edit_and_set_the_time_back(home):
    before = (path := home / "current/words.py").stat()
    path.write_text("A = 2\n")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def shadow_an_import(home):
    write(home / "current/json.py", "A = 2\n")


def move_the_link(home):
    shutil.copytree(home / "releases/1", home / "releases/2")
    write(home / "releases/2/words.py", "A = 2\n")
    link(home / "current", home / "releases/2")


@pytest.mark.parametrize("change", [edit_and_set_the_time_back, shadow_an_import, move_the_link])
def test_code_that_changed_since_the_last_start_never_runs(wrapper, server, change):
    change(wrapper.home)
    for _ in ("read", "recalled"):
        assert reason(wrapper.run(HELLO, server=server)["hello"]) == "changed-code"
    assert not wrapper.received_file.exists()


def test_the_code_is_that_of_this_starts_interpreter_not_the_wrappers_or_a_copys(wrapper):
    paths = {}
    for name in ("approved", "other"):
        root = wrapper.home / name
        write(root / "pyvenv.cfg", f"home = {os.path.dirname(PYTHON)}\n")
        link(root / "bin/python", PYTHON)
        site = root / "lib" / os.path.basename(os.path.dirname(os.__file__)) / "site-packages"
        write(site / "notes.py", f"# {name}\n{SOURCE}")
        paths[name] = str(root / "bin")
    wrapper.run(call(1), server=MODULE, PATH=paths["approved"])
    assert wrapper.calls()[0]["path"].startswith(str(wrapper.home / "approved"))
    approve_what_ran(wrapper)
    with wrapper.start(server=MODULE, PATH=paths["approved"]) as copy:
        assert reason(ask(copy, call(1))) is None
        answers = wrapper.run(HELLO, server=MODULE, PATH=paths["other"])
    assert reason(answers["hello"]) == "changed-code"


def test_a_scan_does_not_take_the_wrappers_interpreter_for_the_servers(wrapper):
    root = wrapper.home / "venv"
    write(root / "pyvenv.cfg", f"home = {os.path.dirname(PYTHON)}\n")
    link(root / "bin/python", PYTHON)
    site = root / "lib" / os.path.basename(os.path.dirname(os.__file__)) / "site-packages"
    module, path = write(site / "notes.py", SOURCE), str(root / "bin")
    entry = {"command": AGENT, "args": ["wrap", "--", *MODULE], "env": {"PATH": path}}
    write(wrapper.home / ".cursor/mcp.json", {"mcpServers": {"notes": entry}})
    with wrapper.start(server=MODULE, PATH=path) as process:
        ask(process, HELLO)
        scan = json.loads(agent_command("scan", "--home", wrapper.home, "--json").stdout)
    assert scan["servers"][0]["artifact"]["path"] == str(module)


def test_a_server_that_a_variable_chooses_is_judged_as_itself(wrapper):
    state, key = Path(os.environ["MCP_ROSTER_STATE_DIR"]), "f" * 32
    write(state / "fleet.key", key)
    bare, mail = (
        server_id(install(PLAIN_SERVER, home=wrapper.home, env=env, fleet_key=key.encode()).server)
        for env in ({}, {"MCP_SERVERS": "mail"})
    )
    rules = {bare: {"owned": True, "approved_until": 2**40}, mail: {"blocks": [[None, None]]}}
    policy = {"version": 1, "mode": "observe", "enforced": ["blocked"], "servers": rules}
    write(state / "policy.json", policy | {"rate": None, "contact": ""})
    assert reason(wrapper.run(call(1), MCP_SERVERS="mail")[1]) == "blocked"
    assert reason(wrapper.run(call(1))[1]) is None
