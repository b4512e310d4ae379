"""The kinds of alert, the one fix for each, and what makes one row of evidence worse."""

from enum import IntEnum
from typing import NamedTuple

from roster_inventory.records.fields import SEVERITIES, Severity


class Kind(NamedTuple):
    """Users are shown the fix. The rest is for docs/reference/alert-kinds.md."""

    opens: str
    severity: str
    resolves: str
    fix: str


KINDS = {
    "new": Kind(
        opens="A server is unreviewed, or has a chosen version, first bytes or first tools that "
        "its approval lacks",
        severity="Medium",
        resolves="It is approved, blocked or gone",
        fix="Review it, then approve or block it.",
    ),
    "unpinned": Kind(
        opens="An enabled install is unpinned",
        severity="Medium",
        resolves="Every install is pinned, disabled or gone",
        fix="Pin the entry to an exact version or digest.",
    ),
    "ownerless": Kind(
        opens="There is no owner, the owner has left, or a leaver's install is still there",
        severity="Low with no owner; else medium",
        resolves="It has an active owner; the install is gone",
        fix="Name an owner, and remove what leavers still have installed.",
    ),
    "config-drift": Kind(
        opens="An entry's command, arguments, URL, environment, headers or auto-approval change",
        severity="Medium. High when a variable that loads code is set, the registry moves, or a "
        "host changes",
        resolves="Acknowledged; if medium, also reverted",
        fix="Ask the user about the edit; have it reverted if need be, and acknowledge it.",
    ),
    "rug-pull": Kind(
        opens="Code or tools change, and no edit explains it",
        severity="Low to high, by its reason",
        resolves="Approved, by digest if high, or acknowledged. Never by itself: malware cleans up",
        fix="Review what changed, then approve or block it.",
    ),
    "release": Kind(
        opens="A watched registry has a version of an approved server that is on no laptop yet",
        severity="Low to high, by what its code gained. High if a version is published again with "
        "other bytes",
        resolves="A laptop has it, it is blocked, or the registry withdraws it",
        fix="Read what it gained. Block the version, or pin the laptops that would fetch it.",
    ),
    "fleet-outlier": Kind(
        opens="One version has other bytes on a few devices, or an approval finds that "
        "laptops disagree on a dependency",
        severity="High",
        resolves="Approved by digest, or acknowledged",
        fix="Examine these laptops; approve the digest by name only if it is genuine.",
    ),
    "inline-secret": Kind(
        opens="A config holds a literal credential",
        severity="Medium",
        resolves="It is moved out",
        fix="Move the credential out of the config file, and rotate it.",
    ),
    "advisory": Kind(
        opens="An advisory covers the version",
        severity="The advisory's; critical for malware. Others are at most medium if the match is "
        "unsure, and low for a past install",
        resolves="The version is gone; for past installs, acknowledged",
        fix="Move to a fixed version or remove the server, and rotate its credentials.",
    ),
    "risky-access": Kind(
        opens="An entry's access fails an audit check, or a use is outside the server's terms",
        severity="Medium. High outside the terms; high or critical from a probe",
        resolves="The cause is gone",
        fix="Narrow the entry's access, or acknowledge that it needs it.",
    ),
    "tool-risk": Kind(
        opens="A tool's text fails an audit check",
        severity="Medium. High for poisoned text; high or critical from a probe",
        resolves="The cause is gone",
        fix="Read the tool's text; block the server unless it is harmless.",
    ),
    "blocked": Kind(
        opens="An enabled install is blocked",
        severity="High",
        resolves="It is gone, or the block is lifted",
        fix="Have the user remove the entry.",
    ),
    "approval-expired": Kind(
        opens="An approval ran out",
        severity="Medium",
        resolves="It is approved, blocked or gone",
        fix="Review it again, then approve or block it.",
    ),
    "ownerless-grant": Kind(
        opens="A grant or a leaver's credential outlives its person or its server",
        severity="Medium",
        resolves="Someone attests that it is revoked, or the person or server is back",
        fix="Revoke the grant at its issuer, then attest that you did.",
    ),
    "device-silent": Kind(
        opens="A device has not reported for 7 days",
        severity="Low",
        resolves="It reports, or stops counting",
        fix="Check the agent on the laptop, or retire the device.",
    ),
    "device-cloned": Kind(
        opens="Several machines sign with one key",
        severity="Medium",
        resolves="Seven days pass with no conflict",
        fix="Revoke the device, delete the agent's state on each copy, and enrol again.",
    ),
    "device-returned": Kind(
        opens="A laptop enrols with the serial number or name of a revoked device",
        severity="High",
        resolves="It stops counting",
        fix="Acknowledge it if you meant this. Else revoke it, and replace the enrolment token.",
    ),
    "device-limit": Kind(
        opens="An account has used up its share of one of its device's limits",
        severity="High",
        resolves="A day passes in which it reaches none",
        fix="Examine that account's servers: a flood can be meant to hide a change.",
    ),
    "coverage-gap": Kind(
        opens="An agent could not read a config, a folder or a server's code, or a watched "
        "registry is down or lacks a version",
        severity="Low",
        resolves="It can",
        fix="Repair the file, or give the agent access to it.",
    ),
    "clock-jump": Kind(
        opens="The collector's clock is over 120 days ahead of when it last ran, so timers wait",
        severity="High",
        resolves="The clock is put back or trusted, or a week passes",
        fix="Correct the collector's clock; or if it is right, run `prune --trust-clock`.",
    ),
    "token-stopped": Kind(
        opens="The holder of an API token is removed, leaves or is no longer an admin",
        severity="Low. High for a SCIM token",
        resolves="It is taken over or revoked, or it ends",
        fix="Take the token over in Settings if it is still needed, else revoke it.",
    ),
    "token-expiring": Kind(
        opens="An enrolment token that has been used, or the last one, is within 14 days (or a "
        "quarter of its life) of its end",
        severity="Medium",
        resolves="A later one has its label, or it is revoked. Unless it is the last, also when it"
        " ends",
        fix="Create a token with the same label, and put it in the MDM profile.",
    ),
}
FIXES = {name: kind.fix for name, kind in KINDS.items()}

