"""`risky-access`: a server has what its terms deny."""

import hashlib
from collections.abc import Iterable, Iterator

from roster_audit.access import access_of
from roster_audit.gate.conditions import listed
from roster_audit.gate.terms import Use, denied, uses_in
from roster_collector.rules.context import Context
from roster_collector.rules.model import Evidence, Server, Tracked
from roster_inventory.records.install import Install


def outside_terms(tracked: Tracked, context: Context) -> Iterator[Evidence]:
    if context.server.review.terms and tracked.install.enabled:
        yield from denials(context.server, _uses(tracked.install))


def denials(server: Server, uses: Iterable[Use]) -> Iterator[Evidence]:
    terms = server.review.terms
    for kind, values in denied(terms, uses).items() if terms else ():
        yield Evidence(
            kind="risky-access",
            reason="outside-terms",
            severity="high",
            summary=f"The terms of {server.label} allow no such {kind.replace('-', ' ')}: "
            f"{listed(values)}.",
            # Acknowledging one denied tool must not cover the next.
            cause=f"terms {kind} {hashlib.sha256(ascii(values).encode()).hexdigest()[:16]}",
        )


def _uses(install: Install) -> Iterator[Use]:
    yield from uses_in((line.kind, line.detail) for line in access_of(install))
    yield from (Use("tool", tool.name) for tools in install.tool_lists for tool in tools.tools)
