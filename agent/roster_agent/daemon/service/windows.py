"""The Windows service, which logs to the Application event log."""

import ctypes
import logging
import os
import sys
from ctypes import byref, c_void_p, wintypes
from typing import TYPE_CHECKING

from roster_cli.errors import CommandError
from roster_cli.output import printable

if TYPE_CHECKING:
    from roster_agent.daemon.loop import Daemon

assert sys.platform == "win32"  # noqa: S101 - tells mypy to skip the rest elsewhere

NAME = "mcp-roster"

_OWN_PROCESS = 0x10
_STOPPED, _STOP_PENDING, _RUNNING = 1, 3, 4
_STOP, _SHUTDOWN = 1, 5
_ACCEPTS_STOP_AND_SHUTDOWN = 1 | 4
_STOP_MILLISECONDS = 20_000
_BELOW_NORMAL = 0x4000
# The event's type, which is also its id: an error, a warning or information.
_EVENTS = {logging.ERROR: 1, logging.WARNING: 2, logging.INFO: 4}

_advapi = ctypes.WinDLL("advapi32")
_advapi.RegisterEventSourceW.restype = wintypes.HANDLE
_advapi.RegisterServiceCtrlHandlerW.restype = wintypes.HANDLE
_Main = ctypes.WINFUNCTYPE(None, wintypes.DWORD, c_void_p)
_Control = ctypes.WINFUNCTYPE(None, wintypes.DWORD)


class _TableEntry(ctypes.Structure):
    _fields_ = (("name", wintypes.LPCWSTR), ("main", _Main))


class _EventLog(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self._source = wintypes.HANDLE(_advapi.RegisterEventSourceW(None, NAME))

    def emit(self, record: logging.LogRecord) -> None:
        kind = _EVENTS.get(record.levelno, _EVENTS[logging.ERROR])
        text = wintypes.LPCWSTR(printable(record.getMessage()))
        _advapi.ReportEventW(self._source, kind, 0, kind, None, 1, 0, byref(text), None)


class _Service:
    def __init__(self) -> None:
        self._daemon: Daemon | None = None
        self._stopping = False
        # Windows keeps only its address.
        self._callback = _Control(self._control)
        self._handle = wintypes.HANDLE()

    def main(self, _count: int, _arguments: object) -> None:
        self._handle.value = _advapi.RegisterServiceCtrlHandlerW(NAME, self._callback)
        # At once, so that nothing that the agent finds wrong can fail the install.
        self._report(_RUNNING)
        ctypes.windll.kernel32.SetPriorityClass(wintypes.HANDLE(-1), _BELOW_NORMAL)
        try:
            # Only now: on a busy boot the imports could outlast Windows' patience with a start.
            import platformdirs

            # A service's variables are not a session's, and both must find one state folder.
            os.environ["PROGRAMDATA"] = platformdirs.site_data_dir()
            from roster_agent.daemon.service.host import host

            host(_EventLog(), self._ready)
        finally:
            # Ending without this report is the failure that makes Windows restart us.
            if self._stopping:
                self._report(_STOPPED)
            # The installer removes our files the moment that we have stopped.
            os._exit(0 if self._stopping else 1)

    def _ready(self, daemon: "Daemon") -> None:
        self._daemon = daemon
        if self._stopping:
            daemon.stop()

    def _control(self, code: int) -> None:
        if code in (_STOP, _SHUTDOWN):
            self._report(_STOP_PENDING)
            self._stopping = True
            if self._daemon:
                self._daemon.stop()

    def _report(self, state: int) -> None:
        accepts = _ACCEPTS_STOP_AND_SHUTDOWN if state == _RUNNING else 0
        wait = _STOP_MILLISECONDS if state == _STOP_PENDING else 0
        status = (wintypes.DWORD * 7)(_OWN_PROCESS, state, accepts, 0, 0, 0, wait)
        _advapi.SetServiceStatus(self._handle, status)


def serve() -> int:
    table = (_TableEntry * 2)(_TableEntry(NAME, _Main(_Service().main)))
    if not _advapi.StartServiceCtrlDispatcherW(table):
        raise CommandError("Only Windows starts the service; use `sc start mcp-roster`, or `run`.")
    return 0
