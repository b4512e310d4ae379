"""`fleet-outlier`: one version has other bytes on a few devices."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from roster_collector.rules.model import Change, Detail, Evidence, Fingerprint, Review, Server


@dataclass(frozen=True, kw_only=True)
class Build:
    id: str
    server_id: str
    version: str
    platform_tag: str
    sha256: str
    kind: str
    # Whether the version should be the same bytes everywhere.
    published: bool
    # Whether every laptop that had it said that it fails its own manifest.
    modified: bool
    devices: int
    # The most devices that had it at once. The fleet's upgrade must not absolve a straggler.
    peak: int
    ordinal: int
    first_seen: int

    @property
    def fingerprint(self) -> Fingerprint:
        return Fingerprint(self.version, self.platform_tag, self.sha256)

    @property
    def release(self) -> tuple[str, ...]:
        return self.server_id, self.version, self.platform_tag


def outliers(builds: Iterable[Build], server: Server) -> dict[str, Build]:
    """Map the id of each outlier to the build that it departs from. No count outvotes a person."""
    review = server.review
    approved = set(review.approval.fingerprints if review.approval else ())

    def precedence(build: Build) -> tuple[int, ...]:
        decided = review.is_blocked(build.version, build.sha256), build.fingerprint not in approved
        # On a tie the earlier build wins, unless it is gone: one laptop alone is no fleet.
        return *decided, build.modified, -build.peak, not build.devices, build.ordinal

    published = [build for build in builds if build.published]
    usual: dict[tuple[str, ...], Build] = {}
    for build in sorted(published, key=precedence):
        usual.setdefault(build.release, build)

    def departs(build: Build, norm: Build) -> bool:
        # Else one laptop that comes and goes with the approved build would flag them all anew.
        spread = norm.fingerprint in approved and build.peak > 1
        return norm is not build and bool(spread or norm.devices or norm.peak > build.peak)

    return {b.id: usual[b.release] for b in published if departs(b, usual[b.release])}


def disputed(builds: Iterable[Build], review: Review) -> list[Build]:
    """The builds that have a rival under their version. A blocked or modified one is no rival."""
    published = [build for build in builds if build.published]
    sound = {b.id for b in published if not (b.modified or review.is_blocked(b.version, b.sha256))}
    rivals = Counter(build.release for build in published if build.id in sound)
    return [build for build in published if rivals[build.release] > (build.id in sound)]


def outlier_evidence(server: Server, build: Build, norm: Build) -> Evidence | None:
    approval = server.review.approval
    if approval and build.fingerprint in approval.fingerprints:
        return None
    return Evidence(
        kind="fleet-outlier",
        reason="other-bytes",
        severity="high",
        summary=(
            f"{server.label} {build.version} has digest {build.sha256[:12]} here, "
            f"but {norm.sha256[:12]} elsewhere in the fleet."
        ),
        cause=build.id,
        sticky=True,
        detail=Detail(changes=(Change("digest", norm.sha256, build.sha256),)),
        version=build.version,
    )
