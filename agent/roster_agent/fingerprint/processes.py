"""Which entries are running, and which MCP servers run that no entry names."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from roster_agent.discover.entry import Entry
from roster_agent.fingerprint.programs.search import absolute
from roster_agent.fingerprint.reading.disk import Disk, NoCodeError, is_within
from roster_agent.launch.paths import program_name
from roster_agent.launch.plan import Plan
from roster_inventory.redaction.patterns import lazy

if TYPE_CHECKING:
    import psutil

MAX_WORDS = 256
_RUNTIMES = frozenset(
    """node npm npx pnpm yarn bun bunx deno uv uvx pipx python py docker podman java dotnet go ruby
    php""".split()  # noqa: SIM905
)
_SHELLS = ("sh", "bash", "dash", "zsh")
# By the program's name, less Electron's ` Helper (Plugin)`.
_CLIENTS = {
    **{name: name for name in ("cursor", "windsurf", "codex", "zed", "goose", "opencode", "kiro")},
    "claude": "claude-code",
    "claude-desktop": "claude-desktop",
    "cursor-agent": "cursor",
    "code": "vscode",
    "code-insiders": "vscode",
    "gemini": "gemini-cli",
    "zed-editor": "zed",
    "copilot": "copilot-cli",
    "qwen": "qwen-code",
}
_DESKTOP_APP = lazy(r"Claude\.app|AnthropicClaude|WindowsApps")
# Programs through which a client starts its servers.
_GO_BETWEENS = ("cmd", "disclaimer")
_ARGUMENTS = re.compile(r" +(?:-|\S*(?:=|://|@))")
_MCP = lazy(r"(?<![a-z])mcp(?![a-z])|modelcontextprotocol", re.IGNORECASE)
_SUBCOMMANDS = ("exec", "run", "tool", "uvx", "dlx", "x")
_NOT_SERVING = ("install", "i", "add", "view", "pull", "build", "pip")


@dataclass(repr=False, eq=False)
class Process:
    """Its command line can hold secrets, so it has no repr and is never stored."""

    handle: "psutil.Process"
    argv: list[str]
    children: list["Process"] = field(default_factory=list)

    @cached_property
    def name(self) -> str:
        return program_name(self.argv[0])

    @cached_property
    def program(self) -> str:
        """A framework Python starts again as an app, and notes the path that it was started by."""
        import psutil

        if not self.argv[0].endswith(".app/Contents/MacOS/Python"):
            return self.argv[0]
        with suppress(psutil.Error, OSError):
            return self.handle.environ().get("__PYVENV_LAUNCHER__", "")
        return ""

    @cached_property
    def words(self) -> set[str]:
        return {word for argument in self.argv for word in argument.split()}

    @cached_property
    def cwd(self) -> str | None:
        import psutil

        with suppress(psutil.Error, OSError):
            return self.handle.cwd()
        return None

    def family(self) -> list["Process"]:
        # Reused process ids can make a loop.
        found = [self]
        for each in found:
            found += [child for child in each.children if child is not self]
        return found


class Processes:
    """One listing of the processes of a home's user, made on first use."""

    def __init__(self, disk: Disk) -> None:
        self.hidden = False
        self._disk = disk
        self._claimed: set[Process] = set()

    @property
    def are_known(self) -> bool:
        """False also for the stand-in home of machine-wide entries, which has no folder."""
        return not self.hidden and self._disk.is_folder(self._disk.home.path)

    def files_of(self, plan: Plan, cwd: str, project: str | None) -> list[str] | None:
        """The programs and scripts that run for this plan, or None if nothing does."""
        if not self._listing:
            return None
        names = _RUNTIMES | {*_SHELLS, *map(program_name, plan.programs)}
        plain = (each for each in plan.server_args if not set(each) & set("$%~{"))
        wanted = {word for each in plain for word in each.split() if not word.startswith("-")}
        matches = [
            process
            for process in self._listing
            if process.name in names
            and wanted <= process.words
            and not set(process.argv[1:2]) & set(_NOT_SERVING) - set(plan.args)
            and self._starts(process, plan, cwd)
        ]
        self._claimed.update(matches)
        if project and not plan.cwd:
            # The same line in two projects is two installs.
            here = self._real(project)
            local = [each for each in matches if is_within(each.cwd or here, here)]
            matches = local or [each for each in matches if each.cwd in (os.sep, self._home)]
        files = [file for match in matches for each in match.family() for file in self._files(each)]
        return list(dict.fromkeys(files)) if matches else None

    def unclaimed(self) -> Iterator[Entry]:
        for parent in self._listing:
            client = _client(parent)
            for child in _started_by(parent) if client else ():
                if _looks_like_server(child) and self._claimed.isdisjoint(child.family()):
                    yield self._entry(client or "", child)

    def client_starts(self) -> dict[str, float] | None:
        """By client, when its oldest process started. None if processes cannot be seen."""
        import psutil

        starts: dict[str, float] = {}
        for process in self._listing:
            if client := _client(process):
                with suppress(psutil.NoSuchProcess):
                    try:
                        started = process.handle.create_time()
                    except (psutil.AccessDenied, OSError):
                        started = 0.0
                    starts[client] = min(started, starts.get(client, started))
        return starts if self.are_known else None

    def _entry(self, client: str, process: Process) -> Entry:
        command, *args = process.argv
        if process.name == "npm" and args[:1] == ["exec"]:
            command, args = "npx", args[1:]
        # A program can rewrite its title to hold its arguments.
        title = _ARGUMENTS.split(process.argv[0])[0]
        label = (_label(process) or "") if title == process.argv[0] else ""
        return Entry(
            client=client,
            # A command line can hold secrets, so only a plain word becomes the name.
            name=label if re.fullmatch(r"[A-Za-z_.-]{1,60}", label) else _first_word(title),
            scope="process",
            config_path=self._disk.home.path,
            command=command,
            args=tuple(args),
            cwd=None if process.name in ("npm", "uv", "docker") else process.cwd,
        )

    def _starts(self, process: Process, plan: Plan, cwd: str) -> bool:
        if plan.specs and not plan.script:
            # pipx replaces itself with the package's command.
            command = plan.executable or plan.packages[0].name
            replaced = plan.runner == "pipx" and command in map(program_name, process.argv[:3])
            return plan.specs[0] in process.argv or replaced
        if plan.module or (plan.executable and not plan.script):
            return (plan.module or plan.executable) in process.argv[1:]
        if plan.script and self._disk.is_folder(absolute(self._disk, plan.script, cwd)):
            return process.cwd == self._real(absolute(self._disk, plan.script, cwd))
        written = plan.script or plan.programs[-1]
        candidates = process.argv if plan.script else process.argv[:2]
        named = [each for each in candidates if program_name(each) == program_name(written)]
        if not plan.script and not set(written) & set("/\\"):
            return bool(named) and (plan.runner is None or set(plan.args) <= set(process.argv))
        return any(
            self._real(absolute(self._disk, each, process.cwd))
            == self._real(absolute(self._disk, written, cwd))
            or (process.name == "uv" and each == written)
            for each in named
        )

    def _files(self, process: Process) -> Iterator[str]:
        # The wrapper's own interpreter is not the server's.
        names = {program_name(word).partition(".")[0] for word in process.argv[:4]}
        if names & {"mcp-roster", "roster_agent"}:
            return
        for path in (process.program, *process.argv[1:3]):
            if os.path.isabs(path) and self._disk.is_file(path):
                # A virtual environment's python is a link that leads out of it.
                yield path if program_name(path) == "python" else self._real(path)

    def _real(self, path: str) -> str:
        try:
            return self._disk.real(path)
        except NoCodeError:
            return path

    @cached_property
    def _home(self) -> str:
        return self._real(self._disk.home.path)

    @cached_property
    def _listing(self) -> list[Process]:
        return self.running()

    def running(self) -> list[Process]:
        """The processes in which servers are looked for. A subclass may narrow them."""
        if not self.are_known:
            return []
        import psutil

        found: dict[int, tuple[int, Process]] = {}
        for pid in set(psutil.pids()) - {os.getpid()}:
            try:
                handle = psutil.Process(pid)
                if self._is_users(handle) and (argv := _argv(handle.cmdline())):
                    found[pid] = handle.ppid(), Process(handle, argv)
            except (psutil.Error, OSError):
                continue
        for parent, process in found.values():
            if parent in found and found[parent][1] is not process:
                found[parent][1].children.append(process)
        uid = self._disk.home.uid
        is_other = uid is not None and os.geteuid() not in (0, uid)
        self.hidden = is_other and not found
        return [process for _, process in found.values()]

    def _is_users(self, handle: "psutil.Process") -> bool:
        home = self._disk.home
        if sys.platform == "win32":
            from roster_agent.host.accounts_windows import process_sid

            # A folder that is nobody's profile is told by its processes' variables alone.
            owned = process_sid(handle.pid) == home.sid if home.sid else home.confined
        else:
            owned = handle.uids().real == home.uid
        if not (owned and home.confined):
            return owned
        variables = handle.environ()
        return (variables.get("HOME") or variables.get("USERPROFILE")) in (home.path, self._home)