URGENT: tuple[Severity, ...] = ("high", "critical")

# What changed, and how severe that is. Worst first; any other reason ranks after these.
RUG_PULL_REASONS = {
    "same-version": (
        "Other bytes under one version, or a package that fails its own manifest",
        "High. Medium for a local script or project that gains nothing grave",
    ),
    "tools": (
        "A tool or the server's instructions, as a client cached them",
        "High for a new write tool or poisoned text; low for a removal; else medium",
    ),
    "launcher": (
        "The launcher's or interpreter's bytes, with no new version",
        "High. With no readable version, low for a binary and medium for a script",
    ),
    "silent-upgrade": (
        "The version, with no edit to the spec",
        "By what the code gained. High if it adds an install script or contradicts a pin",
    ),
    "chosen-upgrade": (
        "An edit chose the version, but its code gains what honest releases seldom do",
        "High",
    ),
    "dependencies": (
        "Only the dependencies",
        "By what the code gained. High if one has other bytes under the same version",
    ),
}
# A gap that one fix closes on every laptop. It leads its alert.
SHARED_CAUSE = "shared-cause"
# Ranks are stored, so no reason's place may ever move.
_PLACES = {
    SHARED_CAUSE: 0,
    "same-version": 0,
    "tools": 1,
    "launcher": 2,
    "silent-upgrade": 3,
    "chosen-upgrade": 3,
    "dependencies": 4,
}
_LAST_PLACE = 5


class State(IntEnum):
    """A row's state. An alert is in the lowest state of its rows."""

    OPEN = 0
    SNOOZED = 1
    ACKNOWLEDGED = 2
    RESOLVED = 3


def rank(severity: Severity, reason: str) -> int:
    """Lower is worse."""
    return SEVERITIES[::-1].index(severity) * 10 + _PLACES.get(reason, _LAST_PLACE)
