"""Evidence about a device itself."""

import hashlib
from datetime import UTC, datetime

from roster_collector.rules.alert_kinds import SHARED_CAUSE
from roster_collector.rules.fairness import by_folders
from roster_collector.rules.model import Evidence
from roster_collector.rules.rate_limit import SHARED
from roster_collector.values import brief
from roster_inventory.coverage import HELD_BACK, NO_FULL_DISK_ACCESS, OVER_SIZE, WSL
from roster_inventory.records.report import Inventory

# Per device. One more row then says how many are left out.
MAX_GAPS = 50
_AGENTS_LIMITS = {OVER_SIZE: "installs", HELD_BACK: "bytes"}
_SHARED = {
    NO_FULL_DISK_ACCESS: "The agent lacks Full Disk Access, so projects in Desktop, Documents and "
    "Downloads are not seen. Sign the pkg, and push the profile that "
    "`mcp-roster-collector mdm --team-id` writes.",
    WSL: "Clients inside WSL distributions are not seen. Install the Linux agent in each.",
}


def blind_spots(inventory: Inventory, left_out: int) -> list[list[str]]:
    """The [path, reason] of what the agent could not look at, or we would not take in."""
    of_installs = (gap for install in inventory.installs for gap in install.gaps)
    gaps = (*inventory.problems, *inventory.gaps, *of_installs)
    spots = {(brief(gap.path, 300), brief(gap.reason, 300)) for gap in gaps if not gap.absent}
    # What every laptop has must not crowd out what is wrong with this one.
    found = sorted(spots, key=lambda spot: (spot[1] in _SHARED, spot))
    if found[MAX_GAPS:]:
        found = sorted(by_folders(found, lambda spot: spot[0]), key=lambda s: s[1] in _SHARED)
    rest = [["more paths", f"{len(found) - MAX_GAPS} are not listed"]] if found[MAX_GAPS:] else []
    if left_out:
        rest.append(["more servers", f"{left_out:,} entries are past this device's limit"])
    return [list(gap) for gap in found[:MAX_GAPS]] + rest


def limits_reached(inventory: Inventory) -> set[tuple[str, str]]:
    """Those that the agent holds a user to, each with the user whose config was cut."""
    users = {install.config_path: install.user for install in inventory.installs}
    cut = (gap for gap in inventory.problems if gap.reason in _AGENTS_LIMITS)
    return {(_AGENTS_LIMITS[gap.reason], users.get(gap.path, gap.path)) for gap in cut}


def limited(device_id: str, hostname: str, name: str, user: str) -> Evidence:
    who = f"{brief(user, 100) or 'An account'} on {hostname}"
    return Evidence(
        kind="device-limit",
        reason=name,
        severity="high",
        summary=f"{who} has used up their share of {SHARED[name]}.",
        cause=hashlib.sha256(f"{device_id} {name} {user}".encode()).hexdigest()[:16],
    )


def coverage_gap(hostname: str, path: str, reason: str) -> Evidence:
    if reason in _SHARED:
        # One row a laptop, in the same words, however many of its folders it hides.
        cause = hashlib.sha256(reason.encode()).hexdigest()[:16]
        return Evidence(
            kind="coverage-gap",
            reason=SHARED_CAUSE,
            severity="low",
            summary=_SHARED[reason],
            cause=cause,
        )
    return Evidence(
        kind="coverage-gap",
        reason="not-read",
        severity="low",
        summary=f"{hostname} could not check {path}: {reason}",
        cause=hashlib.sha256(path.encode()).hexdigest()[:16],
    )


def silent(hostname: str, last_seen: int) -> Evidence:
    day = datetime.fromtimestamp(last_seen, UTC).date()
    summary = f"{hostname} has not reported since {day}."
    return Evidence(kind="device-silent", reason="silent", severity="low", summary=summary)


def cloned(hostname: str) -> Evidence:
    summary = f"More than one machine signs with the key of {hostname}."
    return Evidence(kind="device-cloned", reason="conflicts", severity="medium", summary=summary)


def returned(hostname: str, revoked_id: str) -> Evidence:
    summary = f"{hostname} was revoked as {revoked_id[:16]}, and has enrolled with a new key."
    return Evidence(kind="device-returned", reason="enrolled", severity="high", summary=summary)
