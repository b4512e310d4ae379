"""Write the settings that Jamf, Kandji, Intune and Linux tools push to laptops.

It makes a new enrolment token, which the files hold.
"""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from roster_collector.admin.access.tokens import DEFAULT_DAYS, create_token
from roster_collector.commands._admin import actor, deciding
from roster_collector.integrations.mdm import kit
from roster_collector.values import iso, seconds_in


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--url", required=True, help="where laptops reach this collector")
    parser.add_argument(
        "--out", type=Path, default="mcp-roster-mdm", metavar="DIR", help="default: %(default)s"
    )
    parser.add_argument(
        "--team-id",
        metavar="ID",
        help="the Apple team that signed the pkg; adds Full Disk Access to the profiles",
    )
    parser.add_argument(
        "--enforce",
        action="store_true",
        help="have laptops stop a blocked server, not only report it",
    )
    parser.add_argument(
        "--days",
        type=float,
        default=DEFAULT_DAYS,
        metavar="N",
        help="how long the token enrols laptops; default: %(default)s",
    )


def run(args: Namespace) -> None:
    url, seconds = kit.checked_url(args.url), seconds_in(args.days)
    team_id = None if args.team_id is None else kit.checked_team_id(args.team_id)
    # If the files cannot be written, no token is left behind.
    with deciding() as tx:
        token_id, token = create_token(tx, actor(), seconds, "mdm")
        written = kit.write(args.out, kit.files(url, token, team_id, enforce=args.enforce))
    print(*written, sep="\n")
    notes = [f"They hold token {token_id}, which enrols devices until {iso(tx.now + seconds)}."]
    if not team_id:
        notes.append(
            "Without --team-id the profiles grant no Full Disk Access, so Macs report Desktop, "
            "Documents and Downloads as gaps."
        )
    print(*notes, sep="\n", file=sys.stderr)
