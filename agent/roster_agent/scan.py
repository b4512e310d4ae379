"""Take a home from its files to redacted, fingerprinted installs."""

import hashlib
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

from roster_agent.discover.clients import Client
from roster_agent.discover.custom import with_custom
from roster_agent.discover.documents import Documents, failure
from roster_agent.discover.entry import Entry
from roster_agent.discover.homes import machine_home
from roster_agent.discover.search import file_entries, home_entries, managed_entries
from roster_agent.fingerprint.fingerprinter import Code, Fingerprinter, Seen
from roster_agent.fingerprint.packaged import as_packaged
from roster_agent.fingerprint.reading.cache import DigestCache
from roster_agent.fingerprint.tools.caches import CachedTools
from roster_agent.host.files.reader import Reader
from roster_agent.host.home import Home
from roster_agent.host.settings.keys import Settings
from roster_agent.launch.describe import describe
from roster_agent.launch.gateways import behind
from roster_agent.launch.paths import program_name
from roster_agent.launch.plan import Plan
from roster_agent.launch.registries import installers_registry
from roster_agent.launch.understand import understand
from roster_cli import __version__
from roster_inventory.codec import fit
from roster_inventory.outgoing import Outgoing
from roster_inventory.records.install import Gap, Install

if TYPE_CHECKING:
    from roster_inventory.records.grants import Grant

if TYPE_CHECKING:
    from roster_agent.fingerprint.tools.wrapped import Wrapped


@dataclass(frozen=True, kw_only=True)
class Scan:
    installs: tuple[Install, ...] = ()
    # Config files not read in full.
    problems: tuple[Gap, ...] = ()
    # Whatever else was not looked at.
    gaps: tuple[Gap, ...] = ()
    # Files and folders, present or not, whose change could change the result.
    watch: tuple[str, ...] = ()
    # Filled in only for a report.
    grants: tuple["Grant", ...] = ()
    seen: Sequence[Seen] = field(default=(), compare=False, repr=False)
    # What each install was made of. They hold secrets, and are never stored.
    sources: Sequence[tuple[Entry, Plan]] = field(default=(), compare=False, repr=False)
    # The installs that each gateway starts, all by their place in `installs`.
    behind: dict[int, list[int]] = field(default_factory=dict, compare=False, repr=False)
    outgoing: Outgoing = field(default_factory=Outgoing, compare=False, repr=False)
    # A home's configured entries, and whether every config was read. They hold secrets.
    configured: tuple[Sequence[Entry], bool] | None = field(default=None, compare=False, repr=False)
    # See `Reader.answers`.
    answers: dict[str, dict[str, str]] = field(default_factory=dict, compare=False, repr=False)

    def released(self) -> "Scan":
        """As it may be sent or printed. Its paths no longer all lead to files."""
        release = self.outgoing.release
        return replace(
            self,
            installs=tuple(map(release, self.installs)),
            problems=tuple(map(release, self.problems)),
            gaps=tuple(map(release, self.gaps)),
            grants=tuple(map(release, self.grants)),
        )


def scan_home(
    home: Home,
    *,
    key: bytes,
    cache_dir: str | None,
    settings: Settings,
    sweep: bool = True,
    fleet_key: bytes | None = None,
    remember: bool = False,
) -> Scan:
    """One user's servers. Machine-wide ones come from `scan_managed`.

    Without `sweep`, the last walk stands. With `remember`, so does the code of unchanged servers.
    """
    documents = Documents(reader := Reader(_rooted(home, settings)))
    clients, gaps = with_custom(settings.clients)
    documents.gaps |= {gap.path: gap for gap in gaps}
    entries = _search(documents, clients, settings.search_roots, cache_dir, sweep)
    configured = entries, not documents.problems
    stages = _Stages(documents, key, cache_dir, settings, sweep, fleet_key)
    if remember and cache_dir:
        stages.fingerprinter.remember(reader, cache_dir)
    stages.add(entries)
    with documents.noting(home.path):
        if stages.fingerprinter.unconfigured() and not home.confined:
            # Managed servers are listed elsewhere, but it is users who run them.
            for entry in managed_entries(Documents(reader), clients):
                stages.fingerprinter.code(entry, understand(entry, reader))
        stages.add(stages.fingerprinter.unconfigured())
    return replace(stages.finish(), configured=configured, answers=reader.answers)


def scan_managed(
    *,
    key: bytes,
    cache_dir: str | None,
    settings: Settings,
    sweep: bool = True,
    home: Home | None = None,
    fleet_key: bytes | None = None,
) -> Scan:
    """The servers that an admin gave every user of this machine."""
    documents = Documents(Reader(_rooted(home or machine_home(), settings)))
    stages = _Stages(documents, key, cache_dir, settings, sweep, fleet_key)
    stages.add(managed_entries(documents, with_custom(settings.clients)[0]))
    return stages.finish()


def read_config(path: str, reader: Reader) -> tuple[list[Entry], list[Gap]]:
    """The entries of one file of any client, and why it was not read in full, if it was not."""
    documents = Documents(reader)
    if not documents.exists(path := os.path.abspath(path)):
        return [], [documents.gaps.get(path, Gap(path=path, reason="it does not exist"))]
    entries = file_entries(documents, path)
    return entries, list(documents.problems.values())


