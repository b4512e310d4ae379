"""Each kind of alert, and each reason for a rug pull."""

from roster_collector.rules.alert_kinds import KINDS, RUG_PULL_REASONS
from tools.reference.markdown import table


def kinds() -> str:
    rows = (
        [f"`{name}`", kind.opens, kind.severity, kind.resolves, kind.fix]
        for name, kind in KINDS.items()
    )
    return table(["Kind", "Opens when", "Severity", "Resolves when", "Fix"], rows)


def rug_pull_reasons() -> str:
    rows = ([f"`{name}`", *reason] for name, reason in RUG_PULL_REASONS.items())
    return table(["Reason, worst first", "What changed", "Severity"], rows)
