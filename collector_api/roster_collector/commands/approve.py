"""Approve the bytes that the fleet runs for a server now.

Other bytes, or the expiry, reopen the review. An outlier, or a package that fails its own
manifest, is approved only with --digest.
"""

from argparse import ArgumentParser, Namespace

from roster_cli.output import printable
from roster_collector.admin.review.approvals import DEFAULT_DAYS, approve
from roster_collector.admin.review.subjects import find_server
from roster_collector.commands._admin import actor, add_server, deciding
from roster_collector.values import iso, seconds_in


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
    with deciding() as tx:
        results = [
            approve(tx, actor(), find_server(tx, text), args.reason, args.days, named=args.digest)
            for text in args.server
        ]
    for result in results:
        lines = [f"Approved {result.server.label} until {iso(tx.now + seconds_in(args.days))}."]
        lines += [f"  covers {fingerprint}" for fingerprint in result.covered]
        lines += [
            f"  leaves out {fingerprint}: it is blocked, an outlier or modified; "
            f"if it is genuine, add --digest {fingerprint.sha256[:12]}"
            for fingerprint in result.left_out
        ]
        if not result.covered and not result.left_out:
            lines.append("  No laptop has its code on disk; any first fingerprint will be adopted.")
        print("\n".join(map(printable, lines)))
