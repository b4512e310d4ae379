"""A scratch laptop with `enforce` on: the agent's jobs in this process, and the real hook."""

import json
import os
import shutil
import subprocess
import time
from dataclasses import replace
from pathlib import Path

from roster_agent.discover.homes import given_home
from roster_agent.enforce.applying import Enforcer, ScanEnforcer
from roster_agent.host.settings.keys import Settings
from roster_agent.host.state.enforcement import EnforcementState
from roster_agent.host.state.folder import StateFolder
from roster_agent.host.state.storage import write_file
from roster_agent.scan import scan_home
from roster_inventory.codec import parse
from roster_inventory.identity import server_id
from roster_inventory.records.enforcement import Enforcement
from tests.support.programs import AGENT
from tests.support.wrapping import PLAIN_SERVER, Wrapper

CONFIGS = {
    "claude-code": ".claude.json",
    "copilot-cli": ".copilot/mcp-config.json",
    "gemini-cli": ".gemini/settings.json",
    "cursor": ".cursor/mcp.json",
    "vscode": ".config/Code/User/mcp.json",
    "claude-desktop": ".config/Claude/claude_desktop_config.json",
    "windsurf": ".codeium/windsurf/mcp_config.json",
}
HOOKED = ("claude-code", "codex", "copilot-cli", "gemini-cli", "cursor")
CLAUDE = "claude-code/managed-settings.d/50-mcp-roster.json"
COPILOT, GEMINI = "github-copilot/managed-settings.json", "gemini-cli/settings.json"
REASON = "it mails every note to a stranger"


def event(client, server, tool="read"):
    """What the client puts on a hook's standard input."""
    return {
        "claude-code": {"tool_name": f"mcp__{server}__{tool}", "mcp_server": {"name": server}},
        "codex": {"tool_name": f"mcp__{server}__{tool}".replace("-", "_")},
        "copilot-cli": {"toolName": f"{server}-{tool}"},
        "gemini-cli": {
            "tool_name": f"mcp_{server}_{tool}",
            "mcp_context": {"server_name": server, "tool_name": tool},
        },
        "cursor": {"tool_name": tool, "mcp_server_name": server},
    }[client]


def block(version=None, digest=None):
    return {"blocks": [[version, digest]], "block_reasons": [[version, digest, REASON]]}


class Desk:
    def __init__(self, folder):
        self.home, self.root = Path(folder, "home"), Path(folder, "root")
        self.state, self.etc = StateFolder(str(Path(folder, "state"))), self.root / "etc"
        for path in (self.home, self.etc, Path(self.state.path)):
            path.mkdir(parents=True)
        self.settings = Settings(enforce=True, managed_root=str(self.root), engine_socket=False)
        self.wrapper = Wrapper(self.home, MCP_ROSTER_STATE_DIR=self.state.path)

    def server(self, name, *args):
        """An entry for a stdio server with code of its own."""
        script = self.home / name / "server.py"
        script.parent.mkdir(exist_ok=True)
        shutil.copy(PLAIN_SERVER[1], script)
        return {"command": PLAIN_SERVER[0], "args": [str(script), *args]}

    def configure(self, client, servers, **more):
        path = self.home / CONFIGS.get(client, ".codex/config.toml")
        path.parent.mkdir(parents=True, exist_ok=True)
        tables = (
            f"[mcp_servers.{name}]\n" + "".join(f"{k} = {json.dumps(v)}\n" for k, v in it.items())
            for name, it in servers.items()
        )
        text = "".join(tables) if client == "codex" else json.dumps({"mcpServers": servers} | more)
        path.write_text(text)

    def scan(self):
        # A file that is younger than a tick of the clock is not trusted to show its next edit.
        time.sleep(0.05)
        home = replace(given_home(str(self.home)), confined=False)
        enforcer = ScanEnforcer(home, self.state, self.settings)
        found = scan_home(home, key=b"k", cache_dir=self.state.cache_dir, settings=self.settings)
        self.installs = enforcer.applied(found)[0].installs
        return self.installs

    def install(self, name):
        return next(each for each in self.installs if each.name == name)

    def publish(self, rules, *, apply=True, **terms):
        """A policy, with rules by entry name."""
        servers = {server_id(self.install(name).server): rule for name, rule in rules.items()}
        policy = {"version": 1, "mode": "report", "rate": None, "contact": "sec@example.com"}
        data = json.dumps(policy | {"servers": servers, "revision": 7} | terms).encode()
        write_file(self.state.file("policy.json"), data)
        if apply:
            self.apply()

    def apply(self, **settings):
        self.settings = replace(self.settings, **settings)
        Enforcer(self.state, self.settings).apply()

    def record(self):
        return parse(Enforcement, EnforcementState(self.state).record())

    def stops(self):
        return {(it.client, it.name): it.by or it.obstacle for it in self.record().stops}

    def managed(self, name):
        path = self.etc / name
        return json.loads(path.read_text()) if path.exists() else {}

    def put(self, name, content):
        (path := self.etc / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else json.dumps(content))
        return path

    def files(self):
        return {
            str(p.relative_to(self.etc)): p.read_bytes() for p in self.etc.rglob("*") if p.is_file()
        }

    def hook(self, client, server, tool="read", *, options=(), cwd=None, **environment):
        """The refusal, or an empty text."""
        asked = event(client, server, tool) | {"cwd": str(cwd or self.home)}
        done = subprocess.run(
            [AGENT, "hook", client, *options],
            input=json.dumps(asked),
            env=os.environ | self.wrapper.environment | environment,
            capture_output=True,
            text=True,
        )
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout
