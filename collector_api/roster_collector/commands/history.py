"""Say who had a server, version or digest, from when to when, and which credentials to rotate.

For example: history postmark-mcp 1.0.16. Dates are UTC unless they have an offset.
"""

import json
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from itertools import chain, islice

from roster_cli.output import counted, print_table, printable
from roster_collector.admin.history.cyclonedx import spans_cyclonedx
from roster_collector.admin.history.limits import limits_of
from roster_collector.admin.history.spans import all_spans, question, select_spans
from roster_collector.admin.history.spreadsheet import spans_csv
from roster_collector.commands._admin import add_json_flag
from roster_collector.commands.export import write_utf8
from roster_collector.store.database import open_database
from roster_collector.values import Document

_FILTERS = {
    "digest": ("SHA256", "only these bytes; 8 digits or more"),
    "person": ("EMAIL", "only this person's laptops; an address or a name"),
    "device": ("DEVICE_ID", "only this laptop; id or hostname"),
    "since": ("DATE", "only what was there on this date or later"),
    "until": ("DATE", "only what was there on this date or earlier"),
}
_COLUMNS = ("Person", "Device", "Client", "Server", "Version", "Digest", "From", "To", "Ran")
_TABLE_ROWS = 500


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("server", metavar="SERVER", nargs="?", help="id, package name or URL")
    parser.add_argument("version", metavar="VERSION", nargs="?")
    for name, (metavar, about) in _FILTERS.items():
        parser.add_argument(f"--{name}", metavar=metavar, help=about)
    add_json_flag(parser)
    parser.add_argument("--csv", action="store_true", help="print CSV")
    parser.add_argument("--cyclonedx", action="store_true", help="print CycloneDX")


def run(args: Namespace) -> None:
    asked = {name: getattr(args, name) for name in ("server", "version", *_FILTERS)}
    with open_database() as database:
        with database.read() as tx:
            where = question(tx, **asked)
            limits = limits_of(tx, asked, is_empty=not select_spans(tx, where).count_up_to(1))
        spans = chain.from_iterable(all_spans(database, where))
        if args.json:
            sys.stdout.writelines(_json_list(spans))
        elif args.csv:
            write_utf8(spans_csv(database, where))
        elif args.cyclonedx:
            write_utf8(spans_cyclonedx(database, where))
        else:
            _print(spans)
    for limit in limits:
        print(printable(limit), file=sys.stderr)


def _json_list(spans: Iterator[Document]) -> Iterator[str]:
    yield "["
    for index, span in enumerate(spans):
        yield (",\n" if index else "") + json.dumps(span)
    yield "]\n"


def _print(spans: Iterator[Document]) -> None:
    shown = list(islice(spans, _TABLE_ROWS))
    if not shown:
        print("No laptop has reported that.")
        return
    print_table((*_COLUMNS, "Credentials"), map(_row, shown), unbroken=("From", "To", "Digest"))
    for span in shown:
        if span["edit"]:
            where = f"{span['label']} on {span['hostname']}, from {span['started_at']}"
            print(printable(f"The entry for {where}, was edited: {span['edit']}"))
    count, devices, credentials = 0, set(), set()
    for span in chain(shown, spans):
        count += 1
        devices.add(span["device"])
        credentials.update(span["credentials"])
    print(f"\n{counted(count, 'span')} on {counted(len(devices), 'device')}.")
    if count > len(shown):
        print(f"The first {len(shown)} are shown; --csv and --json give all.")
    if credentials:
        print(printable(f"If it was compromised, rotate: {', '.join(sorted(credentials))}."))


def _row(span: Document) -> tuple[object, ...]:
    return (
        span["person"] or span["user"],
        *(span[name] for name in ("hostname", "client", "label", "version")),
        (span["sha256"] or "")[:12],
        span["started_at"],
        span["ended_at"] or "now",
        "seen" if span["seen_running"] else "not seen",
        ", ".join(span["credentials"]),
    )
