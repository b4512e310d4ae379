"""Real clients under the agent's managed settings, each with a stub model and a stub server.

A client runs in mount and network namespaces of its own, with the `managed_root` laid over /etc.
"""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from roster_agent.enforce.managed.writing import Wishes, write_all
from tests.support import stub_model
from tests.support.clients import QUIET
from tests.support.disks import fill, small_disk  # noqa: F401
from tests.support.enforcing import CLAUDE, COPILOT, GEMINI, REASON, Desk, block
from tests.support.programs import AGENT, require

# ruff: noqa: F811
PORT = 8471
MODEL = f"http://127.0.0.1:{PORT}"
COMMANDS = {
    "claude-code": "claude -p go --allowedTools mcp__notes",
    "codex": "codex exec --skip-git-repo-check -m stub -c model_provider=stub"
    f" -c model_providers.stub={{name='stub',base_url='{MODEL}/v1',env_key='STUB_KEY',"
    "wire_api='responses'} go",
    "copilot-cli": "copilot -p go --allow-all-tools",
    "gemini-cli": "gemini -m gemini-2.5-pro -y -p go",
}
ENVIRONMENT = {
    **QUIET,
    **dict.fromkeys(("ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL"), MODEL),
    **dict.fromkeys(("ANTHROPIC_API_KEY", "STUB_KEY", "GEMINI_API_KEY"), "stub"),
    **dict.fromkeys(("COPILOT_PROVIDER_API_KEY", "COPILOT_MODEL"), "stub"),
    **dict.fromkeys(("ENABLE_TOOL_SEARCH", "MCP_CONNECTION_NONBLOCKING"), "false"),
    "COPILOT_PROVIDER_BASE_URL": f"{MODEL}/v1",
    "COPILOT_OFFLINE": "true",
}
# Read-only, so that not even a client can write this machine's settings.
OVERLAY = 'mount -t overlay overlay -o "lowerdir=$1:/etc" /etc && shift && exec "$@"'
# The writer dies with its new file half written.
KILLED = """
import os, sys
from roster_agent.enforce.managed import files, targets, writing
def die(descriptor):
    os.ftruncate(descriptor, 20)
    os.kill(os.getpid(), 9)
os.fsync = die
client, place, root = sys.argv[1:]
writing.TARGETS = [target for target in targets.TARGETS if target.client == client]
rules = {client: ["x", {"serverName": "x"}]}
writing.write_all(writing.Wishes(enforce=True, rules=rules), place + "/other", root)
"""


class Laptop(Desk):
    def __init__(self, folder, client, disk):
        super().__init__(folder)
        self.client, self.heard = client, folder / "heard"
        self.root, self.etc = disk, disk / "etc"
        self.etc.mkdir()
        self.settings = type(self.settings)(enforce=True, managed_root=str(disk))
        program, *arguments = COMMANDS[client].split()
        self.command = [require(program), *arguments]
        entry = self.server("notes") | ({"required": True} if client == "codex" else {})
        shutil.copy(Path(__file__).with_name("notes_server.py"), entry["args"][0])
        sign_in = {"security": {"auth": {"selectedType": "gemini-api-key"}}}
        self.configure(client, {"notes": entry}, **sign_in if client == "gemini-cli" else {})

    def session(self):
        """The methods that the server was sent, in a session that ran to its end."""
        methods = self.home / "methods"
        for path in (methods, self.heard):
            path.write_text("")
        private = [require("unshare"), "--mount", "--net", "sh", "-c", OVERLAY, "sh", self.etc]
        model = [sys.executable, stub_model.__file__, str(PORT), "notes", "read", self.heard]
        done = subprocess.run(
            [*private, *model, *self.command],
            cwd=self.home / "notes",
            env={"HOME": str(self.home), "PATH": os.environ["PATH"], **ENVIRONMENT},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=240,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        assert stub_model.DONE in done.stdout, done.stdout + done.stderr
        return methods.read_text().split()

    def outcomes(self):
        return [call["outcome"] for call in self.wrapper.calls()]


@pytest.fixture(params=COMMANDS)
def laptop(request, tmp_path, small_disk):
    return Laptop(tmp_path, request.param, small_disk)


def test_a_block_stops_the_server_and_no_fault_stops_the_client(laptop, small_disk):
    """One story, as each session takes seconds."""
    assert "tools/call" in laptop.session(), "the control run"
    laptop.put(GEMINI, '// Managed by IT.\n{"general": {"vimMode": true}}')
    laptop.put(COPILOT, {"deniedMcpServers": [{"serverName": "theirs"}]})
    company = laptop.files()
    laptop.scan()

    # The policy has come but no list has been written: all that a running client would have.
    laptop.publish({"notes": block()}, apply=False)
    methods = laptop.session()
    assert "tools/list" in methods
    assert "tools/call" not in methods
    assert REASON in laptop.heard.read_text()
    assert laptop.outcomes() == ["refused"]

    # A kill in mid-write, and then a full disk, leave the last good lists in force.
    laptop.apply()
    blocking = laptop.files()
    arguments = (laptop.client, laptop.state.path, laptop.root)
    assert subprocess.call([sys.executable, "-c", KILLED, *arguments]) == -signal.SIGKILL
    assert laptop.files().items() > blocking.items()
    laptop_is_stopped(laptop)
    laptop.apply()
    filler = fill(small_disk)
    rules = dict.fromkeys(COMMANDS, ("x", {"serverName": "x"}))
    assert len(write_all(Wishes(enforce=True, rules=rules), "/other", str(laptop.root))) == 6
    assert laptop.files() == blocking
    laptop_is_stopped(laptop)
    filler.unlink()

    laptop.publish({})
    assert "tools/call" in laptop.session(), "after a lift"
    assert laptop.outcomes()[-1] == "unknown"
    logged = laptop.outcomes()

    for name, data in laptop.files().items():
        (laptop.etc / name).write_bytes(data.replace(os.fsencode(sys.executable), b"/gone/python"))
    assert "/gone/python" in str(laptop.managed(CLAUDE))
    assert "tools/call" in laptop.session(), "with the agent missing"

    environment = {"MCP_ROSTER_MANAGED_ROOT": str(laptop.root), **laptop.wrapper.environment}
    subprocess.run([AGENT, "unenforce"], env=os.environ | environment, check=True)
    assert laptop.files() == company
    assert "tools/call" in laptop.session(), "after an uninstall"
    assert laptop.outcomes() == logged


def laptop_is_stopped(laptop):
    methods = laptop.session()
    # Codex has no deny list, so it still starts the server.
    assert "tools/call" not in methods if laptop.client == "codex" else not methods
