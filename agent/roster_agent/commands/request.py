"""Ask your security team for a server before you install it. With no NAME, show their answers.

NAME is one of your entries or, as for `check`, a package, a launch line, a URL or a config. Only
the server's name, its version and your reason are sent, less any secret.
"""

import argparse
import os
from typing import TYPE_CHECKING, Any

from roster_cli.errors import CommandError
from roster_cli.output import print_json, printable

if TYPE_CHECKING:
    from roster_agent.host.home import Home
    from roster_inventory.records.requests import ServerRequest

MAX_REASON = 1000
_STATES = {
    "unsent": "waits for this laptop's agent to send it; `mcp-roster status` says how that fares.",
    "open": "is with the security team.",
    "approved": "is approved.",
    "declined": "is declined.",
}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("what", metavar="NAME", nargs="?")
    parser.add_argument("--reason", metavar="TEXT", default="", help="what you need it for")
    parser.add_argument("--home", metavar="DIR", help="keep the requests in this home")
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(args: argparse.Namespace) -> None:
    from roster_agent.discover.homes import given_home, own_home
    from roster_agent.host.state.answers import REQUESTS_FILE, published_answers

    home = given_home(args.home, None) if args.home else own_home()
    path = os.path.join(home.path, REQUESTS_FILE)
    held, answers = _load(path), published_answers()
    shown = held
    if args.what:
        shown = _add(path, held, _wanted(args.what, args.reason, home), answers)
    elif args.reason:
        raise CommandError("name the server too, as in `request mcp-remote --reason TEXT`.")
    found = [
        {"server": each.server, "version": each.version, "reason": each.reason}
        | ({"state": "unsent", "note": "", "line": ""} | answers.get(each.token, {}))
        for each in shown
    ]
    if args.json:
        print_json(found)
        return
    for each in found:
        name = " ".join(filter(None, (each["server"], each["version"])))
        print(printable(f"{name} {_STATES[str(each['state'])]} {each['note']}".strip()))
        if each["line"]:
            print(f"Put this in your client's config:\n    {printable(str(each['line']))}")
    if args.what:
        print("Run `mcp-roster request` later to see the answer.")
    elif not found:
        print("You have asked for nothing. Try `mcp-roster request NAME --reason TEXT`.")


def _wanted(what: str, reason: str, home: "Home") -> list["ServerRequest"]:
    from roster_agent.commands.check.questions import questions
    from roster_agent.enforce.policy import policy_for
    from roster_inventory.codec import fit
    from roster_inventory.outgoing import Outgoing
    from roster_inventory.records.requests import ServerRequest

    reason = " ".join(reason.split())
    if not (0 < len(reason) <= MAX_REASON and reason.isprintable()):
        raise CommandError(f"say what it is for with --reason, in {MAX_REASON} characters at most.")
    wanted = []
    for meanings in questions(what, home):
        # A bare name is npm's, unless it is written as PyPI's or the install list knows it.
        installs = [meaning.install for meaning in meanings][len(meanings) > 1 and "==" in what :]
        listed = (i for i in installs if (rule := policy_for(i.server).rule) and rule.light)
        install = next(listed, installs[0])
        package, launch = install.package, install.launch
        origin = (package and package.registry) or launch.registry or launch.configured_registry
        request = ServerRequest(
            token=os.urandom(16).hex(),
            server=install.server,
            package=package,
            version=package.requested if package and install.pin == "pinned" else None,
            # Each is followed by its file's name. Several match no registry, so none is asked.
            origin=" ".join(each.partition(" (")[0] for each in (origin or "").split("), ")),
            reason=reason,
        )
        wanted.append(fit(Outgoing().release(request)))
    return wanted


def _add(
    path: str,
    held: list["ServerRequest"],
    wanted: list["ServerRequest"],
    answers: dict[str, dict[str, Any]],
) -> list["ServerRequest"]:
    """Asking again for what is undecided adds nothing. The oldest answers make room."""
    from roster_agent.host.call_log.places import make_private
    from roster_agent.host.state.storage import write_file
    from roster_inventory.codec import serialize
    from roster_inventory.records.requests import MAX_REQUESTS, RequestBatch

    decided = [r for r in held if answers.get(r.token, {}).get("state", "open") != "open"]
    waiting = {(r.server, r.version): r for r in held if r not in decided}
    mine = [waiting.setdefault((r.server, r.version), r) for r in wanted]
    if len(waiting) > MAX_REQUESTS:
        raise CommandError(f"at most {MAX_REQUESTS} requests can be open; wait for an answer.")
    kept = (*decided, *waiting.values())[-MAX_REQUESTS:]
    make_private(os.path.dirname(path))
    write_file(path, serialize(RequestBatch(user="", requests=kept)))
    return list(dict.fromkeys(mine))


def _load(path: str) -> list["ServerRequest"]:
    from roster_inventory.codec import InvalidRecordError, parse
    from roster_inventory.records.requests import RequestBatch

    try:
        with open(path, "rb") as file:
            return list(parse(RequestBatch, file.read()).requests)
    except FileNotFoundError:
        return []
    except InvalidRecordError:
        raise CommandError(f"{path} is damaged; delete it, and ask again.") from None
