"""Asking for a server before it is installed, and the answer."""

import re
import shlex
from dataclasses import replace
from urllib.parse import parse_qs

import sqlalchemy as sa

from roster_cli.errors import CommandError
from roster_collector.admin.owners.notices import named, tell, tell_admins
from roster_collector.admin.queries.people import is_ours
from roster_collector.admin.queries.requests import select_requests
from roster_collector.admin.queries.selection import Row
from roster_collector.admin.review.approvals import DEFAULT_DAYS, approve
from roster_collector.admin.review.servers import own
from roster_collector.fleet.alerts.decision_log import log_decision
from roster_collector.fleet.inventory.builds import builds_of
from roster_collector.fleet.inventory.identities import resolve
from roster_collector.fleet.inventory.releases import releases_of
from roster_collector.fleet.inventory.servers import load_servers, meet_wanted
from roster_collector.rules.model import Server
from roster_collector.store.database import Transaction
from roster_collector.store.secrets import FLEET_KEY
from roster_collector.store.tables.core import secrets
from roster_collector.store.tables.owners import requests
from roster_collector.values import NotFoundError, brief, checked_reason
from roster_inventory.identity import SCHEME, package_identity, package_name, remote_identity
from roster_inventory.outgoing import Outgoing
from roster_inventory.records.install import Package
from roster_inventory.records.requests import MAX_REQUESTS, ServerRequest

_NAME = r"(?:@\w[\w.-]*/)?\w[\w.-]*"
_TYPED = re.compile(
    rf"(?:(npx|uvx) +(?:-y +)?)?({_NAME})(?:(@|==)([\w.+-]{{1,100}}))?(?(1)(?: .*)?)", re.ASCII
)
_EXACT = re.compile(r"\d[\w.+-]{0,100}|sha256:[0-9a-f]{64}", re.ASCII)
# By ecosystem: the launcher, the flag that names a registry, and the pinned spec.
_LINES = {
    "npm": ("npx -y", "--registry", "{}@{}"),
    "pypi": ("uvx", "--default-index", "{}=={}"),
    "oci": ("docker run -i --rm", "", "{}@{}"),
}


def request_on_the_web(tx: Transaction, person: str, typed: str, reason: str) -> None:
    """What was typed is treated as a laptop would treat it, so that no secret is stored."""
    typed, package, version = typed.strip()[:2000], None, None
    if typed.lower().startswith(("https://", "http://")) and typed.isprintable():
        key = tx.execute(sa.select(secrets.c.value).filter_by(name=FLEET_KEY)).scalar()
        identity = remote_identity(typed.split()[0], (), bytes.fromhex(key) if key else None)
    elif found := _TYPED.fullmatch(typed):
        ecosystem = "pypi" if found[1] == "uvx" or found[3] == "==" else "npm"
        package = Package(ecosystem=ecosystem, name=package_name(ecosystem, found[2][:200]))
        identity, version = package_identity(package), found[4]
    else:
        raise CommandError("give a package's name, its `npx` or `uvx` line, or the server's URL.")
    wanted = ServerRequest(
        token="", server=identity, package=package, version=version, reason=checked_reason(reason)
    )
    waiting = select_requests(tx, state="open", person=[person]).rows()
    if len(waiting) >= MAX_REQUESTS:
        raise CommandError(f"{MAX_REQUESTS} of your requests are open; wait for an answer.")
    wanted = Outgoing().release(wanted)
    if not any((r.identity, r.version) == (wanted.server, _exact(version)) for r in waiting):
        add_request(tx, wanted, person)


def add_request(
    tx: Transaction, wanted: ServerRequest, person: str | None, device_id: str = "", user: str = ""
) -> None:
    """The server gets its row and its page, though no laptop has it."""
    (server_id,) = resolve(tx, [(wanted.server, SCHEME)]).values()
    server = meet_wanted(tx, server_id, wanted.server, wanted.package)
    row = {"server_id": server.id, "version": _exact(wanted.version), "origin": wanted.origin}
    row |= {"device_id": device_id, "user": user, "token": wanted.token, "state": "open"}
    reason = " ".join(wanted.reason.split())
    tx.execute(requests.insert(), {**row, "reason": reason, "person": person, "created_at": tx.now})
    who = person or user
    log_decision(tx, who, "request", reason, server_id=server.id, device_id=device_id or None)
    text = f"{who} asks for {named(server.label)}. Answer in the console, under Owners."
    tell_admins(tx, f"request {server.id} {who}", "Someone asks for an MCP server", text)


def find_request(tx: Transaction, text: str) -> Row:
    number = int(text) if re.fullmatch(r"[0-9]{1,18}", text) else 0
    if not (row := select_requests(tx, number=number).first()):
        raise NotFoundError(f"no request has number {text[:20]!r}; `requests list` shows them.")
    if row.state != "open":
        raise CommandError(f"request {row.id} is {row.state} already.")
    return row


def proposed_version(tx: Transaction, request: Row, server: Server) -> str:
    """The one asked for, else one that is approved, else one that the lead has been shown."""
    known = (
        [request.version],
        server.review.versions,
        [b.version for b in builds_of(tx, server.id) if b.devices and b.published],
        [version for version, each in releases_of(tx, server.id).items() if each.archives],
    )
    return next((max(each, key=_order) for each in known if any(each)), "")


