"""Charge a batch of calls or a reading to the user whose it is."""

from roster_collector.fleet.inventory.devices import Device, settle_limits, update_device
from roster_collector.ingest.refusals import RefusedError
from roster_collector.rules.rate_limit import RateLimits
from roster_collector.store.database import Transaction


def check_share(limits: RateLimits, name: str, user: str | None = None) -> None:
    """With no user, it checks the device's ceiling, which needs nothing parsed."""
    if wait := limits.wait(name, user=user):
        who = "device" if user is None else "account"
        raise RefusedError("rate-limited", f"this {who} sends too many {name}", retry_after=wait)


def charge(
    tx: Transaction, device: Device, limits: RateLimits, name: str, user: str, amount: int
) -> None:
    limits.spend(name, amount, user)
    # Noted now, since a refusal stores nothing.
    if limits.left(name, user) < 1:
        limits.reach(name, user)
    settle_limits(tx, device, limits)
    update_device(tx, device.id, spent=limits.stored())
