"""What a server's page gives to decide on: the change, what the code can do, tools and dossier."""

from typing import Any, NamedTuple

from starlette.responses import Response

from roster_cli.output import counted
from roster_collector.admin.queries.builds import BuildFilter, select_builds
from roster_collector.admin.queries.changes import Undecided, changes_of
from roster_collector.admin.queries.facts import can_do, declared_tools
from roster_collector.admin.queries.installs import install_with_tools
from roster_collector.admin.review import tool_lists
from roster_collector.admin.review.subjects import find_server
from roster_collector.fleet.inventory.installs import load_tracked
from roster_collector.fleet.inventory.judging import UNLIMITED
from roster_collector.fleet.inventory.releases import releases_of, sources_of, standings_of
from roster_collector.fleet.inventory.sources import Sources
from roster_collector.integrations.registries.settings import registry_documents
from roster_collector.rules.model import Change, Server
from roster_collector.rules.releases import Release, concerns, notes_of
from roster_collector.rules.tools import members
from roster_collector.store.database import Transaction
from roster_collector.web.console.figures.changes import Line, lines
from roster_collector.web.console.figures.diff import MAX_LISTED, file_diffs
from roster_collector.web.console.serving.request import MAX_FORM_BYTES, Form, PageRequest
from roster_inventory.records.tools import ToolList

_TOOLS = 15


class Focus(NamedTuple):
    """The code that the page is about: the change that is looked at, else what most laptops run."""

    changes: list[Undecided]
    change: Undecided | None
    version: str
    sha256: str | None
    release: Release | None


def review_sections(request: PageRequest, tx: Transaction, server: Server) -> dict[str, Any]:
    """Each is drawn by templates/server/<name>.html."""
    focus = _focus(request, tx, server)
    gains = can_do(tx, focus.sha256) if focus.sha256 else None
    notes = (
        None
        if gains is None
        else notes_of((g for g in gains if g.fact.kind != "tool"), server.package)
    )
    return {
        "change": _change(request, tx, server, focus),
        "abilities": focus.sha256 and {"version": focus.version, "notes": notes},
        "tools": _tools(request, tx, server, focus),
        "dossier": _dossier(tx, server, focus),
    }


def _focus(request: PageRequest, tx: Transaction, server: Server) -> Focus:
    changes, known = changes_of(tx, server), releases_of(tx, server.id)
    asked = [
        each for each in changes if request.query("change") in (each.key, each.version or None)
    ]
    change = next(iter(asked or changes), None)
    build = (
        change.build
        if change
        else select_builds(tx, BuildFilter(server=server.id), "most-used-newest").first()
    )
    version = change.version if change else build.version if build else max(known, default="")
    release = known.get(version)
    published = release.archives[0].digests[0] if release and release.archives else None
    return Focus(changes, change, version, build.sha256 if build else published, release)


def _change(request: PageRequest, tx: Transaction, server: Server, focus: Focus) -> object:
    if (change := focus.change) is None:
        return None
    files = None
    if change.is_diffable:
        old, new = (sources_of(tx, server.id, v) for v in (change.base_version, change.version))
        if old and new:
            files = file_diffs(Sources(old), Sources(new), change.notes, request.query("file"))
    return {"all": focus.changes, "it": change, "files": files, "most_files": MAX_LISTED}


def _dossier(tx: Transaction, server: Server, focus: Focus) -> object:
    ecosystem = server.identity.partition("/")[0].removeprefix("pkg:")
    if ecosystem not in ("npm", "pypi"):
        return None
    its = select_builds(tx, BuildFilter(server=server.id, digests=[focus.sha256 or ""])).first()
    base = releases_of(tx, server.id).get(focus.change.base_version) if focus.change else None
    release = focus.release
    earlier = base.dossier if base else release.earlier if release else None
    return {
        "release": release,
        "earlier": earlier,
        "concerns": list(concerns(earlier, release.dossier)) if release else [],
        "standing": its and standings_of(tx, server.id).get(its.id),
        "is_watched": any(each["ecosystem"] == ecosystem for each in registry_documents(tx)),
    }


def _tools(request: PageRequest, tx: Transaction, server: Server, focus: Focus) -> object:
    lists: dict[str, ToolList] = {}
    if row := install_with_tools(tx, server.id):
        lists = {one.source: one for one in load_tracked(tx, [row.id])[row.id].install.tool_lists}
    if declared := focus.sha256 and declared_tools(tx, focus.sha256):
        lists[declared.source] = declared
    if attached := tool_lists.attached_to(tx, server.id):
        lists[tool_lists.ATTACHED] = attached.tools
    listed = lists.get(request.query("from")) or next(iter(lists.values()), None)
    tools = list(members(listed).items()) if listed else []

    def fetch(limit: int, offset: int) -> list[tuple[str, list[Line]]]:
        return [
            (name.removeprefix("tool "), lines(Change(name, None, tool.definition)))
            for name, tool in tools[offset : offset + limit]
        ]

    # The audit's section covers only what a laptop reported.
    is_attached = attached and listed is attached.tools
    return {
        "lists": lists,
        "source": listed and listed.source,
        "device_id": row and row.device_id,
        "attached": attached,
        "findings": UNLIMITED.audit((listed,)).report.findings[:10]
        if listed and is_attached
        else (),
        "page": request.fetched(fetch, lambda: len(tools), "tools", _TOOLS),
    }


def attach_tools(request: PageRequest) -> Response:
    tools = tool_lists.saved_tools(request.upload("file"))
    with request.deciding() as tx:
        tool_lists.attach(tx, request.actor, server := find_server(tx, request.path()), tools)
    page = f"/servers/{server.id}?from={tool_lists.ATTACHED}"
    return request.done(f"Attached {counted(len(tools.tools), 'tool')}.", page)


def detach_tools(request: PageRequest) -> Response:
    with request.deciding() as tx:
        tool_lists.attach(tx, request.actor, find_server(tx, request.path()), None)
    return request.done("The attached list is gone.")


PAGES = [
    Form(
        "/servers/{id}/tools/attach",
        attach_tools,
        max_bytes=tool_lists.MAX_FILE_BYTES + MAX_FORM_BYTES,
    ),
    Form("/servers/{id}/tools/detach", detach_tools),
]
