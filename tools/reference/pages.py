"""Which generator fills which file."""

import json
import re
from pathlib import Path

from roster_agent import commands as agent
from roster_collector import commands as collector
from roster_collector.web.api.openapi import openapi_document
from roster_inventory.codec import json_schema
from roster_inventory.records.report import Report
from tools.reference import alert_kinds, clients, commands, settings

DOCS = Path(__file__).parents[2] / "docs"


def current() -> dict[str, str]:
    """What each file should hold, by its path under docs/."""
    pages = {
        "reference/alert-kinds.md": {
            "kinds": alert_kinds.kinds(),
            "reasons": alert_kinds.rug_pull_reasons(),
        },
        "reference/clients.md": {"clients": clients.clients(), "folders": clients.folders()},
        "reference/commands.md": {
            "agent": commands.program(agent),
            "collector": commands.program(collector),
        },
        "reference/settings.md": {
            "keys": settings.keys(),
            "agent": settings.variables(settings.AGENT),
            "collector": settings.variables(settings.COLLECTOR),
        },
    }
    return {name: _filled(name, blocks) for name, blocks in pages.items()} | {
        "openapi.json": json.dumps(openapi_document(), indent=1) + "\n",
        "report.schema.json": json.dumps(json_schema(Report), indent=1) + "\n",
    }


def _filled(name: str, blocks: dict[str, str]) -> str:
    page = (DOCS / name).read_text(encoding="utf-8")
    for block, text in blocks.items():
        start = f"<!-- generated: {block} -->\n"
        found = re.search(f"{start}(.*?)<!-- end -->", page, re.DOTALL)
        if not found:
            raise SystemExit(f"docs/{name} lost `{start.strip()}` or its end; put it back.")
        page = page[: found.start(1)] + text + page[found.end(1) :]
    return page
