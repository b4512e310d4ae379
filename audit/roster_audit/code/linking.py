"""Join the results of files into the facts of a build."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from roster_audit.code.results import Result
from roster_inventory.records.facts import MAX_FACTS, Fact, PackageFacts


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
    return tuple(_facts(package, package is own) for package in (own, *dependencies))


def _facts(package: Package, own: bool) -> PackageFacts:
    name = package.name
    facts = [
        Fact(kind=kind, role=role, value=value, package=name, file=path, line=line, digest=digest)
        for path, result in package.files.items()
        for kind, role, value, line, digest in result.get("facts", ())
    ]
    return PackageFacts(name=name, version=package.version, own=own, facts=tuple(facts[:MAX_FACTS]))
