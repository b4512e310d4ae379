"""Each managed file that we write, and our part of it. A new client is a row here."""

import os
import shlex
import subprocess
import sys
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

from roster_agent.discover.homes import PLATFORM, machine_home
from roster_agent.discover.own_rules import DROP_IN
from roster_agent.discover.places import expand
from roster_agent.host.home import Home

HOOK_NAME = "mcp-roster"
# Room to fingerprint a server whose code has just changed.
HOOK_SECONDS = 30
DESKTOP_SCOPE = "desktopMcpServersListScope"

# By dotted key. A list is added to the company's; another value is set if they have none.
Part = dict[str, Any]


class Target(NamedTuple):
    client: str
    template: str
    # Whether the company, or another product, may have settings in it too.
    is_shared: bool
    # Where its deny list goes.
    list_key: str | None
    hook: Callable[[list[str]], Part] | None

    def path(self, root: str | None) -> str:
        ((folder, below),) = expand(self.template, machine(root))
        return os.path.normpath(os.path.join(folder, below))

    def part(self, place: str, rules: list[Any], *, desktop: bool = False) -> Part:
        # -I: nothing in the user's environment reaches the interpreter.
        command = [sys.executable, "-IB", "-m", "roster_agent", "hook", self.client]
        part = self.hook([*command, "--policy", place]) if self.hook else {}
        part |= {self.list_key: rules} if self.list_key and rules else {}
        return part | ({DESKTOP_SCOPE: "all"} if desktop and self.client == "claude-code" else {})


def machine(root: str | None) -> Home:
    home = machine_home()
    if not root:
        return home
    uid = None if sys.platform == "win32" else os.geteuid()
    return replace(home, managed_root=os.path.abspath(root), uid=uid)


def _line(words: list[str]) -> str:
    """Some clients refuse every tool when a hook fails, as it would with the agent gone."""
    if PLATFORM != "windows":
        return f"{shlex.join(words)} || true"
    program, *rest, place = (word.replace("'", "''") for word in words)
    return f"try {{ & '{program}' {' '.join(rest)} '{place}' }} catch {{}}; exit 0"


def _plain_line(words: list[str]) -> str:
    """For the clients that go on after a failure, and may use either shell of Windows."""
    return subprocess.list2cmdline(words) if PLATFORM == "windows" else _line(words)


def _claude_code(words: list[str]) -> Part:
    # With `args` no shell runs, so CLAUDE_CODE_SHELL_PREFIX has no say.
    hook = {"type": "command", "command": words[0], "args": words[1:], "timeout": HOOK_SECONDS}
    return {"hooks.PreToolUse": [{"matcher": "mcp__.*", "hooks": [hook]}]}


def _codex(words: list[str]) -> Part:
    hook = {"type": "command", "command": _plain_line(words), "timeout": HOOK_SECONDS}
    return {"hooks.PreToolUse": [{"matcher": "mcp__.*", "hooks": [hook]}]}


def _copilot(words: list[str]) -> Part:
    shell = "powershell" if PLATFORM == "windows" else "bash"
    hook = {"type": "command", shell: _line(words), "timeoutSec": HOOK_SECONDS}
    return {"version": 1, "hooks.preToolUse": [hook]}


def _gemini(words: list[str]) -> Part:
    hook = {"name": HOOK_NAME, "type": "command", "command": _line(words)}
    hooks = [hook | {"timeout": HOOK_SECONDS * 1000}]
    return {"hooks.BeforeTool": [{"matcher": "mcp_.*", "hooks": hooks}]}


def _cursor(words: list[str]) -> Part:
    hook = {"command": _plain_line(words), "timeout": HOOK_SECONDS}
    return {"version": 1, "hooks.beforeMCPExecution": [hook]}


_DENIED = "deniedMcpServers"
TARGETS = (
    Target(
        "claude-code", f"CLAUDE_SYSTEM/managed-settings.d/{DROP_IN}", False, _DENIED, _claude_code
    ),
    Target("codex", "CODEX_SYSTEM/hooks.json", True, None, _codex),
    Target("copilot-cli", "COPILOT_SYSTEM/managed-settings.json", True, _DENIED, None),
    Target("copilot-cli", f"COPILOT_HOOKS/policy.d/{DROP_IN}", False, None, _copilot),
    Target("gemini-cli", "GEMINI_SYSTEM/settings.json", True, "mcp.excluded", _gemini),
    Target("cursor", "CURSOR_SYSTEM/hooks.json", True, None, _cursor),
)
# Clients that obey another's deny list. Its hook sees only some of their sessions.
BORROWERS = {"vscode": "copilot-cli", "claude-desktop": "claude-code"}
