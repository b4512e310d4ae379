"""Attach a saved tool list to a server, for reviewers to read on its page."""

from argparse import ArgumentParser, Namespace

from roster_cli.output import counted, printable
from roster_collector.admin.review.subjects import find_server
from roster_collector.admin.review.tool_lists import MAX_FILE_BYTES, attach, saved_tools
from roster_collector.commands._admin import actor, add_server, deciding


def configure(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True)
    add = actions.add_parser("attach", help="attach a list, in place of any earlier one")
    add_server(add)
    add.add_argument("file", metavar="FILE", help="a tools/list result, as `audit` takes it")
    add_server(actions.add_parser("detach", help="take the attached list away"))


def run(args: Namespace) -> None:
    tools = None
    if args.action == "attach":
        with open(args.file, "rb") as file:
            tools = saved_tools(file.read(MAX_FILE_BYTES + 1))
    with deciding() as tx:
        attach(tx, actor(), server := find_server(tx, args.server), tools)
    count = counted(len(tools.tools), "tool") if tools else "no tools"
    print(printable(f"{server.label} has {count} attached."))