def merge(scans: Iterable[Scan]) -> Scan:
    scans = list(scans)
    return Scan(
        installs=tuple(install for scan in scans for install in scan.installs),
        problems=tuple(dict.fromkeys(problem for scan in scans for problem in scan.problems)),
        gaps=tuple(dict.fromkeys(gap for scan in scans for gap in scan.gaps)),
        watch=tuple(path for scan in scans for path in scan.watch),
    )


def _rooted(home: Home, settings: Settings) -> Home:
    root = settings.managed_root
    return replace(home, managed_root=os.path.abspath(root)) if root else home


def _search(
    documents: Documents,
    clients: list[Client],
    roots: Sequence[str],
    cache_dir: str | None,
    sweep: bool,
) -> list[Entry]:
    """The home's entries. What a walk learns is kept for as long as its rules stay the same."""
    rules = hashlib.sha256(ascii((__version__, clients)).encode()).hexdigest()
    walks = DigestCache(cache_dir, f"projects of {documents.home.path}")
    last_rules, last = walks.get("walks") or ("", {})
    documents.last_walks = last if last_rules == rules and not sweep else {}
    # The dead ends are many, and most scans need none.
    ends = (
        None if documents.last_walks else DigestCache(cache_dir, f"walk of {documents.home.path}")
    )
    if ends:
        last_rules, stamps = ends.get("dead ends") or ("", "")
        documents.known_dead_ends = set(stamps.split()) if last_rules == rules else ()
    entries = home_entries(documents, clients, roots)
    walks.put("walks", [rules, documents.walks])
    walks.save()
    if ends:
        ends.put("dead ends", [rules, " ".join(sorted(documents.dead_ends))])
        ends.save()
    return entries


class _Stages:
    def __init__(
        self,
        documents: Documents,
        key: bytes,
        cache_dir: str | None,
        settings: Settings,
        sweep: bool,
        fleet_key: bytes | None,
    ) -> None:
        self._fleet_key = fleet_key
        self._documents, self._key, self._settings = documents, key, settings
        self._installs: list[Install] = []
        self._secrets: set[str] = set()
        self._sources: list[tuple[Entry, Plan]] = []
        self._members: dict[tuple[str, str, str | None], int] = {}
        self._behind: dict[int, list[int]] = {}
        reader = documents.reader
        self._tools = CachedTools(reader, documents)
        self.fingerprinter = Fingerprinter(
            reader, cache_dir, settings.engine_socket, sweep, key=key
        )

    def add(self, entries: Iterable[Entry]) -> None:
        documents = self._documents
        for entry in entries:
            try:
                index = self._add(entry, plan := understand(entry, documents.reader))
                for member, its_plan in behind(entry, plan, documents):
                    # Several clients may start one gateway.
                    place = member.config_path, member.name, member.project
                    with documents.noting(member.config_path, config=True):
                        if place not in self._members:
                            self._members[place] = self._add(member, its_plan)
                        self._behind.setdefault(index, []).append(self._members[place])
            except Exception as error:
                documents.note(entry.config_path, failure(error), config=True)

    def _add(self, entry: Entry, plan: Plan) -> int:
        """Return its place among the installs."""
        reader, hosts = self._documents.reader, self._settings.public_hosts
        install = describe(entry, plan, reader, self._key, hosts, self._fleet_key, self._secrets)
        install = self._completed(install, entry, plan)
        install = as_packaged(install, plan, install.artifact, reader, self._fleet_key)
        if install.package and not plan.packages:
            origin = installers_registry(entry, plan, install.package, reader, self._key)
            install = replace(install, installers_registry=origin)
        if "mcp-roster" in map(program_name, plan.programs[:-1]):
            with self._documents.noting(entry.config_path):
                install = self._wrapped.noting(install, entry, plan)
        self._installs.append(fit(install))
        self._sources.append((entry, plan))
        return len(self._installs) - 1

    def finish(self) -> Scan:
        documents = self._documents
        self.fingerprinter.save()
        gaps = [gap for path, gap in documents.gaps.items() if path not in documents.problems]
        return Scan(
            installs=tuple(self._installs),
            problems=tuple(map(fit, documents.problems.values())),
            gaps=tuple(map(fit, dict.fromkeys([*gaps, *self.fingerprinter.gaps]))),
            watch=tuple(sorted({*documents.reader.touched, *self.fingerprinter.watch})),
            seen=self.fingerprinter.seen,
            outgoing=Outgoing(documents.home.path, self._secrets),
            sources=self._sources,
            behind=self._behind,
        )

    @cached_property
    def _wrapped(self) -> "Wrapped":
        from roster_agent.fingerprint.tools.wrapped import Wrapped

        return Wrapped(self._documents.reader)

    def _completed(self, install: Install, entry: Entry, plan: Plan) -> Install:
        """With its code and tools. It is still worth reporting if either cannot be had."""
        try:
            code = self.fingerprinter.code(entry, plan)
        except Exception as error:
            code = Code(gaps=(Gap(path=entry.config_path, reason=failure(error)),))
        try:
            tool_lists, gaps = self._tools.lists(entry, plan)
        except Exception as error:
            tool_lists, gaps = (), (Gap(path=entry.config_path, reason=failure(error)),)
        return replace(
            install,
            launcher=code.launcher,
            interpreter=code.interpreter,
            artifact=code.artifact,
            running=code.running,
            tool_lists=tool_lists,
            gaps=(*install.gaps, *code.gaps, *gaps),
        )
