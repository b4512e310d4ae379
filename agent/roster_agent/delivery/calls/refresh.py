"""Fetch the policy between reports, once its mark has moved. It runs in a child of the daemon."""

from contextlib import closing

from roster_agent.delivery.calls.exchange import follow_policy, news_of
from roster_agent.delivery.device import Device
from roster_agent.delivery.link import Link
from roster_agent.delivery.marks import Way
from roster_agent.delivery.outcome import DeliveryError, Outcome
from roster_agent.host.settings.keys import Settings
from roster_agent.host.state.folder import StateFolder
from roster_cli.errors import CommandError
from roster_inventory.records.policy import MARK_ROUTE


def refresh(
    state: StateFolder, settings: Settings, way: Way, mark: str | None, seconds: float
) -> Outcome:
    """With no `mark` it asks for that too. A long delivery's lock must not delay a block."""
    try:
        link = Link(way.address, ca_file=way.ca_file, proxy=way.proxy, seconds=seconds)
        with closing(link):
            if mark is None:
                reply = link.request("GET", MARK_ROUTE)
                mark = reply.body.decode() if reply.status == 200 else ""
            device = Device(state, settings, link, way.ca_file)
            policy = follow_policy(device, mark=mark) if mark and device.membership else None
    except (CommandError, OSError, ValueError) as error:
        wait = error.retry_after if isinstance(error, DeliveryError) else None
        return Outcome(error=f"The last good policy stays in force: {error}", retry_after=wait)
    return Outcome(news=[news_of(policy)] if policy else [])