def grant(
    tx: Transaction,
    actor: str,
    request: Row,
    reason: str,
    *,
    version: str = "",
    days: float = DEFAULT_DAYS,
    seen: int | None = None,
) -> None:
    """Approve one version, unless it is so already. Whoever asked owns it, if nobody does."""
    server, reason = (
        load_servers(tx, [request.server_id])[request.server_id],
        checked_reason(reason),
    )
    is_package = server.identity.startswith("pkg:")
    version = (version.strip() or proposed_version(tx, request, server)) if is_package else ""
    if is_package and not _exact(version):
        raise CommandError(f"give the exact version of {server.label} to approve, like 1.2.3.")
    if any(block.matches(version, None) for block in server.blocks):
        raise CommandError(f"{server.label} is blocked; decline, or lift the block first.")
    if not _is_approved(server, version, tx.now):
        shown = [b.id for b in builds_of(tx, server.id) if b.version == version]
        versions = [version] if version else []
        result = approve(tx, actor, server, reason, days, shown=shown, seen=seen, versions=versions)
        if result.expires_at is None or any(b.version == version for b in result.left_out):
            raise CommandError(f"{server.label} is in doubt; settle that on its page first.")
        server = result.server
    is_wanted = request.person and (not server.review.owner or server.review.owner_left)
    if is_wanted and tx.execute(sa.select(is_ours(tx, sa.literal(request.person)))).scalar():
        own(tx, actor, server, request.person)
    _answer(tx, actor, request, "approved", reason, _line(server, version))


def decline(tx: Transaction, actor: str, request: Row, reason: str) -> None:
    _answer(tx, actor, request, "declined", checked_reason(reason))


def answered_elsewhere(tx: Transaction) -> list[tuple[Row, Server]]:
    """The open requests that a block or an approval of their server settles."""
    rows = select_requests(tx, state="open").rows()
    found = load_servers(tx, {row.server_id for row in rows})
    return [
        (row, server)
        for row in rows
        for server in [found[row.server_id]]
        if any(block.matches(row.version, None) for block in server.blocks)
        # Someone who asks for what was approved before wants more than the line: another tool, say.
        or (
            server.review.approval
            and server.review.approval.at >= row.created_at
            and _is_approved(server, _approved_version(row, server), tx.now)
        )
    ]


def settle_requests(tx: Transaction) -> None:
    for row, server in answered_elsewhere(tx):
        if block := next((b for b in server.blocks if b.matches(row.version, None)), None):
            _answer(tx, block.by, row, "declined", f"It is blocked: {block.reason}")
        elif approval := server.review.approval:
            line = _line(server, _approved_version(row, server))
            _answer(tx, approval.by, row, "approved", "", line)


def _approved_version(request: Row, server: Server) -> str:
    return str(request.version) or max(server.review.versions, key=_order, default="")


def _is_approved(server: Server, version: str, now: int) -> bool:
    covered = version in server.review.versions or not server.identity.startswith("pkg:")
    return covered and server.review.status(now) == "approved"


def _answer(
    tx: Transaction, actor: str, request: Row, state: str, note: str, line: str = ""
) -> None:
    values = {"state": state, "note": note, "line": line, "decided_by": actor, "decided_at": tx.now}
    tx.execute(requests.update().filter_by(id=request.id).values(values))
    log_decision(tx, actor, f"request-{state}", note, server_id=request.server_id, line=line)
    text = f"Your request for {named(request.label)} is {state}. {note}"
    text += f"\nPut this in your client's config:\n    {line}" if line else ""
    subject = f"Your request for an MCP server is {state}"
    tell(tx, request.person, f"answer {request.id}", subject, text, urgent=True)


def _line(server: Server, version: str) -> str:
    """Made from the identity that was approved, and from nothing else that a laptop said."""
    if server.identity.startswith(("https://", "http://")):
        return brief(server.identity, 500)
    ecosystem = server.identity.removeprefix("pkg:").partition("/")[0].replace("docker", "oci")
    if ecosystem not in _LINES or not (server.package and _exact(version)):
        return ""
    launcher, flag, spec = _LINES[ecosystem]
    registry = parse_qs(server.identity.partition("?")[2]).get("repository_url", [""])[0]
    package = Package(ecosystem=ecosystem, name=server.package, registry=registry or None)
    if package_identity(package) != server.identity.partition("#")[0] or package.name[0] == "-":
        return ""
    if ecosystem == "oci" and not version.startswith("sha256:"):
        spec = "{}:{}"
    if registry and not flag and not package.name.startswith(f"{registry}/"):
        package = replace(package, name=f"{registry}/{package.name}")
    source = [flag, registry if "://" in registry else f"https://{registry}"]
    words = [*(source if registry and flag else ()), spec.format(package.name, version)]
    return f"{launcher} {shlex.join(words)}"


def _exact(version: str | None) -> str:
    return version if version and _EXACT.fullmatch(version) else ""


def _order(version: str) -> list[int]:
    return [int(part) for part in re.findall(r"\d{1,18}", version)]
