"""Keep the links between two schemes' digests, and name what is reported by them."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

import sqlalchemy as sa

from roster_collector.fleet.alerts.decision_log import COLLECTOR, log_decision
from roster_collector.fleet.inventory.respelling import by_known_tools
from roster_collector.fleet.inventory.servers import save_review
from roster_collector.rules.coverage import including
from roster_collector.rules.model import Server, Tracked
from roster_collector.rules.schemes import (
    NOTHING,
    Link,
    Namer,
    digests_in,
    formers_in,
    in_both_schemes,
)
from roster_collector.store.database import MAX_IN, Transaction
from roster_collector.store.prepared import Prepared
from roster_collector.store.tables.core import builds
from roster_collector.store.tables.schemes import digest_links
from roster_inventory.digests import SCHEME
from roster_inventory.records.install import Install
from roster_inventory.records.policy import ServerRule

_DIGESTS: sa.BindParameter[list[str]] = sa.bindparam("digests", expanding=True)
_FROM = Prepared(sa.select(digest_links).where(digest_links.c.former.in_(_DIGESTS)))
_TO = Prepared(sa.select(digest_links).where(digest_links.c.latter.in_(_DIGESTS)))
_BUILT = Prepared(
    sa.select(builds.c.sha256).where(
        builds.c.server_id == sa.bindparam("server"), builds.c.sha256.in_(_DIGESTS)
    )
)
_CARRY = Prepared(
    digest_links.update().where(
        digest_links.c.former == sa.bindparam("old"), digest_links.c.latter == sa.bindparam("new")
    )
)


def links_from(tx: Transaction, digests: Iterable[str]) -> list[Link]:
    return [Link(*row) for row in tx.run_over(_FROM, "digests", sorted(set(digests)))]


def links_of(tx: Transaction, digests: Collection[str]) -> list[Link]:
    """Those of these digests in either scheme, and of their siblings."""
    formers = (row.former for row in tx.run_over(_TO, "digests", sorted(digests)))
    return links_from(tx, (*digests, *formers))


def by_known_names(
    tx: Transaction, server: Server, before: Tracked | None, install: Install
) -> Install:
    """The install, with each digest as this server already knows those bytes."""
    lists = before.install.tool_lists if before else ()
    links = links_from(tx, (*formers_in(install), *(t.sha256 for one in lists for t in one.tools)))
    known = {block.digest for block in server.review.blocks if block.digest}
    if code := install.artifact:
        former = code.former_sha256 or code.sha256
        names = {code.sha256, former, *(link.latter for link in links if link.former == former)}
        if len(names) > 1:
            rows = tx.run(_BUILT, server=server.id, digests=tuple(sorted(names)[:MAX_IN]))
            known.update(row.sha256 for row in rows)
    namer = Namer(links, known, server.review.approval)
    install = namer.named(before, by_known_tools(server, before, install))
    if learnt := sorted(namer.learnt):
        tx.insert_missing(digest_links, [link._asdict() for link in learnt])
        stored = {link[:2] for link in links}
        again = (link for link in learnt if link.carries and link[:2] in stored)
        tx.execute_many(_CARRY, [{"old": a, "new": b, "carries": True} for a, b, _ in again])
    return install


def with_first_dependencies(
    tx: Transaction, server: Server, before: Tracked | None, install: Install
) -> Server:
    """An approved install's first report by scheme 2 says what its approved dependencies are.

    Scheme 1 listed none, and in some installs saw none. A new device is not asked: it could lie.
    """
    old, new, approval = before and before.artifact, install.artifact, server.review.approval
    if not (old and new and approval and old.scheme < SCHEME <= new.scheme):
        return server
    if not (new.dependencies_sha256 and approval.covers(new)):
        return server
    if approval.covers_dependencies(new):
        if new.dependencies_sha256 != old.dependencies_sha256:
            return server
    elif old.dependencies_sha256 or new.former_dependencies_sha256 != NOTHING:
        return server
    wider = including(approval, [Tracked(install=install, target=install.target)])
    sets = tuple(dict.fromkeys((*approval.dependency_sets, *wider.dependency_sets)))
    wider = replace(approval, dependency_sets=sets, dependencies=wider.dependencies)
    if wider == approval:
        return server
    review = replace(server.review, approval=wider)
    save_review(tx, server := replace(server, review=review))
    reason = "An upgraded agent tells more of this install's dependencies than the earlier one."
    log_decision(tx, COLLECTOR, "carry-over", reason, server_id=server.id)
    return server


def known_name(tx: Transaction, server_id: str, digest: str) -> str:
    """For a digest that someone took from a laptop, in whichever scheme."""
    links = (link for link in links_of(tx, [digest]) if link.carries and digest in link)
    names = tuple(sorted({digest, *(name for link in links for name in link[:2])})[:MAX_IN])
    built = sorted(row.sha256 for row in tx.run(_BUILT, server=server_id, digests=names))
    return digest if digest in built or not built else str(built[0])


def for_every_wrapper(tx: Transaction, rules: Mapping[str, ServerRule]) -> dict[str, ServerRule]:
    return {
        key: in_both_schemes(rule, links_of(tx, digests)) if (digests := digests_in(rule)) else rule
        for key, rule in rules.items()
    }
