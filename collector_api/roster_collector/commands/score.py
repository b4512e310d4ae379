"""Score the fleet and each server out of 12, with the reason and the next step for each axis."""

from argparse import ArgumentParser, Namespace

from roster_cli.output import print_json, print_table, printable
from roster_collector.admin.governance.score import LADDERS, scorecard
from roster_collector.admin.review.subjects import find_server
from roster_collector.commands._admin import add_json_flag, add_server
from roster_collector.commands._surveyed import surveyed
from roster_collector.values import NotFoundError


def configure(parser: ArgumentParser) -> None:
    add_server(parser, "?")
    add_json_flag(parser)


def run(args: Namespace) -> None:
    with surveyed() as tx:
        card, wanted = scorecard(tx), args.server and find_server(tx, args.server)
    score = next((s for s in card.servers if s.server == wanted.id), None) if wanted else card.fleet
    if score is None:
        raise NotFoundError("no enabled install has that server, so it has no score.")
    if args.json:
        print_json(score if wanted else card)
        return
    print(printable(f"{score.label} scores {score.total} of 12. {score.verdict}"))
    for axis in score.axes:
        print(f"\n{axis.name}: {axis.score} of 3\n  {printable(axis.reason)}")
        print(f"  Next: {axis.next_step}")
    if card.servers and not wanted:
        print()
        rows = ((s.label, *(axis.score for axis in s.axes), s.total) for s in card.servers)
        print_table(("Server", *LADDERS, "Total"), rows)
