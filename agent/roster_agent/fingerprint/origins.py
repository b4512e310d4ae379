"""Which packages stand behind a dependency's digest, and where their files lie."""

from collections.abc import Mapping, Sequence

from roster_agent.fingerprint.reading.disk import Disk
from roster_inventory.records.code import Dependency

# One copy of a package, and each of its files or folders by the path that its code knows it by.
Origin = tuple[Dependency, Mapping[str, str]]


def note_origins(disk: Disk, name: str, digest: str, origins: Sequence[Origin]) -> None:
    """`name` and `digest` are as in `Found.dependencies`."""
    disk.once(("origins", name, digest), lambda: origins)
    # A scan that is no sweep does not look at the packages again.
    listed = {each.sha256: dict(vars(each)) for each, _ in origins if each.ecosystem}
    disk.cache.put(f"origins:{name}:{digest}", [listed[key] for key in sorted(listed)])


def origins_of(disk: Disk, name: str, digest: str) -> Sequence[Origin]:
    """Known only in a sweep. Empty for what is no package, such as a launcher's script."""
    return disk.once(("origins", name, digest), tuple)


def listed(disk: Disk, dependencies: Mapping[str, Sequence[object]]) -> tuple[Dependency, ...]:
    return tuple(
        Dependency(**row)
        for name, (_, digest, *_) in sorted(dependencies.items())
        for row in disk.cache.get(f"origins:{name}:{digest}") or ()
    )
