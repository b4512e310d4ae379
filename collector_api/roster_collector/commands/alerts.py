"""List open alerts, worst first, or show one with its before and after."""

from argparse import ArgumentParser, Namespace

from roster_cli.output import print_json, print_table, printable
from roster_collector.admin.queries.alerts import AlertFilter, alert_documents, select_alerts
from roster_collector.admin.review.subjects import find_alert
from roster_collector.commands._admin import STYLES, add_json_flag, reading
from roster_collector.values import Document
from roster_inventory.records.fields import SEVERITIES

_STATES = ("open", "snoozed", "acknowledged", "resolved")


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("id", metavar="ALERT_ID", nargs="?", type=int, help="show only this one")
    parser.add_argument("--state", choices=_STATES, default="open")
    parser.add_argument("--fail-on", choices=SEVERITIES, help="exit 1 at this severity or worse")
    add_json_flag(parser)


def run(args: Namespace) -> int:
    with reading() as tx:
        if args.id is None:
            rows = select_alerts(tx, AlertFilter(state=args.state)).rows()
        else:
            rows = [find_alert(tx, args.id)]
        found = list(alert_documents(tx, rows))
    if args.json:
        print_json(found)
    elif args.id is not None:
        _print_one(found[0])
    elif found:
        _print_all(found)
    else:
        print(f"No {args.state} alerts.")
    failing = SEVERITIES[SEVERITIES.index(args.fail_on) :] if args.fail_on else ()
    return int(any(alert["severity"] in failing for alert in found))


def _print_all(found: list[Document]) -> None:
    rows = (
        (a["id"], a["severity"], a["kind"], a["server"], _share(a), a["summary"]) for a in found
    )
    columns = ("ID", "Severity", "Kind", "Server", "Devices", "Summary")
    print_table(columns, rows, styles=STYLES, unbroken=columns[:4])
    print("\n`alerts ID` shows where it was seen, what changed and what to do.")


def _share(alert: Document) -> str:
    """How many devices the summary is true of, and how many the alert has if that is more."""
    alike, total = alert["devices_with_cause"], alert["device_count"]
    return f"{total:,}" if alike == total else f"{alike:,} of {total:,}"


def _print_one(alert: Document) -> None:
    lines = [
        f"Alert {alert['id']}: {alert['kind']} ({alert['reason']}), {alert['severity']}, "
        f"{alert['state']}, on {_share(alert)} device{'s' * (alert['device_count'] != 1)}",
        alert["summary"],
        f"Fix: {alert['fix']}",
    ]
    for row in alert["evidence"]:
        place = (row[name] for name in ("hostname", "user", "client", "name", "config_path"))
        lines += ["", " | ".join(filter(None, (row["seen_at"], *place)))]
        if row["summary"] != alert["summary"]:
            lines.append(f"  {row['summary']}")
        lines += [f"  New: {gain}" for gain in row["gains"]]
        for change in row["changes"]:
            lines.append(f"  {change['field']}")
            sides = (("-", change["before"]), ("+", change["after"]))
            lines += [f"    {sign} {text}" for sign, text in sides if text is not None]
    print("\n".join(map(printable, lines)))
