"""Survey a package in the confined child, since its publisher chooses what that costs."""

import json
from collections.abc import Collection, Mapping
from dataclasses import asdict
from typing import Any

from roster_audit.code.results import Result
from roster_audit.code.tools.listing import served
from roster_audit.code.tools.model import Body, DeclaredTool
from roster_audit.code.tools.survey import Survey, survey_of
from roster_audit.code.worker import UnreadFileError, Worker
from roster_audit.code.worker.limits import Limits
from roster_audit.report import Finding

# For all of a package's outlines together.
LIMITS = Limits(file_bytes=32 << 20, seconds=20)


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
        [DeclaredTool(tool, file, line, body and Body(*body)) for tool, file, line, body in tools],
        tuple(Finding(**one) for one in found),
        gap,
    )


def _answer(_name: str, data: bytes, faults: bool) -> list[Any]:
    survey = survey_of(json.loads(data), faults)
    tools = [[one.definition, one.file, one.line, one.handler] for one in survey.tools]
    return [tools, [asdict(one) for one in survey.faults], survey.gap]
