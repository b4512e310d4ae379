"""The code behind each entry of one home."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TypeVar

from roster_agent.discover.entry import Entry
from roster_agent.fingerprint.extras import with_extras
from roster_agent.fingerprint.follow import follow
from roster_agent.fingerprint.history import install_key, with_last_move
from roster_agent.fingerprint.memory import Finding, Memory
from roster_agent.fingerprint.processes import Processes
from roster_agent.fingerprint.programs.identify import Programs
from roster_agent.fingerprint.programs.search import absolute
from roster_agent.fingerprint.reading.cache import DigestCache
from roster_agent.fingerprint.reading.disk import Disk, NoCodeError, is_within
from roster_agent.fingerprint.start import Found, Start
from roster_agent.fingerprint.upkeep import past_upkeep
from roster_agent.host.files.reader import Reader
from roster_agent.launch.local import working_folder
from roster_agent.launch.paths import program_name
from roster_agent.launch.plan import Plan
from roster_inventory.coverage import UNNAMED_CODE
from roster_inventory.records.code import Artifact, Program
from roster_inventory.records.install import Gap

Result = TypeVar("Result")

_PROJECT_RUNNERS = frozenset({"poetry", "pdm", "pipenv"})


@dataclass(frozen=True, kw_only=True)
class Code:
    launcher: Program | None = None
    interpreter: Program | None = None
    artifact: Artifact | None = None
    running: bool | None = None
    gaps: tuple[Gap, ...] = ()


@dataclass(frozen=True, repr=False)
class Seen:
    """What reading an entry's code needs. It holds secrets, and is never stored."""

    entry: Entry
    plan: Plan
    found: Found
    disk: Disk


