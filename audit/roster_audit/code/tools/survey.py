"""A package's tools, and the faults in how it serves them."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, takewhile

from roster_audit.code.results import Result
from roster_audit.code.tools.conduct import faults_of
from roster_audit.code.tools.listing import declared_in
from roster_audit.code.tools.model import DeclaredTool
from roster_audit.code.tools.sites import Sites
from roster_audit.report import Finding
from roster_inventory.records.facts import MAX_FACTS, Fact, PackageFacts

# Of definitions, as JSON. They are judged outside the child.
MAX_TOOL_BYTES = 2 << 20


@dataclass(frozen=True)
class Survey:
    tools: Sequence[DeclaredTool] = ()
    faults: tuple[Finding, ...] = ()
    # Why tools may be missing.
    gap: str = ""

    def noted_in(self, build: Sequence[PackageFacts]) -> tuple[PackageFacts, ...]:
        """The build, with the gap among the facts of its own package."""
        if not self.gap:
            return tuple(build)
        own, *others = build
        fact = Fact(kind="unreadable", role="gap", value="tools", package=own.name)
        return (replace(own, facts=(*own.facts, fact)[:MAX_FACTS]), *others)


def survey_of(files: Mapping[str, Result], faults: bool = True) -> Survey:
    sites = Sites(files)
    tools = declared_in(sites)
    sizes = accumulate(len(json.dumps(tool.definition)) for tool in tools)
    kept = tools[: len([*takewhile(MAX_TOOL_BYTES.__ge__, sizes)])]
    found = tuple(faults_of(sites, kept)) if faults else ()
    is_cut = sites.is_cut or len(kept) < len(tools)
    return Survey(kept, found, "the code is over a limit of size or steps" * is_cut)
