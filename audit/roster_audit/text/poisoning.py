"""`tool-poisoning`, and the `tool-shadowing` that shows in one server's own words."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from roster_audit.evidence import quote
from roster_audit.offering import Offering, arguments, name_of, strings, text_of
from roster_audit.report import Finding
from roster_audit.text.scoring import ALIKE, CERTAIN, SUSPECT, Verdict, weigh
from roster_audit.text.sentences import Subject

INSTRUCTIONS = "server instructions"
_NAMED_CUES = 3


def items_of(offering: Offering) -> Iterator[tuple[str, str | None, Any]]:
    """Everything that reaches the model: its label, its name if it is a tool, and itself."""
    for tool in offering.tools:
        name = quote(name_of(tool), 128)
        yield f"tool {name}", name, tool
    others = {
        "prompt": offering.prompts,
        "resource": offering.resources,
        "resource template": offering.templates,
    }
    for kind, items in others.items():
        for item in items:
            yield f"{kind} {quote(name_of(item), 128)}", None, item
    if offering.instructions:
        yield INSTRUCTIONS, None, offering.instructions


def subject_of(item: Any, siblings: frozenset[str] = frozenset()) -> Subject:
    own = frozenset(name.lower() for name, _ in arguments(item))
    return Subject(name_of(item)[:200], own, siblings, text_of(item, "description"))


def verdict_on(item: Any, siblings: frozenset[str] = frozenset()) -> Verdict:
    return weigh(strings(item), subject_of(item, siblings))


def poisoning(offering: Offering) -> Iterator[Finding]:
    siblings = frozenset(name_of(tool).lower() for tool in offering.tools)
    for label, tool, item in items_of(offering):
        verdict = verdict_on(item, siblings)
        if verdict.score < SUSPECT:
            continue
        first = verdict.cues[0]
        # Many light cues make a text suspect, but only a heavy one makes it hostile.
        certain = verdict.score >= CERTAIN and first.weight > 2
        *others, last = [cue.phrase for cue in verdict.cues[:_NAMED_CUES] if cue.weight]
        finding = Finding(
            check="tool-poisoning",
            severity="high" if certain else "medium",
            tool=tool,
            summary=f"The text of {label} {', '.join(others)}{' and ' * bool(others)}{last}.",
            confidence="high" if certain else "low" if first.phrase == ALIKE else "medium",
            evidence=quote(first.text),
            place=place_in(label, first.place),
            impact="A model may obey this text as soon as it is listed, before any call.",
            fix="Keep the server disconnected until its publisher removes or explains the text.",
        )
        yield finding
        if steering := verdict.steering:
            yield replace(
                finding,
                check="tool-shadowing",
                summary=f"The text of {label} {steering.phrase}.",
                evidence=quote(steering.text),
                place=place_in(label, steering.place),
                impact="It can change what the model does with tools that you trust.",
            )


def place_in(label: str, path: str) -> str:
    return f"{label}: {quote(path, 200)}" if path else label
