"""Audits that reach a server, and the terms that any audit can be held to."""

import argparse
import os
import sys
from collections.abc import Callable
from itertools import pairwise
from typing import TYPE_CHECKING, TypeVar

from roster_cli.errors import CommandError
from roster_cli.output import printable

if TYPE_CHECKING:
    from roster_audit.gate.attestations import Attestations
    from roster_audit.gate.terms import Terms
    from roster_audit.report import Report
    from roster_audit.rules import Rules

Parsed = TypeVar("Parsed")

_WARNING = (
    "Starting the server with a temporary home. This is no sandbox: it runs as you, and can read "
    "your files and use your network."
)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("command", nargs="*", metavar="ARG", help="with --launch: its arguments")
    remote = parser.add_argument_group("a URL: handshakes and lists only, with no credential")
    remote.add_argument(
        "--allow-private", action="store_true", help="let this one host be private or plain http"
    )
    local = parser.add_argument_group("a stdio server: --launch [--env ...] -- COMMAND [ARG...]")
    local.add_argument("--launch", action="store_true", help="run it; this is no sandbox")
    local.add_argument(
        "--env",
        action="append",
        default=[],
        metavar="NAME[=VALUE]",
        help="give it this variable; with no value, yours",
    )
    local.add_argument("--plan", metavar="FILE", help="the only tool calls to make")
    terms = parser.add_argument_group("the terms of an approval")
    terms.add_argument("--terms", metavar="FILE", help="what is allowed, and what is attested")
    terms.add_argument("--har", metavar="FILE", help="a capture of the server's traffic")
    terms.add_argument(
        "--read-only-tools", metavar="FILE", help="a tools/list result for a read-only token"
    )


def audit_url(args: argparse.Namespace, rules: "Rules") -> "Report":
    from roster_audit.probe.fetch.remote import observe
    from roster_audit.probe.judge.verdict import judge_remote
    from roster_audit.probe.target import ProbeError, parse_target

    _prepared(args)
    try:
        target = parse_target(args.target)
        _progress(f"Probing {target.shown}, for under a minute.")
        return judge_remote(observe(target, args.allow_private), target, rules)
    except ProbeError as error:
        raise CommandError(str(error)) from None


def audit_launch(args: argparse.Namespace, rules: "Rules") -> "Report":
    from roster_audit.evidence import quote
    from roster_audit.probe.concealing import concealed
    from roster_audit.probe.fetch.stdio import launch
    from roster_audit.probe.judge.verdict import judge_launched
    from roster_audit.probe.plan import parse_plan
    from roster_audit.probe.target import ProbeError

    _prepared(args)
    if args.target is None:
        raise CommandError("--launch needs a command; write `--launch -- COMMAND [ARG...]`.")
    plan = _read(args.plan, parse_plan) if args.plan else ()
    variables = dict(map(_variable, args.env))
    print(_WARNING, file=sys.stderr)
    try:
        command = [args.target, *args.command]
        raw = launch(command, variables, plan, progress=lambda call: _progress(f"{call.tool}..."))
    except ProbeError as error:
        raise CommandError(str(error)) from None
    launched = concealed(raw, _secrets(variables, args.command))
    if not launched.seen.conversations:
        last = (launched.stderr_tail.strip() or "".join(launched.stray)).strip().splitlines()[-1:]
        why = "; ".join([launched.seen.replies[-1].summary, *(f"it said: {one}" for one in last)])
        raise CommandError(f"the server made no handshake ({quote(why)}); check it and --env.")
    return judge_launched(launched, rules)


def decide(args: argparse.Namespace, report: "Report") -> "Report":
    from roster_audit.gate import decision

    held_to = _prepared(args)
    return decision.decide(report, *held_to) if held_to else report


def _prepared(args: argparse.Namespace) -> "tuple[Terms, Attestations] | None":
    """Read once, and before a server is reached: a slip in a file must not cost a plan's calls."""
    from roster_audit.gate.attestations import Attestations, compare_capture, listed_tools
    from roster_audit.gate.terms import parse_terms

    if not args.launch and (args.command or args.env or args.plan):
        raise CommandError("--env, --plan and a command go with --launch; audit one target alone.")
    if not args.terms and (args.har or args.read_only_tools):
        raise CommandError("--har and --read-only-tools are compared with terms; add --terms FILE.")
    if args.terms and "held_to" not in args:
        terms = _read(args.terms, parse_terms)
        traffic = _read(args.har, lambda data: compare_capture(data, terms)) if args.har else None
        tools = _read(args.read_only_tools, listed_tools) if args.read_only_tools else None
        args.held_to = terms, Attestations(traffic=traffic, read_only=tools)
    return getattr(args, "held_to", None)


def _secrets(variables: dict[str, str], words: list[str]) -> dict[str, str]:
    """What the server was given and may print, with the mark that takes its place."""
    from roster_inventory.redaction.credentials import is_credential, looks_generated
    from roster_inventory.redaction.withholding import CREDENTIAL

    flags = [(flag, value) for flag, value in pairwise(words) if flag.startswith("-")]
    given = [*variables.items(), *flags, *(word.partition("=")[::2] for word in words)]
    return {
        value: CREDENTIAL
        for name, value in given
        if is_credential(name, value) or (name in variables and looks_generated(value))
    }


def _variable(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not name or not (equals or name in os.environ):
        raise CommandError("an --env names no variable of yours; write it as NAME=VALUE.")
    return name, value if equals else os.environ[name]


def _read(path: str, parse: Callable[[bytes], Parsed]) -> Parsed:
    from roster_audit.documents import InvalidDocumentError
    from roster_audit.gate.attestations import MAX_CAPTURE_BYTES

    try:
        with open(path, "rb") as file:
            return parse(file.read(MAX_CAPTURE_BYTES + 1))
    except InvalidDocumentError as error:
        raise CommandError(f"{path} cannot be used: {error}; correct it.") from None


def _progress(text: str) -> None:
    if sys.stderr.isatty():
        print(printable(text), file=sys.stderr)
