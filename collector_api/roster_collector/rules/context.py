"""What a rule is given besides the install: the decisions, the time, and a judge."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Protocol

from roster_audit.checks import TOOLS_UNKNOWN
from roster_audit.report import Report
from roster_audit.tools.client import Outline
from roster_collector.rules.advisories import Advisory, Verdict
from roster_collector.rules.model import Approval, Server
from roster_collector.values import brief
from roster_inventory.records.install import Install, Package
from roster_inventory.records.tools import ToolList


@dataclass(frozen=True)
class Judged:
    report: Report
    outline: Outline


@dataclass(frozen=True)
class Triaged:
    poisoned: bool
    writes: bool


# What `Judge.audit` returns for tools that are past the budget.
DEFERRED = Judged(TOOLS_UNKNOWN, Outline())


class Judge(Protocol):
    """Does the costly reading. Whoever runs the rules decides what is cached and afforded."""

    def audit(self, lists: tuple[ToolList, ...]) -> Judged:
        """Of all of an install's tools. `DEFERRED` if they are past the budget."""

    def triage(self, text: str) -> Triaged | None:
        """Of one tool, or a server's instructions. None if it is past the budget."""

    def advisories(
        self, stored: tuple[str, ...], package: Package | None, version: str | None
    ) -> Sequence[tuple[Advisory, Verdict]]:
        """Those of a server's advisories that may cover this version."""


@dataclass(frozen=True, kw_only=True)
class Context:
    """What an install is judged against."""

    server: Server
    # The device's person.
    person: str | None
    person_left: bool
    now: int
    judge: Judge

    @property
    def approval(self) -> Approval | None:
        return self.server.review.approval

    def about_code_of(self, install: Install) -> "Context":
        """A bridge's code is not the server's, so what is said of that code names the bridge."""
        if not (install.package and "://" in self.server.identity.partition("?")[0]):
            return self
        label = f"{brief(install.package.name)} (the bridge to {self.server.label})"
        return replace(self, server=replace(self.server, label=label))

    def is_developer_of(self, install: Install) -> bool:
        developer = self.server.review.developer
        return install.pin == "local" and developer is not None and developer == self.person
