"""What one check found."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Result:
    check: str
    # None is well; `info` was not checked; `low` weakens the reports; `high` stops them.
    severity: Literal["info", "low", "high"] | None
    # With a severity, it says what to do.
    summary: str
