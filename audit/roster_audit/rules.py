"""A team's own rules. They match words and globs, never regexes, so no rule can stall an audit."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any, get_args

from roster_audit.access import Access
from roster_audit.documents import InvalidDocumentError, read_toml
from roster_audit.evidence import quote
from roster_audit.offering import strings
from roster_audit.report import Effect, Finding, ToolRow
from roster_audit.text.deobfuscate import plain, readings
from roster_inventory.records.fields import SEVERITIES, Severity

MAX_BYTES = 256 * 1024
_CONDITIONS = ("text", "tool", "effect", "capability")
_WORDING = ("id", "severity", "summary", "fix")


@dataclass(frozen=True, kw_only=True)
class Rule:
    """Every condition that is given must hold, and any one of a condition's values will do."""

    id: str
    summary: str
    severity: Severity = "medium"
    fix: str = "Ask the security team."
    text: tuple[str, ...] = ()
    tool: tuple[str, ...] = ()
    effect: tuple[str, ...] = ()
    capability: tuple[str, ...] = ()

    def finding(self, evidence: str, place: str, tool: str | None, server: str | None) -> Finding:
        return Finding(
            check=f"team:{self.id}",
            severity=self.severity,
            tool=tool,
            server=server,
            summary=self.summary,
            confidence="high",
            evidence=quote(evidence),
            place=place,
            impact="It breaks a rule of your team.",
            fix=self.fix,
        )


@dataclass(frozen=True, kw_only=True)
class Rules:
    approved_packages: frozenset[str] = frozenset()
    rules: tuple[Rule, ...] = ()

    def on_access(self, line: Access, server: str) -> Iterator[Finding]:
        for rule in self.rules:
            if _any_glob(shown := f"{line.kind}:{line.detail}", rule.capability):
                yield rule.finding(shown, f"entry {quote(server, 128)}", None, server)

    def on_item(self, label: str, item: Any, row: ToolRow | None) -> Iterator[Finding]:
        """`row` is None for what is not a tool."""
        texts = None
        for rule in self.rules:
            named = not rule.tool or (row and _any_glob(row.name, rule.tool))
            acts = not rule.effect or (row and set(row.effects) & set(rule.effect))
            if rule.capability or not (named and acts):
                continue
            if texts is None and rule.text:
                texts = [_folded(seen) for _, text in strings(item) for _, seen in readings(text)]
            said = [words for words in rule.text if any(words in text for text in texts or ())]
            if said or not rule.text:
                yield rule.finding(", ".join(said) or label, label, row.name if row else None, None)


NO_RULES = Rules()


def parse_rules(data: bytes) -> Rules:
    document = read_toml(data, MAX_BYTES)
    if not document:
        raise InvalidDocumentError("it is empty")
    _only(document, ("version", "approved_packages", "rule"), "the file")
    if document.get("version", 1) != 1:
        raise InvalidDocumentError("this release reads only `version = 1`")
    rows = document.get("rule", [])
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise InvalidDocumentError("each rule starts with `[[rule]]`")
    return Rules(
        approved_packages=frozenset(_values(document, "approved_packages", "the file")),
        rules=tuple(_rule(row, f"rule {number}") for number, row in enumerate(rows, 1)),
    )


def _rule(row: dict[str, Any], where: str) -> Rule:
    _only(row, (*_WORDING, *_CONDITIONS), where)
    wording = {key: row[key] for key in _WORDING if key in row}
    if not {"id", "summary"} <= wording.keys() or not all(map(_is_text, wording.values())):
        raise InvalidDocumentError(f"{where} needs an `id` and a `summary`, each a line of text")
    wording["severity"] = wording.get("severity", "medium").lower()
    conditions: dict[str, Any] = {key: _values(row, key, where) for key in _CONDITIONS}
    rule = Rule(**wording, **conditions)
    if rule.severity not in SEVERITIES:
        raise InvalidDocumentError(f"{where}: `severity` is one of {', '.join(SEVERITIES)}")
    if not set(rule.effect) <= set(get_args(Effect)):
        raise InvalidDocumentError(f"{where}: `effect` is among {', '.join(get_args(Effect))}")
    if bool(rule.capability) == bool(rule.text or rule.tool or rule.effect):
        raise InvalidDocumentError(
            f"{where} needs `capability`, or else `text`, `tool` or `effect`"
        )
    return rule


def _only(table: dict[str, Any], keys: tuple[str, ...], where: str) -> None:
    if unknown := sorted(table.keys() - set(keys)):
        raise InvalidDocumentError(f"{where} has `{unknown[0]}`, but takes only {', '.join(keys)}")


def _values(table: dict[str, Any], key: str, where: str) -> tuple[str, ...]:
    value = table.get(key, [])
    values = value if isinstance(value, list) else [value]
    if not all(map(_is_text, values)):
        raise InvalidDocumentError(f"{where}: `{key}` is a line of text, or a list of them")
    return tuple(_folded(plain(text)) for text in values)


def _is_text(value: object) -> bool:
    return isinstance(value, str) and "\0" not in value and bool(value.strip())


def _folded(text: str) -> str:
    return " ".join(text.lower().split())


def _any_glob(text: str, globs: Iterable[str]) -> bool:
    return any(fnmatchcase(text.lower(), glob) for glob in globs)
