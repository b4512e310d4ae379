"""The evidence that probes give. It is about the server, and so has no device or install."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import sqlalchemy as sa

from roster_audit.gate.conditions import listed
from roster_audit.report import Finding
from roster_collector.fleet.alerts.reconciler import Reconciler, Subject, unresolved_alerts
from roster_collector.fleet.inventory.judging import UNLIMITED
from roster_collector.fleet.probes.observation import Observed
from roster_collector.rules.alert_kinds import State
from roster_collector.rules.code import rug_pull
from roster_collector.rules.context import Context
from roster_collector.rules.gate import denials
from roster_collector.rules.model import Change, Evidence, Server
from roster_collector.rules.tools import changed_tools
from roster_collector.store.database import Transaction
from roster_collector.store.tables.core import evidence
from roster_inventory.codec import serialize
from roster_inventory.records.tools import ToolList

_HOSTILE = ("tool-poisoning", "tool-shadowing", "ssrf-metadata")


def changes(server: Server, before: Observed, after: Observed, now: int) -> Iterator[Evidence]:
    """`rug-pull` evidence, which reopens the review until a person answers it."""
    context = Context(server=server, person=None, person_left=False, now=now, judge=UNLIMITED)
    known = before.tool_list or _as_approved(after, context)
    # With nothing to compare with, the first observation is the baseline.
    if known and after.tool_list and (found := changed_tools(known, after.tool_list, context)):
        # Acknowledging one change to a tool must not cover the next.
        yield replace(found, cause=f"probed tools {_digest(after.tool_list)}")
    for reason, old, new in (
        ("scopes", before.scopes, after.scopes),
        ("authorization-server", before.issuers, after.issuers),
    ):
        if old is not None and new is not None and old != new:
            what, added = reason.replace("-", " "), sorted(set(new) - set(old))
            moves = {"added": added, "removed": sorted(set(old) - set(new))}
            told = "; ".join(f"{verb} {listed(names)}" for verb, names in moves.items() if names)
            yield rug_pull(
                reason,
                "high" if added or not new else "low",
                f"The {what} of {server.label} changed: {told}.",
                _digest((old, new)),
                [Change(what, listed(old, 100), listed(new, 100))],
            )


def _as_approved(first: Observed, context: Context) -> ToolList | None:
    """A first observation, less the tools that the approver was not shown.

    Only names compare, since clients rewrite the definitions that they cache.
    """
    lists = context.approval.tools if context.approval else {}
    if not first.tool_list or not any(lists.values()) or first.tool_list.source in lists:
        return None
    shown = {name for names in lists.values() for name in names}
    kept = (tool for tool in first.tool_list.tools if f"tool {tool.name}" in shown)
    return replace(first.tool_list, tools=tuple(kept))


def hostile(server: Server, findings: Sequence[Finding]) -> Iterator[Evidence]:
    for finding in findings:
        if finding.check in _HOSTILE and finding.severity in ("high", "critical"):
            yield Evidence(
                kind="risky-access" if finding.check == "ssrf-metadata" else "tool-risk",
                reason=finding.check,
                severity=finding.severity,
                summary=f"{server.label}: {finding.summary}",
                cause=f"probed {_digest((finding.summary, finding.evidence))}",
            )


def record_probed(tx: Transaction, server: Server, events: Sequence[Evidence]) -> None:
    reconciler = Reconciler(tx)
    reconciler.record(Subject(server.id), _held(tx, server), events)
    reconciler.flush()


def settle_probed(tx: Transaction, server: Server, observed: Observed) -> None:
    """Bring what the terms deny of the probed server up to date."""
    held = [row for row in _held(tx, server) if row.reason == "outside-terms"]
    reconciler = Reconciler(tx)
    reconciler.settle(Subject(server.id), held, denials(server, observed.uses))
    reconciler.flush()


def settle_hostile(tx: Transaction, server: Server, found: Sequence[Evidence], whole: bool) -> None:
    """A probe that did not see the whole server closes nothing."""
    causes = {item.cause for item in found}
    held = [r for r in _held(tx, server) if r.reason in _HOSTILE and (whole or r.cause in causes)]
    reconciler = Reconciler(tx)
    reconciler.settle(Subject(server.id), held, found)
    reconciler.flush()


def _held(tx: Transaction, server: Server) -> Sequence[sa.Row[Any]]:
    query = sa.select(evidence).where(
        evidence.c.install_id == 0,
        evidence.c.device_id == "",
        evidence.c.alert_id.in_([alert.id for alert in unresolved_alerts(tx, [server.id])]),
        evidence.c.state != State.RESOLVED,
    )
    return tx.execute(query).all()


def _digest(value: object) -> str:
    return hashlib.sha256(serialize(value)).hexdigest()[:16]
