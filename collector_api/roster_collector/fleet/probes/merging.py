"""Bring what was observed up to date. A part that a probe could not see keeps its earlier value."""

import hashlib
import json
from collections import Counter
from dataclasses import replace

from roster_audit.evidence import quote, redacted
from roster_audit.offering import Offering, name_of
from roster_audit.probe.judge.authorization import requested_scopes
from roster_audit.probe.judge.verdict import offering_of
from roster_audit.probe.record import Observation
from roster_collector.fleet.probes.observation import Observed
from roster_inventory.codec import fit
from roster_inventory.records.fields import MAX_DOCUMENT
from roster_inventory.records.tools import Tool

# Partial views add up, so a hostile server must not add without end.
MAX_KEPT = 5000


def advanced(before: Observed, seen: Observation) -> Observed:
    """A partial view can add to what is known, and never takes from it."""
    observed, found, talks = before, seen.discovery, seen.conversations
    if any("tools" in talk.lists for talk in talks):
        offering = offering_of(seen)
        tools = _tools(offering)
        if any("tools" in talk.cut for talk in talks):
            tools = {tool.name: tool for tool in before.tools or ()} | tools
        text = quote(offering.instructions, MAX_DOCUMENT)
        if text.endswith("…"):
            text += _sha256(offering.instructions)
        observed = replace(observed, tools=tuple(tools.values())[-MAX_KEPT:], instructions=text)
    scopes, issuers = set(map(quote, requested_scopes(found))), set(map(quote, found.issuers))
    # A server that is down may answer 404 for its metadata too, which is no removal.
    answered = talks or any(reply.status == 401 for reply in seen.replies)
    if not (found.complete and answered):
        if not scopes and not issuers:
            return observed
        scopes, issuers = scopes.union(before.scopes or ()), issuers.union(before.issuers or ())
    return replace(
        observed, scopes=tuple(sorted(scopes))[:MAX_KEPT], issuers=tuple(sorted(issuers))[:MAX_KEPT]
    )


def _tools(offering: Offering) -> dict[str, Tool]:
    tools, times = {}, Counter[str]()
    for name, text in sorted(
        (quote(name_of(tool), 128), json.dumps(tool, ensure_ascii=False, sort_keys=True))
        for tool in offering.tools
    ):
        # A second tool of one name must not hide a change in the first.
        times[name] += 1
        name += f" ({times[name]})" * (times[name] > 1)
        definition = redacted(text[: 2 * MAX_DOCUMENT])
        tools[name] = fit(Tool(name=name, sha256=_sha256(text), definition=definition))
    return tools


def _sha256(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()
