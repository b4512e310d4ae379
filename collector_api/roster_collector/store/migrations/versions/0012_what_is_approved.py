"""Approvals cover dependencies and tools, and each install says whether it is covered.

A stored approval gains what its installs had with approved code, unless an alert said that it
changed after the approval. So the upgrade opens no alert, and approves no known change.
"""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, partial
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"

Json = dict[str, Any]


def upgrade() -> None:
    false = {"nullable": False, "server_default": "0"}
    op.add_column("servers", sa.Column("has_block", sa.Boolean(), **false))  # type: ignore[arg-type]
    op.add_column("installs", sa.Column("unapproved", sa.Boolean(), **false))  # type: ignore[arg-type]
    op.add_column("sightings", sa.Column("edit", sa.Text()))
    for name in ("digest", "version"):
        op.add_column("evidence", sa.Column(name, sa.Text(), nullable=False, server_default=""))
    op.create_index("ix_installs_unapproved_server_id", "installs", ["unapproved", "server_id"])
    _name_evidence()
    for server in _run("SELECT id, status, review FROM servers WHERE review != '{}'").all():
        review = json.loads(server.review)
        changed = bool(review.get("approval")) and _extend(server.id, review)
        _run(
            "UPDATE servers SET review = :review, status = :status, has_block = :block "
            "WHERE id = :id",
            review=json.dumps(review),
            status="changed" if changed and server.status == "approved" else server.status,
            block=bool(review.get("blocks")),
            id=server.id,
        )


def _run(statement: str, **values: Any) -> sa.CursorResult[Any]:
    return op.get_bind().execute(sa.text(statement), values)


def _paged(query: str, **values: Any) -> Iterator[sa.Row[Any]]:
    last = 0
    while rows := _run(f"{query} > :last ORDER BY 1 LIMIT 500", last=last, **values).all():
        yield from rows
        last = rows[-1].id


def _sha256(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def _name_evidence() -> None:
    query = "SELECT id, kind, cause, detail FROM evidence WHERE (sticky OR reason = :alike) AND id"
    for row in _paged(query, alike="look-alike"):
        changes = json.loads(row.detail or "{}").get("changes", ())
        after = {change["field"]: change["after"] for change in changes}
        _run(
            "UPDATE evidence SET digest = :digest, version = :version WHERE id = :id",
            digest=after.get("digest") or _sha256(f"{row.kind} {row.cause} {after!a}"),
            version=(after.get("version") or "")[:200],
            id=row.id,
        )


def _extend(server_id: str, review: Json) -> bool:
    """Return whether any install is left unapproved."""
    approval = review["approval"]
    approval.pop("awaited", None)
    builds = {tuple(map(item.get, _BUILD)) for item in approval.get("fingerprints", ())}
    pulls = defaultdict(list)
    for row in _run(_PULLS, server=server_id, at=approval["at"]):
        pulls[row.install_id, row.reason].append(row)
    members, sets, known = cache(_members), set(), approval.setdefault("tools", {})
    installs = partial(_paged, _INSTALLS, server=server_id)
    for row in installs():
        tracked = json.loads(row.tracked)
        code = tracked["install"].get("artifact")
        if code and _build(code) not in builds:
            continue
        if code and not pulls[row.id, "dependencies"]:
            sets.add(code.get("dependencies_sha256"))
        if row.present and not pulls[row.id, "tools"]:
            for source, tools in map(members, row.tool_list_ids.split()):
                for name, digest in tools.items():
                    digests = known.setdefault(source, {}).setdefault(name, [])
                    digests += [] if digest in digests else [digest]
    approval["dependency_sets"] = sorted(sets - {None})

    changed = False
    for row in installs():
        tracked = json.loads(row.tracked)
        install = tracked["install"]
        is_current = tracked.get("target", "") == install.get("target", "")
        code = (is_current and install.get("artifact")) or {}
        lacking = {
            _sha256(
                "\n".join(sorted(f"{name} {digest}" for name, digest in tools.items()))
            ): "tools"
            for _, tools in map(members, row.tool_list_ids.split())
            if not all(any(d in its.get(n, ()) for its in known.values()) for n, d in tools.items())
        }
        if code.get("dependencies_sha256") not in {None, *sets}:
            lacking[code["dependencies_sha256"]] = "dependencies"
        _note_pulled(row.id, tracked, {k: pulls[row.id, what] for k, what in lacking.items()})
        pin = (install.get("package") or {}).get("requested") if row.pin == "pinned" else None
        if code:
            sound = code.get("integrity") != "modified" or code["sha256"] in approval["named"]
            covered = sound and _build(code) in builds
        else:
            covered = not pin or pin[:200] in approval["versions"]
        is_own = row.pin == "local" and row.person and row.person == review.get("developer")
        blocked = any(
            block["version"] in (None, pin, code.get("version"))
            and block["digest"] in (None, code.get("sha256"))
            for block in review.get("blocks", ())
        )
        if row.present and row.enabled and (blocked or not (is_own or (covered and not lacking))):
            _run("UPDATE installs SET unapproved = :yes WHERE id = :id", yes=True, id=row.id)
            changed = True
    return changed


def _note_pulled(install_id: int, tracked: Json, pulls: dict[str, list[sa.Row[Any]]]) -> None:
    """Tie an install's latest rug pull to the bytes that it still has."""
    if pulled := {digest: rows[-1].id for digest, rows in pulls.items() if rows}:
        text = json.dumps(tracked | {"pulled": list(pulled)})
        _run("UPDATE installs SET tracked = :text WHERE id = :id", text=text, id=install_id)
    for digest, row_id in pulled.items():
        _run("UPDATE evidence SET digest = :digest WHERE id = :id", digest=digest, id=row_id)


def _build(code: Json) -> tuple[str, ...]:
    return *((code.get(name) or "")[:200] for name in _BUILD[:2]), code["sha256"]


def _members(list_id: str) -> tuple[str, dict[str, str]]:
    stored = _run("SELECT document FROM tool_lists WHERE id = :id", id=list_id).scalar_one()
    document = json.loads(stored)
    found = {f"tool {tool['name']}": tool["sha256"] for tool in document.get("tools", ())}
    if text := document.get("instructions"):
        found["server instructions"] = _sha256(text)
    return document["source"], found


_BUILD = ("version", "platform_tag", "sha256")
_INSTALLS = (
    "SELECT i.id, present, enabled, pin, tracked, tool_list_ids, person FROM installs i "
    "JOIN devices d ON d.id = i.device_id WHERE server_id = :server AND i.id"
)
# Those that the approval did not answer: still held, or acknowledged since.
_PULLS = (
    "SELECT e.id, install_id, e.reason FROM evidence e JOIN alerts a ON a.id = e.alert_id "
    "WHERE a.server_id = :server AND a.kind = 'rug-pull' AND (e.state != 3 OR seen_at > :at) "
    "ORDER BY e.id"
)
