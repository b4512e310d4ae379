"""The decision log in words, for pages, commands and searches."""

import json
from collections.abc import Callable, Mapping
from typing import Any

from roster_audit.gate.terms import Terms
from roster_cli.output import counted
from roster_collector.values import iso, some
from roster_inventory.codec import parse

ACTIONS = {
    "approve": "Approved",
    "baseline": "Accepted as a baseline",
    "own": "Owner set",
    "block": "Blocked",
    "unblock": "Unblocked",
    "acknowledge": "Acknowledged",
    "snooze": "Snoozed",
    "reopen": "Reopened",
    "expire": "Approval expired",
    "adopt": "Fingerprint adopted",
    "develop": "Developer set",
    "retire": "Retired",
    "revoke": "Revoked",
    "assign": "Person set",
    "left": "Person left",
    "returned": "Person returned",
    "import-people": "People imported",
    "remove-managed": "Imported laptop removed",
    "import-devices": "Devices imported",
    "sign-in-link": "Sign-in link made",
    "user-add": "Role given",
    "user-remove": "Account removed",
    "user-password": "Password set",
    "sink-add": "Sink added",
    "sink-remove": "Sink removed",
    "token-create": "Enrolment token created",
    "token-revoke": "Enrolment token revoked",
    "api-token-create": "API token created",
    "api-token-take": "API token taken over",
    "user-reset": "Single sign-on reset",
    "api-token-revoke": "API token revoked",
    "rules-set": "Audit rules set",
    "accept": "Routine release accepted",
    "routine-rule-on": "Routine-release rule set",
    "routine-rule-off": "Routine-release rule ended",
    "registry-add": "Registry added",
    "registry-remove": "Registry removed",
    "tools-attach": "Tool list attached",
    "tools-detach": "Tool list detached",
    "install-rules": "Install-list rules set",
    "probe-on": "Probe turned on",
    "probe-off": "Probe turned off",
    "terms": "Terms set",
    "capture": "Traffic capture handed in",
    "read-only-tools": "Read-only tool list handed in",
    "policy": "Policy set",
    "restore": "Backup restored",
    "retention": "Retention set",
    "advisory-fetch-on": "Advisory downloads turned on",
    "advisory-fetch-off": "Advisory downloads turned off",
    "advisory-import": "Advisories imported",
    "attest-revoked": "Grant attested as revoked",
    "mail-set": "Mail server set",
    "mail-off": "Mail turned off",
    "ask-owners": "Users asked for owners",
    "schedule-asking": "Asking scheduled",
    "end-asking": "Asking schedule ended",
    "answer-took": "Taken by a user",
    "answer-colleague": "Colleague named",
    "answer-unused": "Not used by a user",
    "hand-over": "Handed to the lead",
    "request": "Requested",
    "request-approved": "Request approved",
    "request-declined": "Request declined",
    "carry-over": "Decisions carried over",
}
_SHOWN = 8


def action_words(action: str) -> str:
    return ACTIONS.get(action) or action.replace("-", " ").capitalize()


def detail_lines(detail: Mapping[str, Any]) -> list[str]:
    """A decision's terms. What is empty or off is left out."""
    return [
        _PHRASES[name](value) if name in _PHRASES else _named(name, value)
        for name, value in detail.items()
        if value or (value == 0 and value is not False)
    ]


def _named(name: str, value: object) -> str:
    label = name.replace("_", " ")
    return label if value is True else f"{label}: {_plain(value)}"


def _plain(value: object) -> str:
    if isinstance(value, dict):
        return "; ".join(detail_lines(value)) or "none"
    if isinstance(value, list):
        return some(map(_plain, value), _SHOWN)
    return f"{value:g}" if isinstance(value, float) else str(value)


def _kept(days: object) -> str:
    if not isinstance(days, dict):
        return _named("days", days)
    spans = {what: f"for {counted(n, 'day')}" if n else "for ever" for what, n in days.items()}
    return "; ".join(f"{what} kept {span}" for what, span in spans.items())


def _terms(terms: object) -> str:
    read = parse(Terms, json.dumps(terms))
    parts = ["with the hard gate"] * read.gate
    parts += [f"{kind}: {some(names, _SHOWN) or 'none'}" for kind, names in read.lists]
    for name, value in vars(read.attested).items():
        # An attested "no" says as much as a "yes".
        if value not in (None, ""):
            words = ("no", "yes")[value] if isinstance(value, bool) else value
            parts.append(f"{name.replace('_', ' ')}: {words}")
    return "; ".join(parts)


def _code(fingerprints: list[dict[str, Any]]) -> str:
    return some((f"{one['version'] or ''} {one['sha256'][:12]}".strip() for one in fingerprints), 5)


def _until(seconds: int) -> str:
    return f"until {str(iso(seconds))[:10]}"


_PHRASES: dict[str, Callable[[Any], str]] = {
    "days": _kept,
    "fingerprints": _code,
    "terms": _terms,
    "expires_at": _until,
    "until": _until,
    "complete": lambda _: "the file was the whole list",
    "mirror": lambda _: "it also serves the default registry's packages",
    "wait_hours": lambda hours: f"after {_plain(hours)} hours",
    "named": lambda digests: f"named by digest: {some(each[:12] for each in digests)}",
    "sha256": lambda digest: f"digest: {digest[:12]}",
    "subject": lambda subject: f"covers {subject}",
    "every_seconds": lambda seconds: f"every {seconds / 3600:g} hours",
    "every_days": lambda days: f"every {counted(days, 'day')}",
    "rate": lambda rate: f"at most {rate} calls per tool per minute",
}
