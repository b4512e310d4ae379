"""Join the homes' scans into one inventory that the collector will accept.

Installs stay the bytes that a scan made of them, so the daemon neither parses nor grows with them.
"""

import os
import socket
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from roster_agent.discover.homes import PLATFORM
from roster_agent.host.settings.keys import Settings
from roster_cli import __version__
from roster_inventory.codec import fit, serialize
from roster_inventory.coverage import OVER_SIZE
from roster_inventory.outgoing import Outgoing
from roster_inventory.records.fields import MAX_INSTALLS, MAX_ITEMS
from roster_inventory.records.install import Gap
from roster_inventory.records.report import MAX_BODY_BYTES, Machine

if TYPE_CHECKING:
    from roster_agent.scan import Scan

# Base64 makes the body a third larger, and these leave a mebibyte for everything else.
MAX_GAP_BYTES = 2**20
MAX_GRANT_BYTES = 2**19
MAX_INSTALL_BYTES = MAX_BODY_BYTES * 3 // 4 - 2 * MAX_GAP_BYTES - MAX_GRANT_BYTES - 2**20


@dataclass(frozen=True, kw_only=True)
class Part:
    """One home's share of the inventory."""

    home: str = ""
    # Each install's config path, and the install as JSON.
    installs: tuple[tuple[str, bytes], ...] = ()
    problems: tuple[Gap, ...] = ()
    gaps: tuple[Gap, ...] = ()
    # Each grant's store, and the grant as JSON.
    grants: tuple[tuple[str, bytes], ...] = ()

    @classmethod
    def of(cls, scan: "Scan") -> "Part":
        scan = scan.released()
        return cls(
            installs=tuple((item.config_path, serialize(item)) for item in scan.installs),
            problems=scan.problems,
            gaps=scan.gaps,
            grants=tuple((grant.store, serialize(grant)) for grant in scan.grants),
        )


def this_machine(settings: Settings) -> Machine:
    machine = Machine(
        hostname=settings.hostname or socket.gethostname(),
        platform=PLATFORM,
        agent_version=__version__,
        serial=settings.serial,
        email=settings.email,
    )
    return Outgoing().release(fit(machine))


def compose(machine: Machine, parts: Sequence[Part]) -> tuple[bytes, int]:
    """The serialized `Inventory`, and how many installs it holds."""
    installs, crowded = _share([part.installs for part in parts], MAX_INSTALLS, MAX_INSTALL_BYTES)
    cut = [Gap(path=path, reason=OVER_SIZE) for path in crowded]
    grants, stores = _share([part.grants for part in parts], MAX_ITEMS, MAX_GRANT_BYTES)
    cut += [Gap(path=path, reason=OVER_SIZE) for path in stores]
    # One place in the list of gaps is kept for the gap that stands for all that did not fit.
    problems, more_problems = _share_gaps([cut, *(part.problems for part in parts)], MAX_ITEMS)
    gaps, more_gaps = _share_gaps([part.gaps for part in parts], MAX_ITEMS - 1)
    if unlisted := more_problems + more_gaps:
        rest = Gap(path=_common_folder(unlisted), reason="more gaps below than a report can list")
        gaps.append(_serialized(rest))
    inventory = b'{"gaps":[%b],"grants":[%b],"installs":[%b],"machine":%b,"problems":[%b]}' % (
        b",".join(gaps),
        b",".join(grants),
        b",".join(installs),
        serialize(machine),
        b",".join(problems),
    )
    return inventory, len(installs)


def _share_gaps(groups: Iterable[Iterable[Gap]], count: int) -> tuple[list[bytes], list[str]]:
    rows = [[(gap.path, _serialized(gap)) for gap in group] for group in groups]
    return _share(rows, count, MAX_GAP_BYTES)


def _serialized(gap: Gap) -> bytes:
    """The daemon's own gaps name a home, and the rest a path that has been released."""
    return serialize(Outgoing(home=gap.path).release(fit(gap)))


def _share(
    groups: Sequence[Sequence[tuple[str, bytes]]], count: int, size: int
) -> tuple[list[bytes], list[str]]:
    """The items that fit, and the paths of the rest. No home can crowd out another's share."""
    counts = _fair_shares([len(group) for group in groups], count)
    sizes = _fair_shares([sum(len(data) + 1 for _, data in group) for group in groups], size)
    kept: set[bytes] = set()
    left_out: set[str] = set()
    for group, places, room in zip(groups, counts, sizes, strict=True):
        for path, data in group:
            if places and len(data) < room:
                kept.add(data)
                places, room = places - 1, room - len(data) - 1
            else:
                left_out.add(path)
    return sorted(kept), sorted(left_out)


def _fair_shares(needs: list[int], total: int) -> list[int]:
    """Equal shares, with what the modest do not need going to the others."""
    shares = [0] * len(needs)
    for served, index in enumerate(sorted(range(len(needs)), key=needs.__getitem__)):
        shares[index] = min(needs[index], total // (len(needs) - served))
        total -= shares[index]
    return shares


def _common_folder(paths: list[str]) -> str:
    try:
        return os.path.commonpath(paths) or os.path.abspath(os.sep)
    except ValueError:  # Several drives, or a subsystem's name among the paths.
        return os.path.abspath(os.sep)
