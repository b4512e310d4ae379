"""Real MCP clients, run on a scratch home with no login."""

import json
import os
import shutil
import subprocess
from functools import cache
from pathlib import Path

from tests.support.programs import require

QUIET = {
    "DISABLE_AUTOUPDATER": "1",
    "DISABLE_TELEMETRY": "1",
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "OPENCODE_DISABLE_AUTOUPDATE": "1",
    "OPENCODE_DISABLE_MODELS_FETCH": "1",
    "COPILOT_AUTO_UPDATE": "false",
    "GEMINI_TELEMETRY_ENABLED": "false",
    "GEMINI_CLI_NO_RELAUNCH": "true",
    "GEMINI_CLI_TRUST_WORKSPACE": "true",
}


@cache
def _offline():
    """A prefix that cuts the network off, where the system allows that."""
    prefix = ["unshare", "--net"]
    works = shutil.which("unshare") and not subprocess.call(
        [*prefix, "true"], stderr=subprocess.DEVNULL
    )
    return prefix if works else []


class RealClient:
    """`RealClient("claude", home).run("mcp", "add", ...)`, from the repository `.project`."""

    def __init__(self, name, home):
        self.program = require(name)
        self.home = Path(home)
        self.project = self.home / "code" / "shop"
        self.project.mkdir(parents=True, exist_ok=True)
        (self.home / ".codex").mkdir(exist_ok=True)
        self.call(require("git"), "init", "--quiet")

    def run(self, *args):
        return self.call(self.program, *args)

    def call(self, *command):
        done = subprocess.run(
            [*_offline(), *map(str, command)],
            cwd=self.project,
            env={"HOME": str(self.home), "PATH": os.environ["PATH"], **QUIET},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=240,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout


def write_marketplace(folder):
    """A marketplace `mk` with plugins `used` and `unused`, each with a server `<name>-db`."""
    names = ("used", "unused")
    plugins = [{"name": name, "source": f"./{name}"} for name in names]
    files = {
        ".claude-plugin/marketplace.json": {
            "name": "mk",
            "owner": {"name": "IT"},
            "plugins": plugins,
        }
    }
    for name in names:
        server = {"command": "node", "args": ["${CLAUDE_PLUGIN_ROOT}/server.js"]}
        files[f"{name}/.claude-plugin/plugin.json"] = {"name": name, "version": "1.0.0"}
        files[f"{name}/.mcp.json"] = {"mcpServers": {f"{name}-db": server}}
    for relative, content in files.items():
        (folder / relative).parent.mkdir(parents=True, exist_ok=True)
        (folder / relative).write_text(json.dumps(content))
    return folder
