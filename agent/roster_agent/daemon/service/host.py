"""Run the daemon with nobody watching: whatever ends it goes to the system's log."""

import logging
import traceback
from collections.abc import Callable

from roster_agent.daemon.loop import Daemon
from roster_agent.host.state.folder import open_agent_state
from roster_cli import __version__
from roster_cli.errors import CommandError

log = logging.getLogger("mcp-roster")


def host(handler: logging.Handler, on_ready: Callable[[Daemon], None]) -> int:
    """Return the exit code. Restarting after a failure is the service manager's job."""
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    log.info("mcp-roster %s is starting.", __version__)
    try:
        state = open_agent_state()
        # Made here, since a child cannot say in words why it failed.
        state.digest_key()
        daemon = Daemon(state, None)
        on_ready(daemon)
        daemon.run()
    except (CommandError, OSError) as error:
        log.error("%s", error)
        return 2
    except Exception as error:
        # Not its message, which can quote a setting or a config.
        place = traceback.extract_tb(error.__traceback__)[-1]
        log.error("Failed with %s in %s:%s.", type(error).__name__, place.filename, place.lineno)
        return 1
    log.info("Stopped.")
    return 0
