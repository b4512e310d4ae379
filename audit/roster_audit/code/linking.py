"""Join the results of files into the facts of a build."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from roster_audit.code.loading import START_UP, Files, Loader, manifest_of
from roster_audit.code.results import Result, digest_of
from roster_audit.code.tool_text import poisoned
from roster_audit.code.weights import weight_of
from roster_inventory.records.facts import MAX_FACTS, Fact, PackageFacts
from roster_inventory.records.fields import SEVERITIES

# A fact's file, kind, role, value, line and digest.
Row = tuple[Any, ...]

_KINDS = {"host": "destination", "address": "destination"}


@dataclass(frozen=True, kw_only=True)
class Package:
    # Empty to take them from the package's manifest.
    name: str = ""
    version: str = ""
    # By path with `/`: from an npm package's or a project's folder, or from site-packages.
    files: Mapping[str, Result]


def link(
    own: Package, dependencies: Sequence[Package] = (), entries: Sequence[str] = ()
) -> tuple[PackageFacts, ...]:
    """The own package comes first. `entries` are own files that start, beside the manifest's."""
    packages = [_named(package) for package in (own, *dependencies)]
    loaded: dict[int, set[str]] = defaultdict(set)
    for index, path in Loader([(one.name, one.files) for one in packages]).loaded(entries):
        loaded[index].add(path)
    return tuple(_facts(one, loaded[index], index == 0) for index, one in enumerate(packages))


def loaded_files(own: Package, entries: Sequence[str] = ()) -> set[str]:
    return {path for _, path in Loader([(_named(own).name, own.files)]).loaded(entries)}


def _named(package: Package) -> Package:
    manifest = manifest_of(package.files)
    return Package(
        name=package.name or manifest.get("name", ""),
        version=package.version or manifest.get("version", ""),
        files=package.files,
    )


def _facts(package: Package, loaded: set[str], own: bool) -> PackageFacts:
    files = package.files
    rows = [*_of_files(files, loaded), *_across_files(files, loaded)]
    rows += poisoned(files, loaded) if own else ()
    calls: Counter[tuple[str, ...]] = Counter()
    for *effect, count in (row for path in loaded for row in files[path].get("calls", ())):
        calls[tuple(effect)] += count
    facts: dict[tuple[str, ...], Fact] = {}
    for path, kind, role, value, line, digest in sorted(rows, key=lambda r: r[0] not in loaded):
        # Nobody can tell what starts a binary.
        is_loaded = path in loaded or role == "binary"
        if own or _is_worth_keeping(role, value, is_loaded):
            place = {"package": package.name, "file": path, "digest": digest}
            fact = Fact(kind=kind, role=role, value=value, line=line, loaded=is_loaded, **place)
            fact = replace(fact, calls=calls[kind, role, value])
            facts.setdefault((kind, role, value, digest), fact)
    kept = sorted(facts.values(), key=lambda fact: -SEVERITIES.index(weight_of(fact)))
    if len(kept) > MAX_FACTS:
        rest = repr(sorted((fact.role, fact.value, fact.digest) for fact in kept[MAX_FACTS - 1 :]))
        digest = digest_of(rest.encode(errors="replace"))
        gap = Fact(
            kind="unreadable", role="gap", value="too-many", package=package.name, digest=digest
        )
        kept[MAX_FACTS - 1 :] = [gap]
    return PackageFacts(name=package.name, version=package.version, own=own, facts=tuple(kept))


def _is_worth_keeping(role: str, value: str, loaded: bool) -> bool:
    """Dependencies hold thousands of links and data files that no verdict would turn on."""
    if role == "gap":
        return loaded or value not in ("syntax", "language")
    return (
        role != "mentioned" and (role, value) != ("binary", "data") and (loaded or role != "named")
    )


def _of_files(files: Files, loaded: set[str]) -> Iterator[Row]:
    is_wheel = any(path.endswith(".dist-info/WHEEL") for path in files)
    for path, result in sorted(files.items()):
        if not is_wheel and _is_compiled_copy(path, files):
            continue
        yield from ((path, *row) for row in result.get("facts", ()))
        if hook := START_UP.fullmatch(path):
            yield path, "hook", "start-up", hook[1], 1, ""
        if path in loaded and "unparsed" in result and not path.endswith((".ts", ".css")):
            yield path, "unreadable", "gap", "language", 0, result["unparsed"]


def _is_compiled_copy(path: str, files: Files) -> bool:
    """What Python leaves behind in a folder. One that a wheel ships could hold anything."""
    folder, cache, name = path.rpartition("__pycache__/")
    return bool(cache) and f"{folder}{name.partition('.')[0]}.py" in files


def _across_files(files: Files, loaded: set[str]) -> Iterator[Row]:
    """A constant that one file defines and another uses, or an argument that goes the other way."""
    roles: dict[tuple[str, str], set[str]] = defaultdict(set)
    for path in loaded:
        for name, kind, role, _ in files[path].get("uses", ()):
            roles[name, kind].add(role)
    for path in sorted(loaded):
        for name, kind, value, line in files[path].get("offers", ()):
            for role in sorted(roles.get((name, kind), ())):
                yield path, _KINDS.get(kind, kind), role, value, line, ""
