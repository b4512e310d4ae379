"""One name for the same bytes, whichever scheme of digests an agent reports them in.

Bytes keep the digest that their server first knew them by, so approvals, blocks, outliers and
history need know nothing of schemes. Scheme 2 sees more, so one former digest can have several
successors. Only the first carries its decisions, and those that a laptop's own upgrade explains.
"""

import json
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from roster_collector.rules.model import Approval, Tracked
from roster_collector.rules.tools import members
from roster_inventory.digests import SCHEME, total
from roster_inventory.digests.schemas import in_order
from roster_inventory.records.code import Artifact
from roster_inventory.records.install import Install
from roster_inventory.records.policy import ServerRule
from roster_inventory.records.tools import Tool, ToolList
from roster_inventory.redaction.withholding import CREDENTIAL

# The former digest of dependencies that scheme 1 saw none of.
NOTHING = total({})


class Link(NamedTuple):
    former: str
    latter: str
    # Whether what was decided of the former holds for the latter.
    carries: bool


def apart(digest: str) -> str:
    """For bytes whose digest is taken: it is the former digest of others that were known first."""
    return total({"scheme 2": digest})


def formers_in(install: Install) -> Iterator[str]:
    if code := install.artifact:
        yield code.former_sha256 or code.sha256
        yield from filter(None, [code.former_dependencies_sha256 or code.dependencies_sha256])
    for tools in install.tool_lists:
        yield from (tool.former_sha256 or tool.sha256 for tool in tools.tools)
        yield from filter(None, [_plain(tools)])


class Namer:
    """Serves one install in one report. `learnt` then holds the links to store."""

    def __init__(
        self, links: Iterable[Link], known: Collection[str], approval: Approval | None
    ) -> None:
        self._links: dict[str, dict[str, bool]] = {}
        for link in links:
            self._links.setdefault(link.former, {})[link.latter] = link.carries
        self._approved = approval.digests if approval else set()
        self._known = {*known, *self._approved}
        for source in approval.tools.values() if approval else ():
            self._known.update(digest for digests in source.values() for digest in digests)
        self.learnt: list[Link] = []

    def named(self, before: Tracked | None, install: Install) -> Install:
        past = before.install if before else None
        lists = {each.source: each for each in past.tool_lists} if past else {}
        code, old = install.artifact, past.artifact if past else None
        return replace(
            install,
            artifact=code and self._artifact(old, code),
            tool_lists=tuple(self._tools(lists.get(t.source), t) for t in install.tool_lists),
        )

    def _artifact(self, old: Artifact | None, new: Artifact) -> Artifact:
        own, parts = (old.sha256, old.dependencies_sha256) if old else (None, None)
        self._known.update(filter(None, (own, parts)))
        digest = new.dependencies_sha256
        if new.scheme < SCHEME:
            return replace(
                new,
                sha256=self._older(new.sha256),
                dependencies_sha256=digest and self._older(digest),
            )
        upgraded = old is not None and old.scheme < SCHEME
        # A published version is the same bytes everywhere, so there an upgrade explains nothing.
        alike = new.kind in ("package", "bundle")
        sound = new.integrity != "modified" or (old and old.modified_files == new.modified_files)
        former = new.former_sha256 or new.sha256
        first = bool(sound) and (upgraded or own != former)
        self._link(former, new.sha256, first=first, surely=upgraded and own == former and not alike)
        if digest:
            earlier = new.former_dependencies_sha256 or digest
            first = earlier != NOTHING and (upgraded or parts != earlier)
            carries = self._link(earlier, digest, first=first, surely=upgraded and parts == earlier)
            if unkeyed := new.unkeyed_dependencies_sha256:
                self._link(earlier, unkeyed, first=False, surely=carries)
            digest = self._newer(earlier, digest, parts)
        return replace(new, sha256=self._newer(former, new.sha256, own), dependencies_sha256=digest)

    def _tools(self, old: ToolList | None, new: ToolList) -> ToolList:
        past = {tool.sha256: tool for tool in members(old).values()} if old else {}
        self._known.update(past)
        by_name = {tool.name: tool for tool in past.values()}

        def name(former: str, digest: str, upgraded: bool) -> str:
            if former == digest:
                return self._older(digest)
            self._link(former, digest, first=upgraded or former not in past, surely=upgraded)
            return self._newer(former, digest, former if former in past else None)

        def tool(each: Tool) -> Tool:
            former = each.former_sha256 or each.sha256
            digest = name(former, each.sha256, former in past and not past[former].former_sha256)
            last = by_name.get(each.name)
            if last and digest not in past:
                # Scheme 1 took the order of a set for a change.
                linked = self._links.get(last.sha256, {}).get(each.sha256)
                if _is_reordered(last, each) or (linked and last.definition == each.definition):
                    self._link(last.sha256, each.sha256, first=False, surely=True)
                    digest = last.sha256
            return replace(each, sha256=digest)

        told = new.instructions_sha256
        if plain := _plain(new):
            told = name(
                plain, told or plain, bool(old and not old.instructions_sha256) and plain in past
            )
            told = told if new.instructions_sha256 or told != plain else None
        return replace(new, tools=tuple(map(tool, new.tools)), instructions_sha256=told)

    def _link(self, former: str, latter: str, *, first: bool, surely: bool) -> bool:
        """A link carries if it `surely` does, or if it may be the `first` to and is."""
        links = self._links.setdefault(former, {})
        carries = links.get(latter) or surely or (first and not any(links.values()))
        if links.get(latter) != carries:
            links[latter] = carries
            self.learnt.append(Link(former, latter, carries))
        return carries

    def _older(self, digest: str) -> str:
        if digest in self._known:
            return digest
        links = sorted(self._links.get(digest, {}).items())
        return next((name for name, carries in links if carries and name in self._known), digest)

    def _newer(self, former: str, latter: str, last: str | None) -> str:
        links = self._links[former]
        if former == latter:
            rivals = [name for name, carries in links.items() if carries]
            taken = not links[latter] and rivals and self._known.isdisjoint(rivals)
            return apart(latter) if taken and former in self._known else latter
        if not links[latter] or former not in self._known:
            return latter
        keeps = last == former and former not in links and latter not in self._approved
        return former if keeps or latter not in self._known else latter


