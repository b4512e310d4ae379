"""The daemon as a foreground process."""

import logging
import signal

from roster_agent.daemon.loop import Daemon
from roster_agent.host.home import Home
from roster_agent.host.state.folder import StateFolder
from roster_cli.output import printable


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return f"{self.formatTime(record, '%F %T')} {printable(record.getMessage())}"


def run_until_signalled(state: StateFolder, only: Home | None) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter())
    log = logging.getLogger("mcp-roster")
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    daemon = Daemon(state, only)
    for name in ("SIGTERM", "SIGINT", "SIGHUP", "SIGBREAK"):
        # `nohup` ignores SIGHUP for us, and that must stay so.
        if (number := getattr(signal, name, None)) and (
            name != "SIGHUP" or signal.getsignal(number) != signal.SIG_IGN
        ):
            signal.signal(number, lambda *_: daemon.stop())
    daemon.run()
