"""Whether the collector answers, over what, and whether its clock agrees with ours."""

import time
from collections.abc import Iterator
from contextlib import closing

from roster_agent.commands.doctor.result import Result
from roster_agent.delivery.link import Link
from roster_agent.delivery.outcome import DeliveryError

PATIENCE_SECONDS = 8
MAX_SKEW_SECONDS = 300

_CLOCK_UNCHECKED = Result("clock", "info", "Not checked: that needs the collector's time.")


def check_collector(
    address: str | None, ca_file: str | None, proxy: str | None
) -> Iterator[Result]:
    try:
        if address is None:
            raise DeliveryError("None is set; push the `collector` setting, or enrol by hand.")
        with closing(Link(address, ca_file=ca_file, proxy=proxy, seconds=PATIENCE_SECONDS)) as link:
            reply = link.request("GET", "/healthz")
    except DeliveryError as error:
        yield Result("collector", "high", str(error))
        yield _CLOCK_UNCHECKED
        return
    if reply.status == 200:
        yield Result("collector", None, f"{address} answers.")
    else:
        advice = "check the address, any proxy, and the collector's log"
        yield Result("collector", "high", f"{address} answered HTTP {reply.status}; {advice}.")
    if address.lower().startswith("https:"):
        yield Result("tls", None, f"Its certificate is trusted by {ca_file or 'the system'}.")
    else:
        yield Result("tls", None, "Not used, as the collector is on this machine.")
    yield _check_clock(reply.date("date"))


def _check_clock(theirs: float | None) -> Result:
    if theirs is None:
        return _CLOCK_UNCHECKED
    if abs(skew := time.time() - theirs) <= MAX_SKEW_SECONDS:
        return Result("clock", None, "It agrees with the collector's.")
    return Result(
        "clock",
        "low",
        f"It is {abs(skew) / 60:,.0f} minutes {'ahead of' if skew > 0 else 'behind'} the "
        "collector's, which misdates reports and can fail TLS; turn on network time.",
    )
