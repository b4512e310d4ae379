"""A package's tools, worked out in the confined child: its publisher chooses what that costs."""

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import accumulate, takewhile
from typing import Any

from roster_audit.code.results import Result
from roster_audit.code.tools.conduct import faults_of
from roster_audit.code.tools.listing import declared_in, served
from roster_audit.code.tools.model import Body, DeclaredTool
from roster_audit.code.tools.sites import Sites
from roster_audit.code.worker import UnreadFileError, Worker
from roster_audit.code.worker.limits import Limits
from roster_audit.report import Finding
from roster_inventory.records.facts import MAX_FACTS, Fact, PackageFacts

# For all of a package's outlines together.
LIMITS = Limits(file_bytes=32 << 20, seconds=20)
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


def surveyor() -> Worker:
    return Worker(_answer, LIMITS)


def ask(
    worker: Worker, files: Mapping[str, Result], loaded: Collection[str], faults: bool = False
) -> Survey:
    """`worker` is a `surveyor()`, and `files` are the package's own. Raises `NoWorkerError`."""
    kept = served(files, loaded).items()
    outlines = {at: {"outline": one["outline"]} for at, one in kept if "outline" in one}
    if not outlines:
        return Survey()
    try:
        tools, found, gap = worker.read("", json.dumps(outlines).encode(), faults)
    except UnreadFileError as error:
        return Survey(gap=error.reason)
    return Survey(
        [DeclaredTool(*fields, body and Body(*body)) for *fields, body in tools],
        tuple(Finding(**one) for one in found),
        gap,
    )


def survey_of(files: Mapping[str, Result], faults: bool = True) -> Survey:
    sites = Sites(files)
    tools = declared_in(sites)
    sizes = accumulate(len(json.dumps(tool.definition)) for tool in tools)
    kept = tools[: len([*takewhile(MAX_TOOL_BYTES.__ge__, sizes)])]
    found = tuple(faults_of(sites, kept)) if faults else ()
    is_cut = sites.is_cut or len(kept) < len(tools)
    return Survey(kept, found, "the code is over a limit of size or steps" * is_cut)


def _answer(_name: str, data: bytes, faults: bool) -> list[Any]:
    survey = survey_of(json.loads(data), faults)
    tools = [[one.definition, one.file, one.line, one.handler] for one in survey.tools]
    return [tools, [asdict(one) for one in survey.faults], survey.gap]
