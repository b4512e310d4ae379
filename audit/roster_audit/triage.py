"""The two questions that decide whether a change of tools interrupts someone, and their cost."""

from roster_audit.offering import parsed, strings
from roster_audit.text.deobfuscate import readings
from roster_audit.text.poisoning import verdict_on
from roster_audit.text.scoring import SUSPECT
from roster_audit.tools.effects import profile


def writes(definition: str) -> bool:
    """Whether a tool, given as JSON text, may change anything. Unknown counts as yes."""
    return profile(parsed(definition)).row.writes


def poisoned(text: str) -> bool:
    """Whether a tool's JSON, or a server's instructions, would get a `tool-poisoning` finding."""
    return verdict_on(parsed(text)).score >= SUSPECT


def effort(text: str) -> int:
    """The characters that judging would read. Each decoding is read as well, which multiplies."""
    return sum(len(one) for _, string in strings(parsed(text)) for _, one in readings(string))
