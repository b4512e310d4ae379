"""Audit a file that the user named: a config of any client, or a saved listing."""

import os
from dataclasses import replace

from roster_agent.discover.entry import Entry
from roster_agent.discover.homes import own_home
from roster_agent.discover.syntax import parse, syntax_of
from roster_agent.fingerprint.fingerprinter import Fingerprinter
from roster_agent.host.files.reader import Reader, UnreadableError
from roster_agent.launch.describe import describe
from roster_agent.launch.understand import understand
from roster_agent.scan import read_config
from roster_audit.access import is_broad
from roster_audit.checks import audit_installs, audit_offering
from roster_audit.documents import InvalidDocumentError
from roster_audit.offering import Offering
from roster_audit.report import Report, merge
from roster_audit.rules import MAX_BYTES as MAX_RULES_BYTES
from roster_audit.rules import NO_RULES, Rules, parse_rules
from roster_audit.saved import as_offering, messages
from roster_cli.errors import CommandError
from roster_cli.output import counted
from roster_inventory.records.install import Install

# The largest real lists are a twentieth of this.
MAX_LISTING_BYTES = 8 << 20
# Both revisions of a config get this key, so a withheld value that changed shows as changed.
_KEY = os.urandom(32)


def read_rules(path: str | None) -> Rules:
    try:
        return parse_rules(_head(path, MAX_RULES_BYTES)) if path else NO_RULES
    except InvalidDocumentError as error:
        raise CommandError(f"{path} cannot be used: {error}; correct it.") from None


def is_package(path: str) -> bool:
    """A folder, or a file that is gzipped or zipped, or is named as if it were."""
    if "://" in path:
        return False
    if os.path.isdir(path) or path.lower().endswith((".tgz", ".tar.gz", ".whl", ".zip")):
        return True
    return os.path.isfile(path) and _head(path, 3).startswith((b"\x1f\x8b", b"PK\x03\x04"))


def audit_file(path: str, rules: Rules) -> Report:
    """A file that is both a config and a listing is judged as both."""
    data, reader, parts = _head(path, MAX_LISTING_BYTES), Reader(own_home()), []
    too_large = len(data) > MAX_LISTING_BYTES
    if offering := None if too_large else _listing(path, data):
        read = f"{path}: {counted(len(offering.tools), 'tool')}."
        cut = () if offering.complete else ("The pages after the last one that was saved.",)
        parts += [Report(read=(read,), untested=cut), audit_offering(offering, rules)]
    # A pipe has been drained by now, and no client keeps its config in one.
    entries, problems = read_config(path, reader) if os.path.isfile(path) else ([], [])
    if entries:
        parts.append(_audit_config(path, entries, reader, rules))
        for gap in problems:
            unread = f"Part of {gap.path}: {gap.reason}."
            parts.append(Report(untested=(unread,), coverage={"risky-access": "inconclusive"}))
    if parts:
        return merge([*parts, Report(untested=("Behaviour: nothing was run or contacted.",))])
    if too_large:
        raise CommandError(f"{path} is over the limit of 8 MB for a tool list; audit it in parts.")
    reason = problems[0].reason if problems else "it holds no servers and no tools"
    raise CommandError(f"{path} cannot be audited: {reason}; give a config or a tools/list result.")


def _head(path: str, limit: int) -> bytes:
    with open(path, "rb") as file:
        return file.read(limit + 1)


def _listing(path: str, data: bytes) -> Offering | None:
    try:
        return as_offering(messages(data) or [parse(syntax_of(path), data)])
    except UnreadableError:
        return None


def _audit_config(path: str, entries: list[Entry], reader: Reader, rules: Rules) -> Report:
    fingerprinter = Fingerprinter(reader, cache_dir=None)
    installs = [_install(entry, reader, fingerprinter) for entry in entries]
    scope = Report(read=(f"{path}: {counted(len(installs), 'server')}.",))
    return merge([scope, audit_installs(installs, rules)])


def _install(entry: Entry, reader: Reader, fingerprinter: Fingerprinter) -> Install:
    plan = understand(entry, reader)
    install = describe(entry, plan, reader, _KEY)
    # A path is withheld unless it exists, but the name of someone else's home is no secret.
    pairs = zip(entry.args, install.launch.args, strict=False)
    args = tuple(arg if is_broad(arg) and "<withheld" in shown else shown for arg, shown in pairs)
    artifact = fingerprinter.code(entry, plan).artifact if plan.packages else None
    return replace(install, launch=replace(install.launch, args=args), artifact=artifact)
