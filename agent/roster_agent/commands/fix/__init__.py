"""Pin, roll back, wrap or switch off your own MCP entries. It shows each change, and can undo it.

With no action given, it pins: to an approved version or, if nothing is decided, the installed one.
"""

import argparse
import os
import shutil
import sys

from roster_cli.errors import CommandError
from roster_cli.output import printable
from roster_inventory.records.policy import MAX_RATE

_OWN_SCOPES = ("user", "profile", "local")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("names", metavar="NAME", nargs="*", help="only these entries or server ids")
    parser.add_argument("--pin", action="store_true", help="pin unpinned packages")
    action = parser.add_mutually_exclusive_group()
    action.add_argument("--wrap", action="store_true", help="start servers through `wrap`")
    action.add_argument("--unwrap", action="store_true", help="start them directly again")
    action.add_argument(
        "--rollback", action="store_true", help="move entries back to an approved version"
    )
    action.add_argument(
        "--off", action="store_true", help="take out the named entries, or else the blocked ones"
    )
    action.add_argument("--undo", action="store_true", help="take back the last run")
    parser.add_argument("--rate", type=int, metavar="N", help="with --wrap: calls a minute")
    parser.add_argument("--projects", action="store_true", help="also edit files in projects")
    parser.add_argument("--home", metavar="DIR", help="look for configs in this folder alone")
    parser.add_argument("--yes", action="store_true", help="do not ask")


def run(args: argparse.Namespace) -> None:
    from roster_agent.commands.fix.proposals import FixOptions, Proposer
    from roster_agent.commands.fix.session import Session
    from roster_agent.discover.custom import with_custom
    from roster_agent.discover.documents import Documents
    from roster_agent.discover.homes import given_home, own_home
    from roster_agent.discover.search import home_entries
    from roster_agent.host.files.reader import Reader
    from roster_agent.host.settings.sources import load_settings
    from roster_agent.host.state.folder import open_state

    if args.off and args.pin:
        raise CommandError("--off and --pin do not go together; run one, then the other.")
    pin = args.pin or not (args.wrap or args.unwrap or args.rollback)
    fix_options = FixOptions(pin=pin, roll_back=args.rollback, wrapper=_wrapper(args))
    home = given_home(args.home, None) if args.home else own_home()
    if sys.platform != "win32" and os.stat(home.path).st_uid != os.geteuid():
        raise CommandError("`fix` edits only your own files; run it as that home's user.")
    reader, state = Reader(home), open_state()
    session = Session(reader, state)
    if args.undo:
        session.propose_undo()
    else:
        settings, scopes = load_settings(), _OWN_SCOPES + ("project",) * args.projects
        documents = Documents(reader)
        found = list(home_entries(documents, with_custom(settings.clients)[0], ()))
        for problem in documents.problems.values():
            print(printable(f"{problem.path}: not read in full: {problem.reason}"))
        proposer = Proposer(reader, state.digest_key(), state.cache_dir, fix_options)
        named = [(e, proposer.answers_to(e, args.names)) for e in found if e.scope in scopes]
        entries = [entry for entry, names in named if names or not args.names]
        if missing := set(args.names).difference(*(names for _, names in named)):
            raise CommandError(f"you have no entry named {min(missing)}; try --projects or `scan`.")
        if args.off:
            chosen = [entry for entry in entries if args.names or proposer.is_blocked(entry)]
            session.propose_off(chosen, proposer)
        else:
            session.propose(entries, proposer)
    session.finish(unasked=args.yes)


def _wrapper(args: argparse.Namespace) -> tuple[str, ...] | None:
    if args.rate is not None and not (args.wrap and 1 <= args.rate <= MAX_RATE):
        raise CommandError(f"--rate goes with --wrap, and is from 1 to {MAX_RATE:,}.")
    if not args.wrap:
        return () if args.unwrap else None
    # In full, since a client started from the Dock has almost no PATH.
    typed = sys.argv[0] if os.path.basename(sys.argv[0]).startswith("mcp-roster") else "mcp-roster"
    if not (program := shutil.which(typed)):
        raise CommandError("`mcp-roster` is not on PATH; run `fix` by its full path.")
    rate = ("--rate", str(args.rate)) if args.rate else ()
    return (os.path.abspath(program), "wrap", *rate, "--")
