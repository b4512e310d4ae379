"""The hard gate. What was seen outranks what a person attests, and silence is never a pass."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from roster_audit.evidence import quote
from roster_audit.gate.attestations import Attestations, Group
from roster_audit.gate.scopes import may_write
from roster_audit.gate.terms import Attested, Terms, Use, denied
from roster_audit.report import ToolRow

Standing = Literal["holds", "attested", "fails", "unverified"]
Verdict = tuple[Standing, str]

_STATEMENTS = {
    "token_audience_checked": "Token audience is checked",
    "token_passthrough": "Tokens are passed through",
    "log_retention_days": "Days that logs are kept",
    "arguments_logged": "Tool arguments are logged",
}


@dataclass(frozen=True)
class Condition:
    name: str
    standing: Standing
    detail: str

    @property
    def met(self) -> bool:
        return self.standing in ("holds", "attested")


def hard_gate(terms: Terms, attestations: Attestations, uses: Sequence[Use]) -> list[Condition]:
    """It passes only if all four are met."""
    said = terms.attested
    return [
        Condition("Every outbound host is justified", *_hosts(terms, attestations.traffic, uses)),
        Condition("Every write scope has a business action", *_scopes(terms, uses)),
        Condition(
            "Logs name the caller and reach a SIEM",
            *_word(said, "logs_name_caller", "logs_reach_siem"),
        ),
        Condition(
            "A read-only token lists no write tool", *_read_only(said, attestations.read_only)
        ),
    ]


def statements(said: Attested) -> list[Condition]:
    """What is recorded beside the gate, and does not decide it."""
    return [
        Condition(label, "unverified", "nobody has attested it")
        if (value := getattr(said, name)) is None
        else Condition(label, "attested", f"{_spoken(value)}, says {quote(said.by, 100)}")
        for name, label in _STATEMENTS.items()
    ]


def listed(names: Iterable[str], limit: int = 10) -> str:
    items = list(dict.fromkeys(names))
    more = f" and {len(items) - limit} more" if len(items) > limit else ""
    return ", ".join(quote(name, 120) for name in items[:limit]) + more


def _hosts(terms: Terms, traffic: Sequence[Group] | None, uses: Sequence[Use]) -> Verdict:
    strays = [host for group in traffic or () if not group.allowed for host in group.hosts]
    if strays := strays + denied(terms, uses).get("host", []):
        return "fails", f"not listed: {listed(strays)}"
    if terms.hosts is None:
        return "unverified", "the terms list no `hosts`"
    if bare := [host for host, why in terms.hosts.items() if not why.strip()]:
        return "fails", f"no reason is given for {listed(bare)}"
    if traffic and terms.attested.hosts_are_complete is not False:
        return "holds", f"all {sum(group.requests for group in traffic):,} captured requests"
    return _word(terms.attested, "hosts_are_complete")


def _scopes(terms: Terms, uses: Sequence[Use]) -> Verdict:
    actions = terms.scopes or {}
    scopes = [*actions, *(use.value for use in uses if use.kind == "scope")]
    if bare := [one for one in scopes if may_write(one) and not actions.get(one, "").strip()]:
        return "fails", f"no action is named for {listed(bare)}"
    if terms.scopes is None:
        return "unverified", "the terms list no `scopes`"
    return "holds", f"write scopes: {listed(filter(may_write, scopes)) or 'none'}"


def _read_only(said: Attested, rows: Sequence[ToolRow] | None) -> Verdict:
    if writers := [row.name for row in rows or () if row.writes]:
        return "fails", f"may write or execute: {listed(writers)}"
    if rows is not None and said.read_only_token_cannot_write is not False:
        return "holds", f"its list has {len(rows):,}, and each only reads"
    return _word(said, "read_only_token_cannot_write")


def _word(said: Attested, *names: str) -> Verdict:
    if refuted := [name for name in names if getattr(said, name) is False]:
        return "fails", f"{quote(said.by, 100)} says that `{refuted[0]}` is false"
    if missing := [name for name in names if getattr(said, name) is None]:
        return "unverified", f"nobody has attested `{'` or `'.join(missing)}`"
    return "attested", f"by {quote(said.by, 100)}"


def _spoken(value: int) -> str:
    return ("no", "yes")[value] if isinstance(value, bool) else str(value)
