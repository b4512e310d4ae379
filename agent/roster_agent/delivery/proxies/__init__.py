"""The ways to the collector that the system's settings give."""

import sys
from collections.abc import Iterator


def system_routes(url: str) -> Iterator[str | None]:
    """Proxies' addresses in the order to try them, with None for a direct connection.

    Each is worked out only once the one before it has failed, since a PAC file must be fetched.
    """
    if sys.platform == "win32":
        from roster_agent.delivery.proxies.windows import routes

        yield from routes(url)
    elif sys.platform == "darwin":
        from roster_agent.delivery.proxies.macos import routes

        yield from routes(url)
    else:
        yield None
