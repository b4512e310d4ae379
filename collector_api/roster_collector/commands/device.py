"""Retire or revoke a device, or say whose it is."""

from argparse import ArgumentParser, Namespace

from roster_cli.output import printable
from roster_collector.admin.review.devices import assign, retire, revoke
from roster_collector.admin.review.subjects import find_device
from roster_collector.commands._admin import actor, deciding

_ACTIONS = {
    "retire": (retire, "stop counting a laptop that is gone", "It counts again if it reports."),
    "revoke": (revoke, "refuse a device's key for good", "Its reports are refused from now on."),
}


def configure(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True)
    for name, (_, about, _) in _ACTIONS.items():
        action = actions.add_parser(name, help=about)
        action.add_argument("device", metavar="DEVICE_ID", help="id or hostname")
        action.add_argument("--reason", default="", metavar="TEXT")
    action = actions.add_parser("assign", help="name the device's person")
    action.add_argument("device", metavar="DEVICE_ID", help="id or hostname")
    action.add_argument("email", metavar="EMAIL", nargs="?", help="omit to use what MDM says")


def run(args: Namespace) -> None:
    with deciding() as tx:
        device = find_device(tx, args.device)
        if args.action == "assign":
            assign(tx, actor(), device, args.email)
            outcome = f"belongs to {find_device(tx, device.id).person or 'nobody known'}."
        else:
            decide, _, effect = _ACTIONS[args.action]
            decide(tx, actor(), device, args.reason)
            outcome = f"is {args.action}d. {effect}"
    print(printable(f"{device.hostname} {outcome}"))
