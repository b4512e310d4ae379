"""Which homes there are, and one home's scan, which always ends in a result."""

from contextlib import AbstractContextManager
from dataclasses import dataclass, replace

from roster_agent.daemon.children import Children, JobError
from roster_agent.daemon.folders import Folder
from roster_agent.daemon.following import Follower
from roster_agent.daemon.snapshot import Snapshotter
from roster_agent.delivery.compose import Part
from roster_agent.discover.homes import all_homes, visible_homes
from roster_agent.host.home import Home
from roster_agent.host.settings.keys import Settings
from roster_agent.host.state.folder import StateFolder
from roster_agent.host.state.readings import place_of
from roster_inventory.records.install import Gap

MANAGED = place_of(None)
# Niceness: after a change, which reads little; for a full scan that is awaited; for a sweep.
URGENT, PROMPT, LEISURELY = 1, 5, 15


@dataclass(frozen=True)
class HomeList:
    homes: dict[str, Home | None]
    gaps: tuple[Gap, ...] = ()


def list_homes(state: StateFolder, only: Home | None) -> HomeList:
    if only:
        return HomeList({only.path: only})
    homes, gaps = all_homes() if state.is_system else visible_homes()
    return HomeList({MANAGED: None, **{home.path: home for home in homes}}, tuple(gaps))


@dataclass
class Scanner:
    place: str
    home: Home | None
    state: StateFolder
    children: Children
    # Where this home's installs were last seen: some configs lie outside it.
    _config_paths: frozenset[str] = frozenset()
    # Whether the last result shows code that has been put back since, so that another must follow.
    replayed: bool = False

    def __post_init__(self) -> None:
        self._snapshotter = Snapshotter(self.home) if self.home else None
        self.follower = Follower(self.home, self.children)

    def notice(self, path: str) -> None:
        if self._snapshotter:
            self._snapshotter.notice(path)

    def scan(
        self, settings: Settings, *, sweep: bool, niceness: int
    ) -> tuple[Part, list[Folder] | None]:
        """What was found and what to watch; or a gap and None."""
        harmless = replace(settings, token=None, proxy=None)
        snapshots, self.replayed = self._snapshotter.take() if self._snapshotter else [], False
        arguments = (self.home, self.state, harmless, sweep, snapshots)
        seconds = settings.scan_timeout_seconds
        try:
            with self.children.turn():
                answer = self.follower.scan(*arguments, niceness=niceness, seconds=seconds)
                head, lines = answer or self.children.run(
                    "scan", *arguments, niceness, seconds=seconds
                )
        except JobError as error:
            self.follower.answers = {}
            return self.unseen(f"the scan {error}"), None
        self.follower.answers, self.replayed = head["answers"], head["replayed"]
        self._config_paths = frozenset(head["config_paths"])
        part = Part(
            home=self.place,
            installs=tuple(zip(head["config_paths"], lines, strict=True)),
            problems=tuple(Gap(**gap) for gap in head["problems"]),
            gaps=tuple(Gap(**gap) for gap in head["gaps"]),
            grants=tuple((store, grant.encode()) for store, grant in head["grants"]),
        )
        folders = [Folder(**row | {"names": tuple(row["names"])}) for row in head["folders"]]
        return part, folders

    def expecting_news(self) -> AbstractContextManager[None]:
        return self.children.expecting("ship")

    def unseen(self, reason: str) -> Part:
        outside = sorted(path for path in self._config_paths if not path.startswith(self.place))
        return Part(gaps=tuple(Gap(path=path, reason=reason) for path in [self.place, *outside]))
