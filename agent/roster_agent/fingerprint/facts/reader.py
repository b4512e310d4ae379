"""From an artifact's files to its reading, as far as a budget goes."""

import os
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace

from roster_agent.fingerprint.facts.cache import ResultCache
from roster_agent.fingerprint.facts.sources import Source, Sources
from roster_agent.fingerprint.fingerprinter import Seen
from roster_agent.fingerprint.reading.disk import Disk, NoCodeError
from roster_agent.fingerprint.tools.definitions import Definitions
from roster_agent.host.files.reader import UnreadableError
from roster_agent.launch.redact import secrets
from roster_audit.code.linking import Package, link, loaded_files
from roster_audit.code.results import VERSION, Result, cache_key, unread
from roster_audit.code.tools.survey import Survey
from roster_inventory.codec import fit, serialize
from roster_inventory.outgoing import Outgoing
from roster_inventory.records.facts import PackageFacts
from roster_inventory.records.fields import MAX_ITEMS
from roster_inventory.records.reading import FROM_CODE, MAX_READING_BYTES, Reading
from roster_inventory.records.tools import ToolList

# From a file's name, bytes and digest, and whether it is the server's own.
Parser = Callable[[str, bytes, str, bool], Result]
# From its own files, and those that are loaded.
Surveyor = Callable[[Mapping[str, Result], Collection[str]], Survey]


class CodeReader:
    """What is read stays in the cache, so a server that is over its budget is finished later."""

    def __init__(
        self,
        disk: Disk,
        cache: ResultCache,
        parse: Parser,
        survey: Surveyor,
        since: float,
        outgoing: Outgoing,
    ) -> None:
        self._outgoing, self._survey = outgoing, survey
        self._disk, self._cache, self._parse, self._since = disk, cache, parse, since

    def read(self, seen: Seen, is_spent: Callable[[], bool]) -> bytes:
        """The serialized `Reading`. Raises `NoCodeError` if it cannot be finished now."""
        artifact, sources = (
            seen.found.artifact,
            Sources(self._disk, seen.found, self._cache, self._since),
        )

        def package(source: Source, own: bool) -> Package:
            files = {}
            for name, (digest, paths) in source.files.items():
                key = cache_key(name, digest, own)
                if (result := self._cache.get(key)) is None:
                    if is_spent():
                        raise NoCodeError(artifact.path, "over its budget")
                    if isinstance(data := sources.data(digest, paths), str):
                        result = unread(data, digest)
                    else:
                        self._cache.put(key, result := self._parse(name, data, digest, own))
                files[name] = result
            return Package(name=source.name, version=source.version, files=files)

        named = (
            seen.plan.packages[0].name if seen.plan.packages and artifact.kind == "package" else ""
        )
        own = package(sources.own(named), own=True)
        dependencies = [package(each, own=False) for each in sources.dependencies()]
        survey = self._survey(own.files, loaded_files(own, _entries(seen)))
        reading = Reading(
            sha256=artifact.sha256,
            dependencies_sha256=artifact.dependencies_sha256,
            former_sha256=artifact.former_sha256,
            former_dependencies_sha256=artifact.former_dependencies_sha256,
            analyser=VERSION,
            packages=survey.noted_in(link(own, dependencies, _entries(seen))),
            tools=_tools(seen, survey),
            user=seen.disk.home.user,
        )
        return _within_limit(self._outgoing.release(fit(reading)))


def _entries(seen: Seen) -> list[str]:
    """The own files that start, beside those that a manifest names."""
    files = seen.found.files
    if seen.found.artifact.kind in ("script", "project", "binary"):
        # Their digest holds only what they load.
        return list(files)
    started = (seen.plan.script or "").replace(os.sep, "/")
    module = (seen.plan.module or "").replace(".", "/")
    modules = (f"{module}.py", f"{module}/__main__.py")
    return [name for name in files if name in modules or f"/{started}".endswith(f"/{name}")]


def _tools(seen: Seen, survey: Survey) -> ToolList | None:
    """Their text leaves as it does from a client's cache: scrubbed, and within limits."""
    tools = [tool.definition for tool in survey.tools[:MAX_ITEMS]]
    if not tools:
        return None
    try:
        definitions = Definitions(seen.disk.home.path)
        return definitions.tool_list(FROM_CODE, tools, "", *secrets(seen.entry, seen.plan))
    except UnreadableError:
        return None


def _within_limit(reading: Reading) -> bytes:
    """The packages with the most facts give way, each to a fact that says so."""
    packages = list(reading.packages)
    sizes = [len(serialize(each)) for each in packages]
    excess = len(serialize(reading)) - MAX_READING_BYTES
    for at in sorted(range(len(packages)), key=sizes.__getitem__, reverse=True):
        if excess <= 0:
            break
        packages[at] = _left_out(packages[at], reading)
        excess -= sizes[at] - len(serialize(packages[at]))
    return serialize(replace(reading, packages=tuple(packages)))


def _left_out(package: PackageFacts, reading: Reading) -> PackageFacts:
    digest = reading.sha256[:8] + (reading.dependencies_sha256 or "")
    files = {package.name: unread("too-large", digest)}
    stand_in = link(
        Package(name=package.name, version=package.version, files=files), (), list(files)
    )
    return replace(stand_in[0], own=package.own)
