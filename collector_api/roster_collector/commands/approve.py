"""Approve the bytes that the fleet runs for a server now.

Other bytes, or the expiry, reopen the review. High evidence, a look-alike and builds that disagree
stay open unless --digest names them; the output gives each one's digest.
"""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator

from roster_cli.output import printable
from roster_collector.admin.review.approvals import DEFAULT_DAYS, Approved, approve
from roster_collector.admin.review.doubts import matching_digests, unknown_digest
from roster_collector.admin.review.subjects import find_server
from roster_collector.commands._admin import actor, add_server, deciding
from roster_collector.values import iso


def configure(parser: ArgumentParser) -> None:
    add_server(parser, "+")
    parser.add_argument("--reason", required=True, metavar="TEXT")
    parser.add_argument(
        "--days", type=float, default=DEFAULT_DAYS, metavar="N", help="default: %(default)s"
    )
    parser.add_argument(
        "--digest", action="append", default=[], metavar="SHA256", help="also approve these bytes"
    )


def run(args: Namespace) -> None:
    results, unused = [], set(args.digest)
    with deciding() as tx:
        for text in args.server:
            server = find_server(tx, text)
            named = matching_digests(tx, server, args.digest)
            unused -= named.keys()
            results.append(approve(tx, actor(), server, args.reason, args.days, named=named))
        if unused:
            raise unknown_digest(min(unused), " or ".join(args.server))
    for result in results:
        print("\n".join(map(printable, _lines(result))))


def _lines(result: Approved) -> Iterator[str]:
    label, doubted = result.server.label, {doubt.digest for doubt in result.left_open}
    if result.expires_at is None:
        yield f"Did not approve {label}: all that the fleet has of it is blocked or in doubt."
    else:
        yield f"Approved {label} until {iso(result.expires_at)}."
    yield from (f"  covers {fingerprint}" for fingerprint in result.covered)
    yield from (f"  leaves out {item}" for item in result.left_out if item.sha256 not in doubted)
    for doubt in result.left_open:
        yield f"  leaves {f'alert {doubt.alert} open' if doubt.alert else 'out'}: {doubt.summary}"
        if doubt.blocked:
            yield f"    Digest {doubt.digest[:12]} is blocked."
        else:
            yield f"    If it is genuine, add --digest {doubt.digest[:12]}"
    for alert in result.other_alerts:
        yield f"  leaves alert {alert.id} open ({alert.severity} {alert.kind}): {alert.summary}"
    if result.expires_at and not result.covered and not result.left_out:
        yield "  No laptop has its code on disk; any that arrives will need its own approval."
    if result.expires_at and result.server.changed:
        yield "  Its status is `changed` while a laptop has what was left out."
