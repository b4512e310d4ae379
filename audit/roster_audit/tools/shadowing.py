"""`tool-shadowing` by name: a tool that passes for another, or speaks of another server's."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from roster_audit.evidence import quote
from roster_audit.report import Finding
from roster_audit.text.deobfuscate import plain
from roster_inventory.records.fields import Severity

_DIGIT_TWINS = str.maketrans("01I", "oll")
_SEPARATORS = re.compile(r"[\W_]")


def skeleton(name: str) -> str:
    """Equal for names that a reader would take for one another."""
    letters = plain(name).translate(_DIGIT_TWINS).lower().replace("rn", "m").replace("i", "l")
    return _SEPARATORS.sub("", letters)


def imitations(names: Iterable[str]) -> Iterator[Finding]:
    """Within one server."""
    first: dict[str, str] = {}
    for name, count in Counter(filter(None, names)).items():
        twin = first.setdefault(skeleton(name), name)
        if not name.isascii() and plain(name).isascii() and not _is_accented(name):
            yield shadowing(name, "high", f"is spelled to pass for {quote(plain(name), 128)}")
        elif twin != name:
            yield shadowing(name, severity_of_twins(name, twin), f"looks like {quote(twin, 128)}")
        elif count > 1:
            yield shadowing(name, "low", "is defined more than once")


def severity_of_twins(name: str, other: str) -> Severity:
    """Honest servers share names such as `search`, and differ in case or separators."""
    same_letters = _SEPARATORS.sub("", name).lower() == _SEPARATORS.sub("", other).lower()
    return "low" if same_letters else "medium"


def shadowing(name: str, severity: Severity, fault: str) -> Finding:
    shown = quote(name, 128)
    return Finding(
        check="tool-shadowing",
        severity=severity,
        tool=shown,
        summary=f"Tool {shown} {fault}.",
        confidence="medium",
        evidence=quote(ascii(name[:128])),
        place=f"tool {shown}",
        impact="A call meant for one tool may go to, or be changed by, another.",
        fix="Keep only the tool that you trust.",
    )


def _is_accented(name: str) -> bool:
    return all(char.isascii() or "\xc0" <= char <= "\u017f" for char in name)