def _argv(cmdline: list[str]) -> list[str]:
    words = list(filter(None, cmdline))
    # npm and Electron overwrite their arguments with one line.
    joined = len(words) == 1 and (words[0].startswith("npm ") or " --type=" in words[0])
    return (words[0].split() if joined else words)[:MAX_WORDS]


def _client(process: Process) -> str | None:
    script = process.argv[1] if process.name in ("node", *_SHELLS) and process.argv[1:] else ""
    name = "claude" if "claude-code" in script else program_name(script or process.argv[0])
    client = _CLIENTS.get(name.partition(" helper")[0])
    is_desktop = client == "claude-code" and _DESKTOP_APP.search(process.argv[0])
    return "claude-desktop" if is_desktop else client


def _started_by(client: Process) -> Iterator[Process]:
    for child in client.children:
        yield from child.children if child.name in _GO_BETWEENS else [child]


def _first_word(title: str) -> str:
    return program_name(title).partition(" ")[0]


def _label(process: Process) -> str | None:
    """What calls the process an MCP server: its program, its first operand, or a path's end."""
    operands = [
        word
        for word in (process.argv[1:] if process.name in _RUNTIMES else ())
        if not word.startswith("-") and word not in _SUBCOMMANDS and not re.search("=|://", word)
    ]
    for word in [process.name, *operands[:1], *(each for each in operands if "/" in each)]:
        # A language server inside an MCP project is not one, so only the path's end counts.
        end = re.split(r"[/\\]", word.rpartition("node_modules")[2])[-3:]
        if named := list(filter(_MCP.search, end)):
            # After a scope such as `mcp/` comes the server's own name.
            is_scope = named[-1] in ("mcp", "@modelcontextprotocol") and named[-1] != end[-1]
            return (end[end.index(named[-1]) + 1] if is_scope else named[-1]).partition("@")[0]
    return None


def _looks_like_server(process: Process) -> bool:
    is_agent = "mcp-roster" in map(program_name, process.argv[:2]) and "wrap" not in process.argv
    return _label(process) is not None and not is_agent and not _client(process)
