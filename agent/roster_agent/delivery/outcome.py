"""How a try at delivery ends. The daemon reads these without loading the code that makes them."""

from dataclasses import dataclass, field

from roster_cli.errors import CommandError


class DeliveryError(CommandError):
    """Nothing was settled, so whatever was being sent still waits."""

    def __init__(
        self, message: str, retry_after: int | None = None, *, choked: bool = False
    ) -> None:
        super().__init__(message)
        self.retry_after = retry_after
        # This one message may be the cause, so that others could pass. It is no reason to drop it.
        self.choked = choked
        # The collector will never take it.
        self.final = False


@dataclass(kw_only=True)
class Outcome:
    # One line for the log per report.
    news: list[str] = field(default_factory=list)
    # None when the collector holds the newest inventory.
    error: str | None = None
    retry_after: int | None = None
