"""What a registry publishes, and how a laptop's build and a new release compare with it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from roster_audit.code.verdict import NOTHING_NEW, Gain, judge
from roster_collector.rules.model import Change, Detail, Evidence, Fingerprint, Server
from roster_collector.values import some
from roster_inventory.records.facts import PackageFacts
from roster_inventory.records.fields import SEVERITIES, Severity

MAX_NOTES = 30

Facts = Sequence[PackageFacts]


@dataclass(frozen=True, kw_only=True)
class Dossier:
    """None is unknown: the registry does not give it."""

    publisher: str | None = None
    published_at: int | None = None
    # Of the package's first release.
    created_at: int | None = None
    # As the registry lists it. Its signature is not checked here.
    provenance: bool | None = None
    repository: str | None = None
    licence: str | None = None
    # Why, or empty if it is not.
    deprecated: str | None = None


@dataclass(frozen=True, kw_only=True)
class Published:
    """One tarball or wheel, as it was when first fetched."""

    integrity: str
    tags: tuple[str, ...] = ()
    # Every digest that an honest install of it can have, under each scheme.
    digests: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Release:
    version: str
    registry: str
    dossier: Dossier = Dossier()
    # Of the release before it.
    earlier: Dossier | None = None
    archives: tuple[Published, ...] = ()
    dependencies: tuple[str, ...] = ()
    # Whether a script runs at install, which may add files to the package.
    builds: bool = False
    # Why it could not be fetched or read in the last round, as in "The registry ...".
    problem: str | None = None
    # Whether the registry now lists other bytes than those that were fetched.
    republished: bool = False


class Standing(NamedTuple):
    state: Literal["confirmed", "differs", "unsure", "unchecked"]
    note: str


@dataclass(frozen=True)
class Note:
    """One line of a verdict."""

    severity: Severity
    text: str
    # Where, if it is in the server's own files.
    file: str = ""
    line: int = 0
    value: str = ""


def fits(wheel_tags: frozenset[str] | tuple[str, ...], platform_tag: str) -> bool:
    """A laptop reports a WHEEL file's tags, which may be compressed, as in `a-b-c.d`."""
    parts = (tag.split("-") for tag in platform_tag.split() if tag.count("-") == 2)
    spelt = (
        f"{python}-{abi}-{platform}"
        for pythons, abis, platforms in parts
        for python in pythons.split(".")
        for abi in abis.split(".")
        for platform in platforms.split(".")
    )
    return not set(wheel_tags).isdisjoint(spelt)


def standing(build: Fingerprint, release: Release, whole: bool) -> Standing:
    """`whole` says that every archive that the build could be from has been read."""
    if any(build.sha256 in archive.digests for archive in release.archives):
        return Standing("confirmed", "The same bytes as the publisher's.")
    if not whole:
        why = release.problem or "has no wheel that it is known to be from, so it was built locally"
        return Standing("unchecked", f"The registry {why}.")
    if release.builds:
        return Standing("unsure", "Not the publisher's bytes; its install script may add files.")
    return Standing("differs", "Not the publisher's bytes.")


def not_as_published(server: Server, build: Fingerprint, release: Release) -> Evidence:
    theirs = next((archive.digests[0] for archive in release.archives), None)
    summary = f"{server.label} {build} has other bytes than its publisher's at {release.registry}."
    return Evidence(
        kind="rug-pull",
        reason="same-version",
        severity="high",
        summary=summary + (" Its install script may have added files." if release.builds else ""),
        cause=f"published {build.sha256}",
        sticky=True,
        digest=build.sha256,
        version=build.version,
        detail=Detail(changes=(Change("digest", theirs, build.sha256),)),
    )


def concerns(old: Dossier | None, new: Dossier) -> Iterator[Note]:
    """What is unknown on either side is no change."""
    if old and old.publisher and new.publisher and old.publisher != new.publisher:
        yield Note("medium", f"has a new publisher, {new.publisher} (was {old.publisher})")
    if old and old.provenance and new.provenance is False:
        yield Note("medium", "has no provenance, which it had before")
    if old and old.repository and new.repository and old.repository != new.repository:
        yield Note("medium", f"names a new repository, {new.repository} (was {old.repository})")


def notes_of(gains: Iterable[Gain], own: str | None) -> list[Note]:
    return [
        Note(gain.severity, gain.text, gain.fact.file, gain.fact.line, gain.fact.value)
        if gain.fact.package in ("", own)
        else Note(gain.severity, gain.text)
        for gain in gains
    ]


def compare(old: tuple[Release, Facts] | None, new: tuple[Release, Facts]) -> list[Note]:
    """What a release gained, worst first. What could not be read or compared is never low."""
    release, facts = new
    notes = list(concerns(old[0].dossier if old else release.earlier, release.dossier))
    if not facts:
        why = f"the registry {release.problem}" if release.problem else "it has no wheel"
        notes.append(Note("medium", f"could not be read: {why}"))
    elif old is None or not old[1]:
        notes.append(Note("medium", "could not be compared: the approved version was not read"))
    else:
        notes += notes_of(judge(old[1], facts).gains, facts[0].name)
        if added := sorted(set(release.dependencies) - set(old[0].dependencies)):
            text = f"adds a dependency that is read only once a laptop has it: {some(added)}"
            notes.append(Note("medium", text))
    return worst_first(notes)


def worst_first(notes: Sequence[Note]) -> list[Note]:
    return sorted(notes, key=lambda note: -SEVERITIES.index(note.severity))


def severity_of(notes: Sequence[Note]) -> Severity:
    return max(("low", *(note.severity for note in notes)), key=SEVERITIES.index)


def told(notes: Sequence[Note]) -> str:
    """The notes that matter, as a sentence."""
    lines = [note.text for note in notes if note.severity != "low"]
    more = f"; and {len(lines) - 3} more" if len(lines) > 3 else ""
    return f"It {'; it '.join(lines[:3])}{more}." if lines else f"{NOTHING_NEW.capitalize()}."


def detail(base: str | None, version: str, notes: Sequence[Note]) -> Detail:
    shown = [Change("new in it", None, n.text) for n in notes[:MAX_NOTES] if n.severity != "low"]
    return Detail(changes=(Change("version", base, version), *shown))


def upcoming(
    server: Server, base: str | None, version: str, notes: Sequence[Note], laptops: Sequence[str]
) -> Evidence:
    severity = severity_of(notes)
    who = (
        f"It will be fetched next by {some(laptops)}."
        if laptops
        else "No laptop is set to fetch it."
    )
    return Evidence(
        kind="release",
        reason="routine" if severity == "low" else "published",
        severity=severity,
        summary=f"{server.label} {version} is published, and on no laptop yet. {told(notes)} {who}",
        cause=version,
        version=version,
        detail=detail(base, version, notes),
    )


def republished(server: Server, release: Release) -> Evidence:
    return Evidence(
        kind="release",
        reason="republished",
        severity="high",
        summary=f"{release.registry} now lists other bytes for {server.label} {release.version}.",
        cause=f"republished {release.version}",
    )


def gap(summary: str, cause: str) -> Evidence:
    return Evidence(
        kind="coverage-gap", reason="registry", severity="low", summary=summary, cause=cause
    )
