"""The checks, in the order in which their faults should be fixed."""

from collections.abc import Iterator

from roster_agent.commands.doctor.enforcement import check_enforcement
from roster_agent.commands.doctor.machine import check_access, check_state, check_watches
from roster_agent.commands.doctor.network import check_collector
from roster_agent.commands.doctor.result import Result
from roster_agent.host.settings.keys import Settings
from roster_agent.host.settings.sources import load_settings, managed_source
from roster_agent.host.state.folder import open_agent_state
from roster_agent.host.state.identity import Membership
from roster_agent.host.state.status import (
    NOT_ENROLLED,
    Status,
    how_to_start,
    service_status,
    visible_status,
)
from roster_cli.errors import CommandError
from roster_cli.output import counted

_STATE_UNCHECKED = Result("state", "info", "Not checked: only an administrator may read it.")


def examine() -> Iterator[Result]:
    settings = load_settings()
    yield from _check_settings(settings)
    # Before the state is opened, which may give up root's rights.
    yield from check_access()
    try:
        # An employee's own folder says nothing about the service's.
        state = None if service_status() else open_agent_state()
        membership, status = state and Membership.load(state), visible_status()
    except (CommandError, OSError) as error:
        yield Result("state", "high", str(error))
        return
    yield from check_state(state) if state else [_STATE_UNCHECKED]
    ca_file = (membership and membership.ca_file) or settings.ca_file
    yield from check_collector(status.collector, ca_file, settings.proxy)
    yield _check_enrolment(status)
    yield _check_agent(status)
    yield _check_delivery(status)
    yield check_watches(status)
    yield from check_enforcement(settings)


def _check_settings(settings: Settings) -> Iterator[Result]:
    for problem in settings.problems:
        yield Result("settings", "low", f"{problem}; it is ignored until that is corrected.")
    if not settings.problems:
        read = " and ".join(settings.sources)
        summary = f"Read from {read}." if read else f"None are set; they go in {managed_source()}."
        yield Result("settings", None, summary)


def _check_enrolment(status: Status) -> Result:
    if status.revoked:
        advice = "ask the collector's admin before `mcp-roster enroll --new-identity`"
        return Result("enrolment", "high", f"This device was revoked; {advice}.")
    if not status.enrolled:
        return Result("enrolment", "high", status.error or NOT_ENROLLED)
    return Result("enrolment", None, f"Enrolled as device {status.device_id}.")


def _check_agent(status: Status) -> Result:
    if not status.running:
        return Result("agent", "high", f"It is not running; {how_to_start(status)}.")
    return Result(
        "agent", None, f"Running as process {status.pid}, {counted(status.homes, 'home')}."
    )


def _check_delivery(status: Status) -> Result:
    if status.enrolled and status.error:
        return Result(
            "delivery", "high", f"{counted(status.waiting, 'report')} held. {status.error}"
        )
    if not status.last_delivery:
        return Result("delivery", "info", "Nothing was delivered yet; try `mcp-roster run --once`.")
    return Result("delivery", None, f"The last report was delivered at {status.last_delivery}.")
