"""Audit reported tools once for the fleet, however many laptops report the same ones."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, replace

from roster_audit.checks import TOOLS_UNKNOWN, audit_offering
from roster_audit.offering import reported_offering
from roster_audit.report import Report, merge
from roster_audit.rules import NO_RULES, Rules
from roster_audit.tools.client import Outline, outline
from roster_audit.triage import poisoned, writes
from roster_collector.fleet.inventory.budget import afford
from roster_inventory.records.tools import Tool, ToolList

_REMEMBERED = 2000
# Characters of one install's tools. A real server with 400 tools has 375,000.
MAX_JUDGED = 500_000
_UNREAD = Tool(name="", sha256="0" * 8, definition="", shortened=True)


@dataclass(frozen=True)
class Judged:
    report: Report
    outline: Outline


@dataclass(frozen=True)
class Triaged:
    poisoned: bool
    writes: bool


# What `judge` returns for tools that are past the budget.
DEFERRED = Judged(TOOLS_UNKNOWN, Outline())
_judged: dict[tuple[bytes, Rules], Judged] = {}
_triaged: dict[bytes, Triaged] = {}


def triage(text: str) -> Triaged | None:
    """Of one tool, or a server's instructions. None if it is past the budget."""
    key = hashlib.sha256(text.encode()).digest()
    if (found := _triaged.get(key)) is None and afford([text]):
        if len(_triaged) >= _REMEMBERED:
            _triaged.clear()
        found = _triaged[key] = Triaged(poisoned(text), writes(text))
    return found


def judge(lists: tuple[ToolList, ...], rules: Rules = NO_RULES) -> Judged:
    # Our own digest: by a reported one, a laptop could have clean text vouch for poisoned text.
    digest = hashlib.sha256()
    for one in lists:
        texts = (one.instructions, *(f"{tool.shortened}{tool.definition}" for tool in one.tools))
        digest.update("\0".join(texts).encode() + b"\xff")
    key = digest.digest(), rules
    if (found := _judged.get(key)) is None:
        lists = tuple(_within_limit(lists))
        if not afford([text for one in lists for text in _texts(one)]):
            return DEFERRED
        # Clients reshape tools, so each one's copy is judged, and a tool is listed once.
        report = merge(audit_offering(reported_offering([one]), rules) for one in lists)
        report = replace(report, tools=tuple(dict.fromkeys(report.tools)), definitions={})
        if len(_judged) >= _REMEMBERED:
            _judged.clear()
        found = _judged[key] = Judged(report, outline(reported_offering(lists)))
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
