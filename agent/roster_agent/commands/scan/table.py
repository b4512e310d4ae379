"""A scan, for a person to read."""

import os
import shutil
import sys
import textwrap
from collections.abc import Sequence
from itertools import groupby

from rich.cells import cell_len
from rich.console import Console
from rich.table import Table
from rich.text import Text

from roster_agent.scan import Scan
from roster_cli.output import counted, print_table, printable
from roster_inventory.coverage import why_no_fingerprint
from roster_inventory.records.fields import SEVERITIES
from roster_inventory.records.install import Finding, Gap, Install

_STYLES = {"unpinned": "yellow", "unknown": "yellow", "inline-secret": "red", "off": "dim"}
_EXAMPLES = 3
_MAX_GAPS = 20


def print_scan(scan: Scan, home: str) -> None:
    """`home` is the folder to write as `~`."""
    if scan.installs:
        installs = sorted(scan.installs, key=_order)
        (_print_groups if sys.stdout.isatty() else _print_rows)(installs, home)
        _print_advice(installs)
    _print_gaps("Config files not read in full", scan.problems, home)
    _print_unfingerprinted(scan.installs)
    unread = [gap for one in scan.installs for gap in one.gaps if not gap.absent]
    _print_gaps("Not looked at", list(dict.fromkeys([*scan.gaps, *unread])), home)
    print(f"\n{_summary(scan)}" if scan.installs or scan.problems or scan.gaps else _summary(scan))


def _print_rows(installs: Sequence[Install], home: str) -> None:
    """For a pipe: each line says everything, for grep."""
    rows = [
        (
            one.name,
            one.client,
            one.user,
            _where(one, home),
            _runs(one, home),
            ", ".join(_flags(one)),
        )
        for one in installs
    ]
    print_table(("Server", "Client", "User", "Where", "Runs", "Flags"), rows)


def _print_groups(installs: Sequence[Install], home: str) -> None:
    """For a terminal: a heading for each config file, which leaves the width to the servers."""
    console = Console(highlight=False)
    name_width = max(cell_len(printable(one.name)) for one in installs)
    runs_width = max(cell_len(printable(_runs(one, home))) for one in installs)
    flags_width = max(len(" ".join(_flags(one))) for one in installs)
    name_width, flags_width = min(name_width, console.width // 4), min(flags_width, 22)
    runs_width = max(1, min(runs_width, console.width - name_width - flags_width - 6))
    for number, (_, members) in enumerate(groupby(installs, key=lambda one: _order(one)[:-1])):
        group = list(members)
        table = Table.grid()
        for width in (2, name_width, 2, runs_width, 2, None):
            table.add_column(width=width, overflow="fold")
        for one in group:
            flags = [
                Text(flag, _STYLES.get(flag, "")) for flag in _flags(one) if flag != "unopened"
            ]
            name, runs = Text(printable(one.name)), Text(printable(_runs(one, home)))
            table.add_row("", name, "", runs, "", Text(" ").join(flags))
        console.print(Text("\n" if number else "") + _heading(group[0], home))
        console.print(table)


def _heading(install: Install, home: str) -> Text:
    notes = {
        "local": f"  for {_where(install, home)}",
        "project": "" if install.opened else "  (unopened)",
        "user": "",
    }
    place = _short(install.config_path, home) + notes.get(install.scope, f"  ({install.scope})")
    return Text.assemble((printable(install.client), "bold"), "  ", printable(place))


def _order(install: Install) -> tuple[str, ...]:
    place = install.project or "", install.config_path, install.scope
    return install.user, install.client, *place, install.name


def _where(install: Install, home: str) -> str:
    return _short(install.project, home) if install.project else install.scope


def _runs(install: Install, home: str) -> str:
    if package := install.package:
        version = f"@{package.requested[:19]}" if package.requested else ""
        return f"{package.name}{version}" + (f" -> {install.url_host}" if install.url_host else "")
    return install.url_host or _short(install.target or install.launch.command or "", home)


def _flags(install: Install) -> list[str]:
    flags: list[str] = [install.pin] if install.pin in ("unpinned", "unknown") else []
    flags += [finding.check for finding in install.findings]
    flags += ["auto-approved"] if install.launch.auto_approve else []
    flags += ["unopened"] if install.opened is False else []
    flags += [] if install.enabled else ["off"]
    return list(dict.fromkeys(flags))


def _print_advice(installs: Sequence[Install]) -> None:
    """The first few findings of each check, the worst check first."""
    findings = [(item, one) for one in installs for item in one.findings]
    findings.sort(key=lambda pair: (-SEVERITIES.index(pair[0].severity), pair[0].check))
    checks: dict[str, list[tuple[Finding, Install]]] = {}
    for finding, install in findings:
        checks.setdefault(finding.check, []).append((finding, install))
    for check, found in checks.items():
        print(f"\n{check} ({found[0][0].severity}): {counted(len(found), 'server')}")
        for finding, install in found[:_EXAMPLES]:
            _print_item(f"{install.name} ({install.client})", finding.summary)
        if len(found) > _EXAMPLES:
            print(f"  and {len(found) - _EXAMPLES:,} more, each with its fix in --json")


def _print_unfingerprinted(installs: Sequence[Install]) -> None:
    reasons: dict[str, dict[str, None]] = {}
    for one in installs:
        if reason := why_no_fingerprint(one):
            reasons.setdefault(reason, {})[f"{one.name} ({one.client})"] = None
    if reasons:
        print("\nNo fingerprint")
    for reason, names in reasons.items():
        more = f", and {len(names) - _MAX_GAPS:,} more" if len(names) > _MAX_GAPS else ""
        _print_item(reason, ", ".join(list(names)[:_MAX_GAPS]) + more)


def _print_gaps(title: str, gaps: Sequence[Gap], home: str) -> None:
    if gaps:
        print(f"\n{title}")
    for gap in gaps[:_MAX_GAPS]:
        _print_item(_short(gap.path, home), gap.reason)
    if len(gaps) > _MAX_GAPS:
        print(f"  and {len(gaps) - _MAX_GAPS:,} more, in --json")


def _print_item(subject: str, detail: str) -> None:
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else 10_000
    print(f"  {printable(subject)}")
    print(textwrap.indent(textwrap.fill(printable(detail), max(width - 4, 20)), "    "))


def _summary(scan: Scan) -> str:
    if not scan.installs:
        where = " in what could be read" if scan.problems or scan.gaps else ""
        return f"No MCP servers found{where}."
    clients = {install.client for install in scan.installs}
    text = f"{counted(len(scan.installs), 'server')} in {counted(len(clients), 'client')}."
    if scan.problems:
        text += f" {counted(len(scan.problems), 'config file')} not read in full."
    return f"{text} Add --json for paths and fingerprints."


def _short(path: str, home: str) -> str:
    return "~" + path[len(home) :] if f"{path}{os.sep}".startswith(f"{home}{os.sep}") else path
