"""What the agent could not see, in the words that both sides use."""

from roster_inventory.records.install import Install

# Reasons that come from how a fleet is set up, and not from one laptop's files.
NO_FULL_DISK_ACCESS = "macOS keeps it from programs that lack Full Disk Access"
WSL = "it is a WSL distribution; install the Linux agent inside it"

# Reasons that say that one account has reached a limit.
OVER_SIZE = "some entries were left out: this laptop's report is over its size limit"
HELD_BACK = "this account's servers change so often that its changes are reported late"

UNNAMED_CODE = "the entry does not name the code that it runs"


def why_no_fingerprint(install: Install) -> str | None:
    """None if it has one or needs none: it is switched off, or its code is on a remote host."""
    if install.artifact or not install.enabled or install.pin == "remote":
        return None
    reasons = dict.fromkeys(gap.reason for gap in install.gaps)
    return "; ".join(reasons) or UNNAMED_CODE


def why_unread(install: Install) -> str:
    """Why code that is on the laptop, or its dependencies, could not be read. Else empty."""
    code = install.artifact
    if install.pin == "remote" or (code and code.dependencies_sha256):
        return ""
    reasons = {
        gap.reason
        for gap in install.gaps
        if not gap.absent and "tools were not read" not in gap.reason
        if code is None or gap.reason.startswith("dependencies:")
    }
    return "; ".join(sorted(reasons))
