"""What is known about how one entry starts, and what is found behind it."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from roster_agent.fingerprint.programs.identify import Programs
from roster_agent.fingerprint.programs.search import absolute
from roster_agent.fingerprint.reading.disk import Disk, NoCodeError
from roster_agent.fingerprint.reading.trees import SHRUNK, Files, Listing, total
from roster_agent.launch.plan import Plan
from roster_inventory.records.code import Artifact
from roster_inventory.records.install import Gap


class Part(NamedTuple):
    """One name among a server's dependencies."""

    # May be empty. Other bytes under one version are alarming, and a new version is not.
    version: str
    digest: str
    # Where scheme 1 differs: its version and digest with a space between, or nothing at all.
    former: str | None = None
    change: str = ""

    @property
    def facts(self) -> str:
        return f"{self.version} {self.digest}"


Dependencies = dict[str, Part]


@dataclass(frozen=True, kw_only=True, repr=False)
class Start:
    """Holds secrets, so it has no repr and is never stored."""

    disk: Disk
    programs: Programs
    plan: Plan
    cwd: str
    # The innermost program, after shims and before links. None if it is not installed.
    program: str | None
    bundle: str | None
    engine_socket: bool
    # The files that the entry's running processes were started with.
    running: Sequence[str]
    # Folders that stand in for AppData, for the children of an app that was installed as MSIX.
    redirected: Sequence[str] = ()

    def path(self, written: str) -> str:
        return absolute(self.disk, written, self.cwd)

    def flag(self, name: str) -> str | None:
        return (self.plan.flags.get(name) or (None,))[-1]

    def variable(self, name: str) -> str | None:
        for variables in (self.plan.env, self.disk.home.environ):
            if value := variables.get(name) or variables.get(name.lower()):
                return value
        return None

    def folders(self, *choices: str | None) -> list[str]:
        """The folders that are named, in order. A setting comes before the places it overrides."""
        paths, shared = map(self.path, filter(None, choices)), self.disk.in_home("AppData")
        return list(dict.fromkeys(each for path in paths for each in self._seen_as(path, shared)))

    def _seen_as(self, path: str, shared: str) -> list[str]:
        if not path.startswith(shared + os.sep):
            return [path]
        return [*(folder + path[len(shared) :] for folder in self.redirected), path]

    def below(self, variable: str, *parts: str) -> str | None:
        folder = self.variable(variable)
        return os.path.join(folder, *parts) if folder else None

    def find(self, command: str) -> str | None:
        """Where a command leads, after shims."""
        path = self.programs.search.find(command, self.plan.env, self.cwd)
        return path and self.programs.chain(path, self.plan.env, self.cwd)[-1]


@dataclass(frozen=True, kw_only=True)
class Found:
    """An artifact, with the detail that stays on the laptop."""

    artifact: Artifact
    files: Files = field(default_factory=dict)
    # The folder that `files` are named from, and those of them that scheme 1 saw otherwise.
    root: str = ""
    unlike: Files = field(default_factory=dict)
    dependencies: Dependencies | None = None
    # Files of secrets that the code reads.
    settings: tuple[str, ...] = ()
    # Signs of an installer or a cleaner at work. Anyone can fake them: see `upkeep`.
    unfinished: bool = False
    dependencies_unfinished: bool = False
    # Whether its launcher would start it as it is.
    startable: bool = True
    # The command or path of the program that runs the code.
    interpreter: str | None = None
    gaps: tuple[Gap, ...] = ()

    def noting(self, **fields: Any) -> "Found":
        return replace(self, artifact=replace(self.artifact, **fields))

    @property
    def former(self) -> Files:
        return Listing(self.files, self.unlike, [], []).former

    def including(self, files: Files) -> "Found":
        """With more code, which scheme 1 counted too."""
        found = replace(self, files=self.files | files)
        return found.noting(sha256=total(found.files), former_sha256=total(found.former))

    def gaining(self, files: Files) -> "Found":
        """With more code, which scheme 1 did not count."""
        if not files:
            return self
        former = self.artifact.former_sha256 or self.artifact.sha256
        unlike = dict.fromkeys(files, "") | self.unlike
        found = replace(self, files=self.files | files, unlike=unlike)
        return found.noting(sha256=total(found.files), former_sha256=former)

    def depending(self, dependencies: Dependencies) -> "Found":
        now = {name: part.facts for name, part in dependencies.items()}
        former = now | {
            n: part.former for n, part in dependencies.items() if part.former is not None
        }
        return replace(self, dependencies=dependencies).noting(
            dependencies_sha256=total(now),
            former_dependencies_sha256=total({n: facts for n, facts in former.items() if facts}),
        )


def listed(listing: Listing, root: str, **fields: Any) -> Found:
    """A whole folder as an artifact with these fields."""
    artifact = Artifact(sha256=total(listing.files), former_sha256=total(listing.former), **fields)
    return Found(
        artifact=artifact,
        files=listing.files,
        root=root,
        unlike=listing.unlike,
        settings=tuple(os.path.normpath(os.path.join(root, name)) for name in listing.settings),
    )


def with_dependencies(
    disk: Disk, found: Found, roots: Sequence[str], read: Callable[[], tuple[Dependencies, bool]]
) -> Found:
    """Add the dependencies, or the reason why not. An install or removal touches one of `roots`.

    `read` also says whether they look unfinished.
    """
    key, stamp = f"parts:{found.artifact.path}", disk.cache.stamp(disk.stats(*roots))
    disk.watch.update(roots)
    last = disk.cache.get(key)
    if not disk.sweep and last and last[0] == stamp:
        return found.depending(as_parts(last[1]))
    try:
        with disk.tracing() as trace:
            dependencies, unfinished = read()
            # Until the next sweep, `roots` stand for all that was read.
            for paths in trace.listed, trace.looked:
                paths.clear()
    except NoCodeError as error:
        gap = replace(error.gap, reason=f"dependencies: {error.gap.reason}")
        return replace(found, gaps=(*found.gaps, gap))
    doubtful = unfinished or any(part.change == SHRUNK for part in dependencies.values())
    disk.cache.put(key, ["" if doubtful else stamp, as_rows(dependencies)])
    return replace(found.depending(dependencies), dependencies_unfinished=unfinished)


def as_rows(dependencies: Dependencies) -> dict[str, list[Any]]:
    """As JSON gives them back, so that the cache sees when nothing has changed."""
    return {name: list(part) for name, part in dependencies.items()}


def as_parts(rows: Mapping[str, Sequence[Any]]) -> Dependencies:
    return {name: Part(*row) for name, row in rows.items()}


def differing(before: Mapping[str, object], after: Mapping[str, object]) -> list[str]:
    return sorted(name for name in {*before, *after} if before.get(name) != after.get(name))
