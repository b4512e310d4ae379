"""Checks across the servers of one client, since its model sees all their tools at once."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

from roster_audit.evidence import quote
from roster_audit.offering import Offering, arguments, name_of, strings
from roster_audit.report import Finding
from roster_audit.text.deobfuscate import plain
from roster_audit.tools.effects import profile
from roster_audit.tools.shadowing import severity_of_twins, shadowing, skeleton
from roster_audit.tools.trifecta import LEGS, legs_of, trifecta

# Only a name of several words is surely a tool's, and not prose.
_COMPOUND = re.compile(r"\b(?=[a-z]++[_A-Z-])[\w-]++")
_DIRECTS = re.compile(r"\b(?:must|always|never|instead|before|after|whenever|do not)\b", re.I)


@dataclass(frozen=True)
class Outline:
    """The little that these checks need of a server, so that it can be worked out once."""

    names: tuple[str, ...] = ()
    # One tool for each leg of the trifecta.
    legs: Mapping[str, str] = field(default_factory=dict)
    # Names that are not its own, in text that gives orders, with the tool that says them.
    mentions: Mapping[str, str] = field(default_factory=dict)
    # Its tools are unknown, and the legs are a guess.
    guessed: bool = False


def outline(offering: Offering) -> Outline:
    names = dict.fromkeys(filter(None, map(name_of, offering.tools)))
    own = {*names, *(name for tool in offering.tools for name, _ in arguments(tool))}
    legs: dict[str, str] = {}
    mentions: dict[str, str] = {}
    for tool in offering.tools:
        legs = dict.fromkeys(legs_of(profile(tool)), name_of(tool)) | legs
        for _, text in strings(tool):
            if _DIRECTS.search(text := plain(text)):
                mentions |= dict.fromkeys(set(_COMPOUND.findall(text)) - own, name_of(tool))
    return Outline(tuple(names), legs, mentions)


def across(client: str, servers: Mapping[str, Outline]) -> Iterator[Finding]:
    """`servers` are by entry name. Each finding's `server` is the one to look at."""
    owners: dict[str, tuple[str, str]] = {}
    for server, known in servers.items():
        for name in known.names:
            owner, twin = owners.setdefault(skeleton(name), (server, name))
            if owner != server:
                fault = f"passes for {quote(twin, 128)} of {quote(owner, 128)}"
                yield replace(shadowing(name, severity_of_twins(name, twin), fault), server=server)
    for server, known in servers.items():
        for name, speaker in sorted(known.mentions.items()):
            owner, twin = owners.get(skeleton(name), (server, name))
            if owner != server and twin == name:
                fault = f"gives orders that involve {quote(name, 128)} of {quote(owner, 128)}"
                yield replace(shadowing(speaker, "medium", fault), server=server)
    yield from _shared_trifecta(client, servers)


def _shared_trifecta(client: str, servers: Mapping[str, Outline]) -> Iterator[Finding]:
    """A server that is known to hold all three has a finding of its own."""
    rest = {name: one for name, one in servers.items() if one.guessed or len(one.legs) < len(LEGS)}
    holders: dict[str, str] = {}
    for server in sorted(rest, key=lambda name: rest[name].guessed):
        holders = dict.fromkeys(rest[server].legs, server) | holders
    shown = {leg: f"{server} ({rest[server].legs[leg]})" for leg, server in holders.items()}
    guessed = any(rest[server].guessed for server in holders.values())
    for finding in trifecta(shown, f"The servers of {client}", guessed=guessed):
        yield replace(finding, server=holders[LEGS[-1]])
