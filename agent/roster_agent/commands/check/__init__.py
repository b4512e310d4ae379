"""May I install this? Answers green, amber or red, a line for each server.

Give a package name or URL, a config file, or a config pasted as the argument or on standard input.
"""

import argparse

from roster_cli.output import print_json, printable


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("what", metavar="PACKAGE|URL|FILE|JSON", nargs="?", default="-")
    parser.add_argument("--json", action="store_true", help="print JSON")
    parser.add_argument("--fail-on", choices=("amber", "red"), help="exit 1 on this or worse")


def run(args: argparse.Namespace) -> int:
    from roster_agent.commands.check.answers import answer
    from roster_agent.commands.check.questions import questions

    answers = [answer(question) for question in questions(args.what)]
    if args.json:
        print_json(answers)
    else:
        for item in answers:
            print(printable(f"{item.light.upper()} {item.name}: {item.summary}"))
    failing = {"amber": ("amber", "red"), "red": ("red",)}.get(args.fail_on, ())
    return int(any(item.light in failing for item in answers))
