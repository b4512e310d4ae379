"""List the MCP servers on this machine.

Runs none of them, and needs no network or enrolment. As root or an administrator it covers every
user.
"""

import argparse
import gc
import os
import sys
from typing import TYPE_CHECKING, get_args

from roster_cli.output import print_json, printable
from roster_inventory.records.fields import SEVERITIES, Platform

if TYPE_CHECKING:
    from roster_agent.scan import Scan


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--home", metavar="DIR", help="look for configs in this folder alone")
    parser.add_argument(
        "--platform", choices=get_args(Platform), help="where clients keep their files"
    )
    parser.add_argument("--json", action="store_true", help="print JSON")
    parser.add_argument(
        "--fail-on",
        choices=SEVERITIES,
        metavar="SEVERITY",
        help=f"exit 1 on a finding this severe or worse: {', '.join(SEVERITIES)}",
    )


def run(args: argparse.Namespace) -> int:
    # A scan makes few cycles, and looking for them would be a tenth of its cost.
    gc.disable()
    try:
        scan, home = _scan(args.home, args.platform)
    finally:
        gc.freeze()
        gc.enable()
    if args.json:
        lists = {"servers": scan.installs, "problems": scan.problems, "gaps": scan.gaps}
        print_json({"schema_version": 1, **lists})
    else:
        from roster_agent.commands.scan.table import print_scan

        print_scan(scan, home)
    failing = SEVERITIES[SEVERITIES.index(args.fail_on) :] if args.fail_on else ()
    return int(any(item.severity in failing for one in scan.installs for item in one.findings))


def _scan(folder: str | None, platform: Platform | None) -> tuple["Scan", str]:
    from roster_agent.discover import homes
    from roster_agent.host.settings.sources import load_settings
    from roster_agent.host.state.fleet_key import fleet_key
    from roster_agent.scan import Scan, merge, scan_home, scan_managed

    if folder is None:
        chosen, gaps = homes.visible_homes(platform)
    else:
        chosen, gaps = [homes.given_home(folder, platform)], []
    settings = load_settings()
    for problem in settings.problems:
        _tell(f"mcp-roster: {printable(problem)}\n")
    key, cache_dir = _state()
    # Outside a fleet, the laptop's own key still tells its servers apart.
    shared = fleet_key() or key
    scans = [Scan(gaps=tuple(gaps))]
    for home in chosen:
        _progress(f"Scanning {printable(home.path)}")
        scans.append(
            scan_home(home, key=key, cache_dir=cache_dir, settings=settings, fleet_key=shared)
        )
    if folder is None:
        scans.append(
            scan_managed(key=key, cache_dir=cache_dir, settings=settings, fleet_key=shared)
        )
    _progress("")
    return merge(scan.released() for scan in scans), chosen[0].path


def _state() -> tuple[bytes, str | None]:
    from roster_agent.host.state.folder import open_state
    from roster_cli.errors import CommandError

    try:
        state = open_state()
        return state.digest_key(), state.cache_dir
    except (OSError, CommandError) as error:
        # Looking needs no state. Without it, digests of withheld values last for one run.
        _tell(f"mcp-roster: scanning without a cache: {printable(str(error))}\n")
        return os.urandom(32), None


def _progress(line: str) -> None:
    if sys.stderr.isatty():
        _tell(f"\r{line:79.79}\r")


def _tell(text: str) -> None:
    print(text, end="", file=sys.stderr, flush=True)
