"""Owning, blocking and marking a server as under development."""

import re
from dataclasses import replace
from typing import Any

import sqlalchemy as sa

from roster_cli.errors import CommandError
from roster_collector.fleet.alerts.decision_log import log_decision
from roster_collector.fleet.inventory.builds import builds_of
from roster_collector.fleet.inventory.devices import has_left
from roster_collector.fleet.inventory.kin import reached_by
from roster_collector.fleet.inventory.reassess import reassess_server
from roster_collector.fleet.inventory.schemes import known_name
from roster_collector.fleet.inventory.servers import load_servers, save_review
from roster_collector.rules.model import MAX_KEY, Block, Server
from roster_collector.store.database import Transaction
from roster_collector.store.tables.core import installs
from roster_collector.values import checked_email, checked_reason, some

_RANGE = re.compile(r"^[<>=!^~@]|[*,|]|\.[xX]$")
_NUMBERED = ("pkg:npm/", "pkg:pypi/")


def revise(tx: Transaction, server: Server, **changes: Any) -> Server:
    """Change the server's review, and bring its alerts into line."""
    server = replace(server, review=replace(server.review, **changes))
    save_review(tx, server)
    reassess_server(tx, server)
    if "blocks" in changes:
        for other in load_servers(tx, reached_by(tx, server)).values():
            reassess_server(tx, other)
    return load_servers(tx, [server.id])[server.id]


def own(tx: Transaction, actor: str, server: Server, email: str) -> Server:
    owner = checked_email(email)
    log_decision(tx, actor, "own", server_id=server.id, owner=owner, before=server.review.owner)
    return revise(tx, server, owner=owner, owner_left=has_left(tx, owner))


def develop(tx: Transaction, actor: str, server: Server, email: str | None) -> Server:
    """Let one person edit a local server without alerts. None ends that."""
    developer = checked_email(email) if email else None
    local = sa.select(installs.c.id).where(
        installs.c.server_id == server.id, installs.c.pin == "local"
    )
    if developer and not tx.execute(local.limit(1)).first():
        raise CommandError(f"{server.label} is not a local server; approve its versions instead.")
    log_decision(tx, actor, "develop", server_id=server.id, developer=developer)
    return revise(tx, server, developer=developer)


def block(
    tx: Transaction,
    actor: str,
    server: Server,
    reason: str,
    *,
    version: str | None = None,
    digest: str | None = None,
) -> Server:
    """Block the whole server, or only one version or digest of it."""
    version, digest = _version(server, version), digest and full_digest(tx, server, digest)
    _require_possible(tx, server, version, digest)
    added = Block(
        reason=checked_reason(reason), by=actor, at=tx.now, version=version, digest=digest or None
    )
    others = [b for b in server.review.blocks if (b.version, b.digest) != (version, added.digest)]
    log_decision(tx, actor, "block", added.reason, server_id=server.id, subject=added.subject)
    return revise(tx, server, blocks=(*others, added))


def unblock(
    tx: Transaction,
    actor: str,
    server: Server,
    *,
    version: str | None = None,
    digest: str | None = None,
) -> Server:
    """Lift exactly the block that these arguments would make."""
    wanted = (_version(server, version), full_digest(tx, server, digest) if digest else None)
    lifted = next((b for b in server.review.blocks if (b.version, b.digest) == wanted), None)
    if lifted is None:
        standing = ", ".join(item.subject for item in server.review.blocks) or "none"
        raise CommandError(f"{server.label} has no such block; name one that stands ({standing}).")
    log_decision(tx, actor, "unblock", server_id=server.id, subject=lifted.subject)
    return revise(tx, server, blocks=tuple(b for b in server.review.blocks if b is not lifted))


def full_digest(tx: Transaction, server: Server, text: str) -> str:
    """A whole SHA-256, or the start of exactly one that the server was seen with."""
    digest = text.strip().lower().removeprefix("sha256:")
    if re.fullmatch(r"[0-9a-f]{64}", digest):
        blocked = any(block.digest == digest for block in server.review.blocks)
        return digest if blocked else known_name(tx, server.id, digest)
    known = {build.sha256 for build in builds_of(tx, server.id) if build.sha256.startswith(digest)}
    if len(known) != 1 or len(digest) < 8:
        raise CommandError(
            f"{text[:80]!r} is not one digest of {server.label}; give its first 8 digits or more."
        )
    return known.pop()


def _require_possible(
    tx: Transaction, server: Server, version: str | None, digest: str | None
) -> None:
    """A version or digest that nobody has yet may come. A tag, or a wrong pair, never will."""
    builds = builds_of(tx, server.id)
    versions = sorted({build.version for build in builds if build.sha256 == digest})
    if version and versions and version not in versions:
        raise CommandError(
            f"that digest is of version {some(versions)}, so the block matches no install; "
            "give the digest or the version alone."
        )
    numbered = server.identity.startswith(_NUMBERED)
    is_tag = version and numbered and not version[0].isdigit()
    if is_tag and not any(build.version == version for build in builds):
        raise CommandError(
            f"{version!r} is a tag, so the block matches no install; "
            "give one exact version, as the server's page shows it."
        )


def _version(server: Server, text: str | None) -> str | None:
    """A block matches letter for letter, so what could never match must not pass for one."""
    if not text:
        return None
    version = text.strip()
    if not (0 < len(version) <= MAX_KEY and version.isprintable()) or _RANGE.search(version):
        raise CommandError("that is not one exact version; give it as the server's page shows it.")
    bare = server.identity.startswith(_NUMBERED)
    return re.sub(r"^[vV](?=\d)", "", version) if bare else version