def _plain(tools: ToolList) -> str | None:
    """Scheme 1's digest of the server's instructions."""
    former = tools.former_instructions_sha256
    alone = ToolList(source="", instructions=tools.instructions, instructions_sha256=former)
    return next((each.sha256 for each in members(alone).values()), None)


def _is_reordered(old: Tool, new: Tool) -> bool:
    """Only whole texts with nothing scrubbed out of them show that."""
    if old.definition == new.definition or old.shortened or new.shortened:
        return False
    if CREDENTIAL in old.definition or CREDENTIAL in new.definition:
        return False
    try:
        return bool(in_order(json.loads(old.definition)) == in_order(json.loads(new.definition)))
    except (ValueError, TypeError, RecursionError):
        return False


def digests_in(rule: ServerRule) -> set[str]:
    tools = (digest for digests in rule.tools.values() for digest in digests)
    blocked = (digest for _, digest in rule.blocks if digest)
    return {*rule.digests, *rule.named, *(rule.dependencies or ()), *tools, *blocked}


def in_both_schemes(rule: ServerRule, links: Collection[Link]) -> ServerRule:
    """Wrappers compare in their own scheme, so each digest is listed under both its names."""
    others: dict[str, list[str]] = {}
    # Such a digest names bytes of its own in scheme 2.
    whole = {link.former for link in links if link.former == link.latter}
    for former, latter, carries in sorted(links):
        if carries and former != latter:
            others.setdefault(former, []).append(latter)
            others.setdefault(latter, []).extend([] if former in whole else [former])

    def both(digests: Iterable[str]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(n for each in digests for n in (each, *others.get(each, ()))))

    widened = replace(
        rule,
        digests=both(rule.digests),
        named=both(rule.named),
        dependencies=rule.dependencies and both(rule.dependencies),
        tools={name: both(digests) for name, digests in rule.tools.items()},
        blocks=tuple(
            (version, name)
            for version, digest in rule.blocks
            for name in (both([digest]) if digest else [None])
        ),
    )
    carried = {link.former for link in links if link.carries} & digests_in(widened)
    return replace(widened, carried=tuple(sorted(carried)))
