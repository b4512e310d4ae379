"""Run every check that needs only what a server offers, or what its entries say."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Protocol, TypeVar

from roster_audit.entries.capabilities import audit_entry
from roster_audit.offering import Offering, name_of
from roster_audit.report import Finding, Report, Status, merge
from roster_audit.rules import NO_RULES, Rules
from roster_audit.text.poisoning import items_of, poisoning
from roster_audit.tools.client import Outline, across
from roster_audit.tools.dangers import dangers, false_annotations, open_templates
from roster_audit.tools.effects import Profile, profile
from roster_audit.tools.shadowing import imitations
from roster_audit.tools.trifecta import guessed_legs, legs_of, trifecta
from roster_inventory.records.install import Install

_TOOL_CHECKS = (
    "tool-poisoning",
    "tool-shadowing",
    "dangerous-tool",
    "lethal-trifecta",
    "false-annotation",
)
TOOLS_UNKNOWN = Report(
    coverage=dict.fromkeys(_TOOL_CHECKS, "inconclusive"),
    untested=("Tool definitions: none were at hand. Audit a saved tool list, or the server.",),
)


class _Placed(Protocol):
    @property
    def user(self) -> str: ...
    @property
    def client(self) -> str: ...
    @property
    def project(self) -> str | None: ...
    @property
    def enabled(self) -> bool: ...


_Entry = TypeVar("_Entry", bound=_Placed)


def audit_offering(offering: Offering, rules: Rules = NO_RULES) -> Report:
    tools = [profile(tool) for tool in offering.tools]
    status: Status = "ok" if offering.complete else "inconclusive"
    report = Report(
        findings=tuple(_findings(offering, tools, rules)),
        coverage={
            **dict.fromkeys(_TOOL_CHECKS, status),
            "open-template": status if offering.templates else "not_applicable",
        },
        untested=("Whether each tool does what its definition says.",),
        tools=tuple(tool.row for tool in tools),
        definitions={label: item for label, _, item in items_of(offering)},
    )
    return merge([report])


def audit_installs(installs: Sequence[Install], rules: Rules = NO_RULES) -> Report:
    """A config's entries, alone and together. A config does not say what their tools are."""
    parts = [audit_entry(install, rules) for install in installs]
    for group in sessions(installs):
        outlines = {install.name: _guessed_outline(install) for install in group}
        parts.append(Report(findings=tuple(across("this config", outlines))))
    return merge([*parts, TOOLS_UNKNOWN])


def sessions(installs: Iterable[_Entry]) -> Iterator[list[_Entry]]:
    """The sets of enabled servers that one model sees: a client's own, with one project's."""
    clients: dict[tuple[str, str], dict[str | None, list[_Entry]]] = defaultdict(dict)
    for install in installs:
        if install.enabled:
            clients[install.user, install.client].setdefault(install.project, []).append(install)
    for projects in clients.values():
        everywhere = projects.pop(None, [])
        yield from [everywhere + own for own in projects.values()] or [everywhere]


def _guessed_outline(install: Install) -> Outline:
    name = install.package.name if install.package else ""
    return Outline(legs=dict.fromkeys(sorted(guessed_legs(name)), name), guessed=True)


def _findings(offering: Offering, tools: list[Profile], rules: Rules) -> Iterator[Finding]:
    yield from poisoning(offering)
    yield from imitations(map(name_of, offering.tools))
    holders: dict[str, str] = {}
    for tool in tools:
        yield from dangers(tool)
        yield from false_annotations(tool)
        holders = dict.fromkeys(legs_of(tool), tool.row.name) | holders
    yield from trifecta(holders, "The server's tools")
    for template in offering.templates:
        yield from open_templates(template)
    rows = {tool.row.name: tool.row for tool in tools}
    for label, name, item in items_of(offering):
        yield from rules.on_item(label, item, None if name is None else rows[name])
