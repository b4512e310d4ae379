"""The registry watch, routine releases, and attached tool lists."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from roster_collector.admin.queries.routine import routine_documents
from roster_collector.admin.review import routine, tool_lists
from roster_collector.admin.review.approvals import newest_evidence
from roster_collector.admin.review.bulk import decide_each
from roster_collector.admin.review.subjects import find_server
from roster_collector.fleet.inventory.releases import releases_of
from roster_collector.integrations.registries import settings
from roster_collector.rules.releases import Dossier
from roster_collector.values import Document, NotFoundError
from roster_collector.web.api.operation import Call, Input, Operation, Reason, Text


class RegistryRequest(Input):
    ecosystem: Literal["npm", "pypi"]
    url: Text
    token: Annotated[str, Field(max_length=8192, description="Or `USER:PASSWORD`.")] = ""
    proxy: Text = ""
    ca: Annotated[str, Field(max_length=settings.MAX_CA_BYTES, description="In PEM.")] = ""
    mirror: Annotated[bool, Field(description="Also ask it about default-registry packages.")] = (
        True
    )


class Registry(BaseModel):
    id: str
    ecosystem: str
    url: str
    mirror: bool
    has_token: bool
    has_proxy: bool
    has_ca: bool
    state: Literal["new", "ok", "failing"]
    checked_at: str | None
    error: str | None


class Release(BaseModel):
    version: str
    registry: str
    dossier: Annotated[Dossier, Field(description="Null is unknown. Times are Unix seconds.")]
    problem: str | None


class RoutineRelease(BaseModel):
    before: Annotated[str | None, Field(alias="from", description="Null if the version stayed.")]
    version: str
    sha256: str
    dependencies_changed: int
    devices: int
    first_seen: str
    registry: Literal["confirmed", "differs", "unsure", "unchecked"]
    publisher: str | None


class RoutineServer(BaseModel):
    server: str
    label: str
    approved: bool
    releases: list[RoutineRelease]


class RoutineList(BaseModel):
    seen: int
    items: list[RoutineServer]


class Acceptance(Input):
    servers: Annotated[list[Text], Field(min_length=1, max_length=500)]
    seen: Annotated[int, Field(ge=0, le=2**53, description="Of the list that you read.")]
    reason: Reason = ""


class Accepted(BaseModel):
    done: Annotated[dict[str, list[str]], Field(description="The versions, by server.")]
    skipped: dict[str, str]


class RuleRequest(Input):
    wait_hours: Annotated[float, Field(ge=0, le=routine.MAX_WAIT_HOURS)]


class RoutineRule(BaseModel):
    enabled: bool
    wait_hours: float | None
    set_by: str | None


def list_registries(call: Call) -> list[Document]:
    """List the watched registries. Their tokens and proxies never come back out."""
    return settings.registry_documents(call.tx)


def add_registry(call: Call, args: RegistryRequest) -> Document:
    """Watch a registry, or replace the settings of one with this address."""
    return settings.add_registry(call.tx, call.actor, **args.model_dump())


def remove_registry(call: Call) -> None:
    """Stop watching a registry."""
    settings.remove_registry(call.tx, call.actor, call.path["id"])


def check_registries(call: Call) -> None:
    """Start a round within seconds. A registry's `checked_at` moves when it is done."""
    if not settings.load_registries(call.tx):
        raise NotFoundError("no registry is named; add one first.")
    settings.check_soon(call.tx)


def list_releases(call: Call) -> list[Document]:
    """List what the registry says of the server's versions."""
    found = releases_of(call.tx, find_server(call.tx, call.path["server"]).id)
    return [
        {
            "version": r.version,
            "registry": r.registry,
            "dossier": vars(r.dossier),
            "problem": r.problem,
        }
        for _, r in sorted(found.items())
    ]


def list_routine_releases(call: Call) -> Document:
    """List the routine releases that wait to be accepted."""
    return {"seen": newest_evidence(call.tx), "items": routine_documents(call.tx)}


def accept_routine_releases(call: Call, args: Acceptance) -> Document:
    """Accept these servers' routine releases, as they were listed."""
    outcome = decide_each(
        call.database,
        args.servers,
        find_server,
        lambda tx, server: routine.accept(tx, call.actor, server, args.reason, seen=args.seen),
    )
    return vars(outcome)


def get_routine_rule(call: Call) -> Document:
    """Show the rule that accepts routine releases."""
    return routine.rule_document(call.tx)


def set_routine_rule(call: Call, args: RuleRequest) -> Document:
    """Accept routine releases after a wait, where a registry confirms their bytes."""
    routine.set_rule(call.tx, call.actor, args.wait_hours)
    return get_routine_rule(call)


def clear_routine_rule(call: Call) -> None:
    """Turn that rule off."""
    routine.set_rule(call.tx, call.actor, None)


def attach_tools(call: Call) -> None:
    """Attach a saved tools/list result to the server."""
    tools = tool_lists.saved_tools(call.body)
    tool_lists.attach(call.tx, call.actor, find_server(call.tx, call.path["server"]), tools)


def detach_tools(call: Call) -> None:
    """Take the attached tool list away."""
    tool_lists.attach(call.tx, call.actor, find_server(call.tx, call.path["server"]), None)


_TOOLS = "/servers/{server}/attached-tools"
OPERATIONS = [
    Operation("GET", "/registries", list_registries, list[Registry]),
    Operation("POST", "/registries", add_registry, Registry),
    Operation("DELETE", "/registries/{id}", remove_registry),
    Operation("POST", "/registry-rounds", check_registries),
    Operation("GET", "/servers/{server}/releases", list_releases, list[Release]),
    Operation("GET", "/routine-releases", list_routine_releases, RoutineList),
    Operation("POST", "/routine-releases/accept", accept_routine_releases, Accepted),
    Operation("GET", "/routine-releases/rule", get_routine_rule, RoutineRule),
    Operation("PUT", "/routine-releases/rule", set_routine_rule, RoutineRule),
    Operation("DELETE", "/routine-releases/rule", clear_routine_rule),
    Operation("PUT", _TOOLS, attach_tools, upload="application/octet-stream"),
    Operation("DELETE", _TOOLS, detach_tools),
]
