"""Read every install of a server, in the background, so that pages and policies need not."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from typing import Any

import sqlalchemy as sa

from roster_audit.access import access_of, is_broad
from roster_audit.grants import scope_level
from roster_collector.admin.governance.traits import MOST, Traits
from roster_collector.fleet.inventory.installs import present_installs
from roster_collector.fleet.inventory.judging import UNLIMITED
from roster_collector.fleet.inventory.servers import load_servers
from roster_collector.rules.model import Server, Tracked
from roster_collector.store.database import Database, Transaction
from roster_collector.store.tables.calls import call_logs, calls
from roster_collector.store.tables.core import installs, servers
from roster_collector.store.tables.devices import policy_holders
from roster_collector.store.tables.grants import grants
from roster_collector.store.tables.servers import surveys
from roster_collector.values import brief
from roster_inventory.codec import encode, parse
from roster_inventory.records.grants import Grant
from roster_inventory.records.policy import RATE, enforced_by

# A server waits this long between surveys, plus two seconds for each device that has it. That
# keeps the work near 1% of a core however large the fleet.
REST_SECONDS = 60
# Up to this many installs, a command can afford to survey them all before it answers.
SMALL_FLEET = 10_000
# How long a damaged call log counts against its laptop.
_DAMAGE_SECONDS = 30 * 86_400
_ANONYMOUS_SOURCES = ("git", "url")


def survey_due(
    database: Database,
    *,
    eager: bool = False,
    progress: Callable[[int, int], None] | None = None,
) -> None:
    with database.read() as tx:
        rested = surveys.c.at <= tx.now - REST_SECONDS - 2 * servers.c.devices
        stale = surveys.c.at.is_(None) | (rested & (servers.c.devices > 0))
        size = sa.select(sa.func.sum(servers.c.devices))
        due = sa.true() if eager and (tx.execute(size).scalar() or 0) <= SMALL_FLEET else stale
        query = sa.select(servers.c.id).outerjoin(surveys, surveys.c.server_id == servers.c.id)
        ids = tx.execute(query.where(due)).scalars().all()
    for done, server_id in enumerate(ids, 1):
        with database.read() as tx:
            traits = _survey(tx, load_servers(tx, [server_id])[server_id])
            earlier = load_traits(tx, [server_id]).get(server_id)
        # An approved server that nobody has just now is still on the list, as it was last seen.
        kept = replace(earlier, installs=0) if earlier and not traits.installs else traits
        with database.write() as tx:
            tx.execute(surveys.delete().where(surveys.c.server_id == server_id))
            row = {"server_id": server_id, "at": tx.now, "traits": encode(kept).decode()}
            tx.execute(surveys.insert(), row)
        if progress:
            progress(done, len(ids))


def load_traits(tx: Transaction, ids: Collection[str] | None = None) -> dict[str, Traits]:
    query = sa.select(surveys).where(sa.true() if ids is None else surveys.c.server_id.in_(ids))
    return {row.server_id: parse(Traits, row.traits) for row in tx.execute(query)}


def _survey(tx: Transaction, server: Server) -> Traits:
    counts: Counter[str] = Counter()
    seen: dict[str, set[Any]] = defaultdict(set)
    records = sa.select(grants.c.device_id, grants.c.record).where(
        grants.c.server_id == server.id, grants.c.gone_at.is_(None)
    )
    levels, granted = set(), set()
    for held_grant in tx.execute(records):
        grant = parse(Grant, held_grant.record)
        granted.add(held_grant.device_id)
        levels.add(scope_level(grant))
        seen["scopes"].update(map(brief, grant.scopes[: MOST - len(seen["scopes"])]))
    damage = sa.select(calls.c.device_id).where(
        sa.text("chain != 'intact'"), calls.c.at > tx.now - _DAMAGE_SECONDS
    )
    damaged = set(tx.execute(damage.distinct()).scalars())

    its = installs.c.server_id == server.id
    for page in present_installs(tx, its, installs.c.enabled, dependencies=False):
        device_ids = {row.device_id for row, _ in page}
        held = sa.select(policy_holders).where(policy_holders.c.device_id.in_(device_ids))
        policies = {row.device_id: row for row in tx.execute(held)}
        logs = sa.select(call_logs.c.device_id).where(call_logs.c.device_id.in_(device_ids))
        shipping = set(tx.execute(logs).scalars()) - damaged
        for row, tracked in page:
            facts = _facts(server, tracked, policies.get(row.device_id), row.device_id in shipping)
            facts["without_grant"] = row.device_id not in granted
            counts.update(name for name, holds in facts.items() if holds)
            approval, artifact = server.review.approval, tracked.artifact
            is_approved = approval and artifact and approval.covers(artifact)
            for name, value in _mentions(tracked):
                if len(seen[name]) < MOST:
                    seen[name].add(value)
                    if name == "tools" and is_approved:
                        seen["approved_tools"].add(value)

    used = sa.select(calls.c.tool).where(
        calls.c.server_id == server.id, calls.c.outcome != "refused"
    )
    seen["used_tools"].update(tx.execute(used.distinct().limit(MOST)).scalars())
    fields: dict[str, Any] = {name: tuple(sorted(values, key=str)) for name, values in seen.items()}
    remote = "://" in server.identity and not server.identity.startswith(("pkg:", "git:", "url:"))
    return Traits(**counts, **fields, remote=remote, grant_level=min(levels, default=None))  # type: ignore[arg-type]


def _facts(server: Server, tracked: Tracked, policy: Any, shipping: bool) -> dict[str, object]:
    install, artifact, approval = tracked.install, tracked.artifact, server.review.approval
    from_registry = install.package and install.package.ecosystem not in _ANONYMOUS_SOURCES
    binary = install.launcher if artifact and artifact.kind == "binary" else None
    enforced = enforced_by(policy.mode, (policy.enforced or "").split()) if policy else ()
    gated = install.wrapped or install.hooked
    by_policy = gated and RATE in enforced and policy.rate
    verified = approval and artifact and approval.covers(artifact)
    return {
        "installs": True,
        "unpinned": install.pin in ("unpinned", "unknown"),
        "opaque": install.pin == "unknown" or any(not gap.absent for gap in install.gaps),
        "unsigned": not (from_registry or install.pin == "remote" or (binary and binary.signer)),
        "wrapped": gated,
        "capped": by_policy or (install.wrapped and install.rate),
        "enforced": gated and "blocked" in enforced and "unapproved" in enforced,
        "capped_by_policy": by_policy,
        "accounted_for": gated and shipping and verified,
    }


def _mentions(tracked: Tracked) -> Iterator[tuple[str, Any]]:
    install = tracked.install
    yield "names", brief(install.name)
    yield from (("credentials", brief(name)) for name in install.launch.credentials)
    yield from (("hosts", brief(host)) for host in install.launch.hosts)
    for line in access_of(install):
        if line.severity == "high" or (line.kind == "path" and is_broad(line.detail)):
            yield "broad_access", brief(line.detail)
    if install.tool_lists:
        yield from (("tools", row) for row in UNLIMITED.audit(install.tool_lists).report.tools)
