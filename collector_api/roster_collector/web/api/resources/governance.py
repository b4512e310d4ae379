"""Grants, the revocation checklist, the install list and the score."""

from collections.abc import Iterator
from typing import Literal

from roster_collector.admin.governance import rules
from roster_collector.admin.governance.exports import export_list
from roster_collector.admin.governance.listing import Listed, install_list
from roster_collector.admin.governance.score import Scorecard, scorecard
from roster_collector.admin.queries import grants
from roster_collector.fleet.jobs.grants import attest
from roster_collector.values import Document
from roster_collector.web.api.operation import Call, Input, Operation, Text
from roster_collector.web.api.paging import Page, Paged, next_rows, page_of


class Checklist(Paged):
    attested: bool = False


class Attestation(Input):
    reason: Text


class ForClient(Input):
    client: Literal["claude-code", "copilot-cli", "vscode", "codex", "gemini-cli", "amp"]


def list_grants(call: Call, args: Paged) -> Document:
    """List the OAuth grants on laptops, with the worst that each could do."""
    rows = next_rows(args, grants.select_grants(call.tx))
    return page_of(args, map(vars, grants.held_grants(call.tx, rows)))


def list_revocations(call: Call, args: Checklist) -> Document:
    """List the grants and credentials that outlived their person or their server."""
    rows = next_rows(args, grants.select_revocations(call.tx, attested=args.attested))
    return page_of(args, (vars(grants.revocation(row)) for row in rows))


def attest_revocation(call: Call, args: Attestation) -> None:
    """Say that a checklist item is revoked."""
    text = call.path["revocation"]
    attest(
        call.tx, call.actor, int(text) if text.isdecimal() and len(text) < 19 else 0, args.reason
    )


def get_install_list(call: Call) -> list[Listed]:
    """List each server's light, and why."""
    return install_list(call.tx)


def get_install_rules(call: Call) -> Iterator[str]:
    """Return the install list's rules file."""
    return iter([rules.rules_text(call.tx)])


def adopt_install_rules(call: Call) -> None:
    """Adopt a rules file. Laptops then receive the list with the policy."""
    rules.adopt_rules(call.tx, call.actor, call.body)


def export_install_list(call: Call, args: ForClient) -> Iterator[str]:
    """Export the green and amber servers in a client's managed format."""
    return iter([export_list(call.tx, args.client).text])


def get_score(call: Call) -> Scorecard:
    """Score the fleet and each server."""
    return scorecard(call.tx)


OPERATIONS = [
    Operation("GET", "/grants", list_grants, Page[grants.HeldGrant]),
    Operation("GET", "/revocations", list_revocations, Page[grants.Revocation]),
    Operation("POST", "/revocations/{revocation}/attest", attest_revocation),
    Operation("GET", "/install-list", get_install_list, list[Listed]),
    Operation("GET", "/install-list/rules", get_install_rules, "text/plain"),
    Operation("PUT", "/install-list/rules", adopt_install_rules, upload="text/plain"),
    Operation("GET", "/install-list/export", export_install_list, "text/plain"),
    Operation("GET", "/score", get_score, Scorecard),
]
