"""Editing a gateway's file makes it another server, but does not lift its block."""

from collections.abc import Sequence
from dataclasses import replace

from roster_collector.fleet.alerts.decision_log import COLLECTOR, log_decision
from roster_collector.fleet.inventory.reassess import reassess_server
from roster_collector.fleet.inventory.servers import load_servers, meet_servers, save_review
from roster_collector.rules.context import Judge
from roster_collector.rules.matching import Match, Remembered, place_of
from roster_collector.rules.rate_limit import RateLimits
from roster_collector.store.database import Transaction
from roster_inventory.identity import kin_of
from roster_inventory.records.install import Install


def follow_listings(
    tx: Transaction,
    device_id: str,
    rows: Sequence[Remembered],
    reported: Sequence[Install],
    ids: Sequence[str],
    limits: RateLimits,
    judge: Judge,
) -> None:
    """Block what an unedited entry of a blocked gateway has become, unless that is approved."""
    for item, its in zip(reported, ids, strict=True):
        if not (item.launch.listed and (gateway := kin_of(item.server)[:1])):
            continue
        line = place_of(item), item.launch.digest
        earlier = [row for row in rows if (place_of(row), row.launch_digest) == line]
        if any(row.server_id == its for row in earlier):
            continue
        earlier.sort(key=lambda row: (row.present, row.id), reverse=True)
        known = load_servers(tx, {row.server_id for row in earlier})
        # A device is believed only about the same gateway. Emptying the file first is no way out.
        listings = (known[row.server_id] for row in earlier)
        last = next((each for each in listings if kin_of(each.identity)[:1] == gateway), None)
        if last is None or not last.review.blocks:
            continue
        tx.lock_servers({*ids, *(row.server_id for row in rows)})
        server = meet_servers(tx, [its], [Match(item, its)], limits).get(its)
        if server and not (server.review.approval or server.review.blocks):
            server = replace(server, review=replace(server.review, blocks=last.review.blocks))
            save_review(tx, server)
            reason = f"It was {last.label}, which is blocked, until its file was edited."
            log_decision(tx, COLLECTOR, "carry-over", reason, server_id=its, device_id=device_id)
            reassess_server(tx, server, judge)
