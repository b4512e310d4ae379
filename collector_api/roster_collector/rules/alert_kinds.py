"""The kinds of alert, the one fix for each, and what makes one row of evidence worse."""

from enum import IntEnum

from roster_inventory.records.fields import SEVERITIES, Severity

FIXES = {
    "new": "Review it, then approve or block it.",
    "unpinned": "Pin the entry to an exact version or digest.",
    "ownerless": "Name an owner, and remove what leavers still have installed.",
    "config-drift": "Ask the user about the edit; acknowledge it, or have it reverted.",
    "rug-pull": "Review what changed, then approve or block it.",
    "fleet-outlier": "Examine these laptops; approve the digest by name only if it is genuine.",
    "inline-secret": "Move the credential out of the config file, and rotate it.",
    "advisory": "Move to a fixed version or remove the server, and rotate its credentials.",
    "risky-access": "Narrow the entry's access, or acknowledge that it needs it.",
    "tool-risk": "Read the tool's text; block the server unless it is harmless.",
    "blocked": "Have the user remove the entry.",
    "approval-expired": "Review it again, then approve or block it.",
    "ownerless-grant": "Revoke the grant at its issuer, then attest that you did.",
    "device-silent": "Check the agent on the laptop, or retire the device.",
    "device-cloned": "Revoke the device, delete the agent's state on each copy, and enrol again.",
    "coverage-gap": "Repair the file, or give the agent access to it.",
    "token-expiring": "Create a token with the same label, and put it in the MDM profile.",
}

URGENT: tuple[Severity, ...] = ("high", "critical")

# Worst first. Any other reason ranks after these.
_REASONS = ("same-version", "tools", "launcher", "silent-upgrade", "dependencies")


class State(IntEnum):
    """A row's state. An alert is in the lowest state of its rows."""

    OPEN = 0
    SNOOZED = 1
    ACKNOWLEDGED = 2
    RESOLVED = 3


def rank(severity: Severity, reason: str) -> int:
    """Lower is worse."""
    place = _REASONS.index(reason) if reason in _REASONS else len(_REASONS)
    return SEVERITIES[::-1].index(severity) * 10 + place
