"""The service on Linux, which logs to the journal, and on macOS, which logs to a file."""

import logging
import signal
import sys
from logging.handlers import RotatingFileHandler

from roster_agent.daemon.loop import Daemon
from roster_agent.daemon.service.host import host
from roster_cli.output import printable

MACOS_LOG = "/var/log/mcp-roster.log"
# systemd takes a line's priority from this prefix.
_PRIORITIES = {logging.ERROR: "<3>", logging.WARNING: "<4>"}


class _JournalLine(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return _PRIORITIES.get(record.levelno, "") + printable(record.getMessage())


class _FileLine(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        time = self.formatTime(record, "%F %T%z")
        return f"{time} {record.levelname} {printable(record.getMessage())}"


def serve() -> int:
    handler = file_log(MACOS_LOG) if sys.platform == "darwin" else journal_log()
    return host(handler, _stop_on_signals)


def file_log(path: str) -> logging.Handler:
    """launchd neither keeps nor rotates a daemon's output."""
    handler = RotatingFileHandler(path, maxBytes=2**20, backupCount=2, encoding="utf-8")
    handler.setFormatter(_FileLine())
    return handler


def journal_log() -> logging.Handler:
    handler = logging.StreamHandler()
    handler.setFormatter(_JournalLine())
    return handler


def _stop_on_signals(daemon: Daemon) -> None:
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: daemon.stop())
