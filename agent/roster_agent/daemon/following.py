"""The child that stays while a home is busy: which files to ask it about, and when.

See noise_filter.py. While it is there it also scans, as over half of a new child's cost is imports.
"""

import sys
from typing import Any

from roster_agent.daemon.children import Children, Conversation, JobError
from roster_agent.host.home import Home

# The writes of one save arrive within this.
SAVE_SECONDS = 0.01
# Between two questions, for a file that never rests.
PAUSE_SECONDS = 0.5
# The child leaves after this long with nothing to do.
LINGER_SECONDS = 60
_ANSWER_SECONDS = 30
_NICENESS = 1


class Follower:
    """Used by one monitor's thread, so that no answer is about an earlier scan than the last."""

    def __init__(self, home: Home | None, children: Children) -> None:
        self._home, self._children = home, children
        self._child: Conversation | None = None
        # What the last scan read in each busy file. Replaced, never changed: events look at it.
        self.answers: dict[str, dict[str, str]] = {}

    def file_of(self, path: str) -> str | None:
        """The followed file that an event is about, if any."""
        names = (path.removesuffix(suffix) for suffix in ("-wal", "-shm", "-journal"))
        return next((name for name in names if name in self.answers), None)

    def is_unchanged(self, path: str) -> bool:
        if not (known := self.answers.get(path)):
            return False
        try:
            self._child = self._child or self._children.converse("follow", self._home, _NICENESS)
            return self._child.ask(("unchanged", path, known), _ANSWER_SECONDS)[0] is True
        except JobError:
            self.rest()
            return False

    def scan(
        self, *arguments: object, niceness: int, seconds: float
    ) -> tuple[Any, list[bytes]] | None:
        """As the job of that name, or None if no child is there. One is never kept for this."""
        lower = max(0, niceness - _NICENESS)
        # There the whole child would be slow from then on.
        if lower and sys.platform == "darwin":
            return None
        if not (self._child and self._child.is_alive()):
            self.rest()
            return None
        try:
            answer, lines = self._child.ask(("scan", *arguments, lower), seconds)
        except JobError:
            self.rest()
            raise
        if answer["grown"]:
            self.rest()
        return answer["scan"], lines

    def rest(self) -> None:
        if child := self._child:
            self._child = None
            child.end()
