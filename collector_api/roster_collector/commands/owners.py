"""Find owners by asking the people who use each server. It needs `mail set`."""

from argparse import ArgumentParser, Namespace

from roster_cli.errors import CommandError
from roster_cli.output import counted, print_json, print_table
from roster_collector.admin.owners.asking import accept_suggestions, schedule
from roster_collector.admin.queries import owners
from roster_collector.admin.review.subjects import find_server
from roster_collector.commands._admin import actor, add_json_flag, add_server, deciding, reading
from roster_collector.commands._progress import progress_printer
from roster_collector.integrations.mail.outbox import ask_now
from roster_collector.store.database import open_database
from roster_collector.values import Document

_SERVERS = {"id": "ID", "label": "Server", "device_count": "Devices", "state": "State"}
_SERVERS |= {"asked": "Asked", "answered": "Answered", "suggested": "Suggested"}
_ASKS = {"label": "Server", "email": "Person", "mails": "Mails", "state": "Answer", "note": "Note"}


def configure(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True)
    add_json_flag(actions.add_parser("ask", help="mail each user once; a repeat sends none"))
    every = actions.add_parser("schedule", help="have `serve` ask about new ones by itself")
    every.add_argument("days", metavar="DAYS|off")
    add_json_flag(actions.add_parser("list", help="list the servers in use that have no owner"))
    answers = actions.add_parser("answers", help="list who was asked, and who answered")
    add_server(answers, "?")
    add_json_flag(answers)
    add_json_flag(actions.add_parser("accept", help="accept every suggested owner in `list`"))


def run(args: Namespace) -> None:
    actions = {"ask": _ask, "schedule": _schedule, "list": _list, "answers": _answers}
    actions.get(args.action, _accept)(args)


def _ask(args: Namespace) -> None:
    with open_database() as database:
        asked, done = ask_now(database, actor(), progress_printer())
    if args.json:
        print_json(vars(asked) | vars(done))
    else:
        print(f"Sent {counted(done.sent, 'mail')}.")
        if done.refused:
            print(f"The mail server refused {done.refused:,}; `serve` tries them again.")
        if not done.error and (later := asked.people - done.sent - done.refused) > 0:
            print(f"{later:,} more will follow, since nobody gets two in a day.")
        if asked.unreachable:
            print(f"Left out, as not in the directory or at your domains: {asked.unreachable:,}.")
    if done.error:
        raise CommandError(f"{done.error}. The rest waits: `serve` retries, or run this again.")


def _schedule(args: Namespace) -> None:
    if args.days != "off" and not (args.days.isdecimal() and len(args.days) < 10):
        raise CommandError("give a number of days, or `off`.")
    days = None if args.days == "off" else int(args.days)
    with deciding() as tx:
        schedule(tx, actor(), days)
    print(f"`serve` asks every {counted(days, 'day')}." if days else "The schedule is off.")


def _list(args: Namespace) -> None:
    with reading() as tx:
        found = [owners.ownerless_document(tx, row) for row in owners.select_ownerless(tx).rows()]
    _print(args, found, _SERVERS, "Every server in use has an owner.")


def _answers(args: Namespace) -> None:
    with reading() as tx:
        rows = owners.select_asks(tx, server=args.server and find_server(tx, args.server).id).rows()
    _print(args, list(map(owners.ask_document, rows)), _ASKS, "Nobody has been asked.")


def _accept(args: Namespace) -> None:
    with open_database() as database:
        accepted = accept_suggestions(database, actor())
    if args.json:
        print_json(accepted)
    else:
        print(f"Gave {counted(len(accepted), 'server')} the suggested owner.")


def _print(args: Namespace, found: list[Document], columns: dict[str, str], none: str) -> None:
    if args.json:
        print_json(found)
    elif found:
        rows = [["" if each[key] is None else str(each[key]) for key in columns] for each in found]
        print_table(tuple(columns.values()), rows, unbroken=("ID",))
    else:
        print(none)