class Fingerprinter:
    """One per home and scan. Without `sweep`, dependencies are read only after an install."""

    def __init__(
        self,
        reader: Reader,
        cache_dir: str | None,
        engine_socket: bool = False,
        sweep: bool = True,
        processes: Callable[[Disk], Processes] = Processes,
        key: bytes = b"",
    ) -> None:
        self._disk = Disk(reader, DigestCache(cache_dir, reader.home.path), sweep, key)
        self._programs = Programs(self._disk)
        self._processes = processes(self._disk)
        self._engine_socket = engine_socket
        self.seen: list[Seen] = []
        self._memory: Memory | None = None

    def remember(self, reader: Reader, cache_dir: str) -> None:
        """Skip the servers that have not changed. They are then not among those `seen`."""
        if os.name != "nt":
            self._memory = Memory(reader, self._disk, cache_dir)

    @property
    def watch(self) -> set[str]:
        """Files and folders, present or not, whose change should start a new scan."""
        return self._disk.watch

    @property
    def gaps(self) -> list[Gap]:
        hidden = Gap(path="processes", reason="this user's processes are hidden", absent=True)
        return [hidden] if self._processes.hidden else []

    def code(self, entry: Entry, plan: Plan) -> Code:
        if not plan.programs:
            unnamed = Gap(path=entry.config_path, reason=UNNAMED_CODE, absent=True)
            return Code(gaps=() if plan.pin == "remote" else (unnamed,))
        gaps: list[Gap] = []

        def attempt(step: Callable[[], Result]) -> Result | None:
            try:
                return step()
            except NoCodeError as error:
                gaps.append(error.gap)
                return None

        cwd = absolute(self._disk, working_folder(entry, plan) or "~", None)
        chains = attempt(lambda: self._chains(entry, plan)) or [[]]
        launcher = attempt(lambda: self._launcher(plan, chains))
        running = self._processes.files_of(plan, cwd, entry.project)
        start = Start(
            disk=self._disk,
            programs=self._programs,
            plan=plan,
            cwd=cwd,
            program=chains[-1][-1] if chains[-1] else None,
            bundle=entry.bundle,
            engine_socket=self._engine_socket,
            running=running or (),
            redirected=self._redirected(entry),
        )
        finding = self._memory.recall(entry, start) if self._memory else None
        if not finding:
            with self._disk.tracing() as trace:
                if found := attempt(lambda: self._found(start, entry)):
                    finding = Finding(with_last_move(self._disk, entry, found), found.interpreter)
                    gaps += found.gaps
                    self.seen.append(Seen(entry, plan, found, self._disk))
            if self._memory:
                self._memory.keep(entry, start, trace, None if gaps else finding)
        command = finding.interpreter if finding else None
        interpreter = attempt(lambda: self._interpreter(start, command))
        return Code(
            launcher=launcher,
            interpreter=interpreter,
            artifact=finding.artifact if finding else None,
            running=running is not None if self._processes.are_known else None,
            gaps=tuple(dict.fromkeys(self._reportable(gap, entry) for gap in gaps)),
        )

    def unconfigured(self) -> list[Entry]:
        """The servers that clients run beyond those that `code` has been asked about."""
        unique = {(e.client, e.command or "", e.args): e for e in self._processes.unclaimed()}
        return [unique[key] for key in sorted(unique)]

    def save(self) -> None:
        self._disk.cache.save()
        if self._memory:
            self._memory.forget_the_rest()

    def _redirected(self, entry: Entry) -> list[str]:
        if entry.client != "claude-desktop":
            return []
        apps = self._disk.children(self._disk.in_home("AppData/Local/Packages"), "Claude_")
        return [os.path.join(app, "LocalCache") for app in apps]

    def _chains(self, entry: Entry, plan: Plan) -> list[list[str]]:
        """For each program on the line: its path, then what it hands over to. Empty if absent."""
        search, chains = self._programs.search, list[list[str]]()
        # A wrapper's folder and variables hold only for what comes after it.
        folder, env = entry.cwd, entry.env
        for command in plan.programs[:1] if plan.elsewhere else plan.programs:
            cwd = absolute(self._disk, folder or ".", entry.project)
            path = search.find(command, env, cwd)
            chains.append(self._programs.chain(path, env, cwd) if path else [])
            folder, env = plan.cwd, _activated(plan)
        return chains

    def _launcher(self, plan: Plan, chains: list[list[str]]) -> Program:
        first, *wrapped = chains
        if not first:
            raise self._disk.absent(
                absolute(self._disk, plan.programs[0], None), "launcher not found"
            )
        # The last program is the server itself, unless it is a runner.
        is_runner = plan.runner or plan.script
        return self._programs.identify(
            first, list(filter(None, wrapped[: None if is_runner else -1]))
        )

    def _found(self, start: Start, entry: Entry) -> Found:
        if start.plan.elsewhere:
            raise NoCodeError("", f"it runs elsewhere, through {start.plan.elsewhere}", absent=True)

        def look() -> Found:
            found = with_extras(start, entry, follow(start))
            runs = any(is_within(path, found.artifact.path) for path in start.running)
            return found.noting(confidence="running") if runs else found

        return past_upkeep(self._disk, install_key(entry), start.plan, look)

    def _interpreter(self, start: Start, command: str | None) -> Program | None:
        search, env = self._programs.search, start.plan.env
        if command == "node" and start.program:
            # npm's own Node, where a version manager keeps the two side by side.
            beside = os.path.join(os.path.dirname(start.program), "node")
            command = beside if "PATH" not in env and self._disk.is_file(beside) else command
        path = command and search.find(command, env, start.cwd)
        return self._programs.identify(self._programs.chain(path, env, start.cwd)) if path else None

    def _reportable(self, gap: Gap, entry: Entry) -> Gap:
        """A path that does not exist is only a word from the entry, and may be a secret."""
        exists = os.path.isabs(gap.path) and self._disk.stat(gap.path)
        return gap if exists else Gap(path=entry.config_path, reason=gap.reason, absent=gap.absent)


def _activated(plan: Plan) -> Mapping[str, str]:
    """The plan's variables, with the virtual environment that its line enters first on the PATH."""
    words = (word.strip("\"';&") for line in plan.lines for word in line.split())
    folders = [word[:-9] for word in words if word.endswith(("/activate", "\\activate"))]
    if not _PROJECT_RUNNERS.isdisjoint(map(program_name, plan.programs)):
        folders += [".venv/bin", ".venv/Scripts"]
    return (
        {**plan.env, "PATH": os.pathsep.join([*folders, plan.env.get("PATH", "")])}
        if folders
        else plan.env
    )
