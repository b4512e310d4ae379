"""Audit reported tools once for the fleet, however many laptops report the same ones."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache

from roster_audit.checks import audit_offering
from roster_audit.offering import reported_offering
from roster_audit.report import merge
from roster_audit.rules import NO_RULES, Rules
from roster_audit.tools.client import outline
from roster_audit.triage import effort, poisoned, writes
from roster_collector.rules.advisories import Advisory, Verdict, covering, package_key
from roster_collector.rules.context import DEFERRED, Judged, Triaged
from roster_inventory.codec import parse
from roster_inventory.records.install import Package
from roster_inventory.records.tools import Tool, ToolList

# In characters read. Hostile text costs up to 7 s a million.
PER_REPORT = 150_000
PER_ASSESSMENT = 2_000_000
# What a text costs however short it is.
_OVERHEAD = 50
_REMEMBERED = 2000
# Characters of one install's tools. A real server with 400 tools has 375,000.
MAX_JUDGED = 500_000
_UNREAD = Tool(name="", sha256="0" * 8, definition="", shortened=True)


_judged: dict[tuple[bytes, Rules], Judged] = {}
_triaged: dict[bytes, Triaged] = {}
_covering = lru_cache(maxsize=256)(covering)


class CachingJudge:
    """Reads up to `budget` characters while others wait. Text that was judged before is free."""

    def __init__(self, budget: int | None = None) -> None:
        self._left = budget

    def share(self, users: int) -> "CachingJudge":
        """A judge for one of this many users, whose text must not use up another's budget."""
        return self if users < 2 or self._left is None else CachingJudge(self._left // users)

    def triage(self, text: str) -> Triaged | None:
        key = hashlib.sha256(text.encode()).digest()
        if (found := _triaged.get(key)) is None and self.afford([text]):
            if len(_triaged) >= _REMEMBERED:
                _triaged.clear()
            found = _triaged[key] = Triaged(poisoned(text), writes(text))
        return found

    def audit(self, lists: tuple[ToolList, ...], rules: Rules = NO_RULES) -> Judged:
        # Our own digest: by a reported one, a laptop could have clean text vouch for poisoned text.
        digest = hashlib.sha256()
        for one in lists:
            texts = (
                one.instructions,
                *(f"{tool.shortened}{tool.definition}" for tool in one.tools),
            )
            digest.update("\0".join(texts).encode() + b"\xff")
        key = digest.digest(), rules
        if (found := _judged.get(key)) is None:
            lists = tuple(_within_limit(lists))
            if not self.afford([text for one in lists for text in _texts(one)]):
                return DEFERRED
            # Clients reshape tools, so each one's copy is judged, and a tool is listed once.
            report = merge(audit_offering(reported_offering([one]), rules) for one in lists)
            report = replace(report, tools=tuple(dict.fromkeys(report.tools)), definitions={})
            if len(_judged) >= _REMEMBERED:
                _judged.clear()
            found = _judged[key] = Judged(report, outline(reported_offering(lists)))
        return found

    def advisories(
        self, stored: tuple[str, ...], package: Package | None, version: str | None
    ) -> Sequence[tuple[Advisory, Verdict]]:
        # `package` is the install's own, since others may reach the same URL with no bridge.
        if not stored or package is None:
            return ()
        name = package_key(package.ecosystem, package.name)
        its = _by_package(stored).get((package.ecosystem, name))
        return _covering(its, package.ecosystem, name, version) if its else ()

    def afford(self, texts: Sequence[str]) -> bool:
        """Pay for judging all of these."""
        if self._left is None:
            return True
        # Their length is paid first, since finding their encodings is work too.
        length = sum(len(text) + _OVERHEAD for text in texts)
        return self._pay(length) and self._pay(max(0, sum(map(effort, texts)) - length))

    def _pay(self, cost: int) -> bool:
        left = (self._left or 0) - cost
        if left >= 0:
            self._left = left
        return left >= 0


# For work that no report waits for.
UNLIMITED = CachingJudge()


@lru_cache(maxsize=256)
def _by_package(stored: tuple[str, ...]) -> dict[tuple[str, str], tuple[str, ...]]:
    found: dict[tuple[str, str], tuple[str, ...]] = {}
    for text in stored:
        item = parse(Advisory, text)
        found[item.ecosystem, item.package] = (*found.get((item.ecosystem, item.package), ()), text)
    return found


def _texts(one: ToolList) -> list[str]:
    return [one.instructions, *(tool.definition for tool in one.tools)]


def _within_limit(lists: tuple[ToolList, ...]) -> Iterator[ToolList]:
    """Past the limit a tool is shortened to nothing, which leaves the checks inconclusive."""
    room = MAX_JUDGED
    for one in lists:
        room -= len(one.instructions)
        if room < 0:
            yield replace(one, instructions="", tools=(_UNREAD,))
            return
        tools = []
        for tool in one.tools:
            room -= len(tool.definition)
            tools.append(tool if room >= 0 else _UNREAD)
            if room < 0:
                break
        yield replace(one, tools=tuple(tools))
