"""A 64-bit Windows laptop, as far as wine is one, in a prefix of its own."""

import json
import os
import subprocess
from contextlib import contextmanager

from tests.installers.built import STEP_SECONDS, run
from tests.support.programs import require

AGENT = r"C:\Program Files\mcp-roster\bin\mcp-roster.exe"
_CONTROL = r"HKLM\SYSTEM\CurrentControlSet\Control"
_CONNECTIONS = r"HKCU\Software\Microsoft\Windows\CurrentVersion\Internet Settings\Connections"
_PROFILES = r"HKLM\SOFTWARE\Microsoft\Windows NT\CurrentVersion\ProfileList"


def windows_path(path):
    return f"Z:{os.path.realpath(path)}".replace("/", "\\")


class Wine:
    def __init__(self, folder):
        self._wine, self._server = require("wine"), require("wineserver")
        self._folder, self.drive = folder, folder / "prefix/drive_c"
        self._environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(folder),
            "LANG": "C.UTF-8",
            "WINEPREFIX": str(folder / "prefix"),
            # Wine's event log is this channel.
            "WINEDEBUG": "-all,+eventlog",
            "WINEDLLOVERRIDES": "mscoree,mshtml,winemenubuilder.exe=",
        }
        (folder / "prefix").mkdir(parents=True)

    @contextmanager
    def booted(self):
        try:
            self._boot("winecfg", "-v", "win10")
            self._add_missing_library()
            # A busy machine needs more than wine's ten seconds to start a service.
            self.set_value(_CONTROL, "ServicesPipeTimeout", "120000")
            # No search of the network for a proxy: version 0x46, count 0, and "direct" alone.
            direct = ("/t", "REG_BINARY", "/d", "460000000000000001000000" + "00" * 44, "/f")
            self.run("reg", "add", _CONNECTIONS, "/v", "DefaultConnectionSettings", *direct)
            self.restart()
            yield self
        finally:
            self._halt()

    def restart(self):
        self._halt()
        self._boot("cmd", "/c", "exit")

    def _boot(self, *first):
        """The first program boots wine. `wineboot --init` would start a rival service manager."""
        # Services keep that program's output, so a pipe would never close.
        with open(self._folder / "services.log", "ab") as log:
            options = {"env": self._environment, "stdin": subprocess.DEVNULL, "check": True}
            options |= {"stdout": log, "stderr": log, "timeout": STEP_SECONDS}
            # It ends ten minutes after its last program, even if these tests were killed.
            subprocess.run([self._server, "--persistent=600"], **options)
            subprocess.run([self._wine, *first], **options)

    def _halt(self):
        """Each prefix has a server of its own, which ends only that prefix's programs."""
        for option in ("--kill", "--wait"):
            run(self._server, option, env=self._environment, check=False, seconds=60)

    @property
    def log(self):
        return (self._folder / "services.log").read_text(errors="replace")

    def run(self, *command, env=None, **options):
        return run(self._wine, *command, env=self._environment | (env or {}), **options)

    def msiexec(self, action, msi, *properties, check=True):
        return self.run("msiexec", action, windows_path(msi), "/qn", *properties, check=check)

    def status(self):
        return json.loads(self.run(AGENT, "status", "--json").stdout)

    def service(self):
        return self.run("sc", "query", "mcp-roster", check=False).stdout

    def registry(self, key):
        return self.run("reg", "query", key, check=False).stdout

    def set_value(self, key, name, value):
        self.run("reg", "add", key, "/v", name, "/d", value, "/f")

    def add_user(self, name, number):
        self.set_value(
            rf"{_PROFILES}\S-1-5-21-1-2-3-{number}", "ProfileImagePath", rf"C:\users\{name}"
        )
        (self.drive / "users" / name).mkdir()

    def write(self, relative, text):
        (self.drive / relative).parent.mkdir(parents=True, exist_ok=True)
        (self.drive / relative).write_text(text)

    def _add_missing_library(self):
        """Rust's random numbers come from a library that Windows 10 has and wine 8 has not."""
        library = self.drive / "windows/system32/bcryptprimitives.dll"
        if not library.exists():
            exports, empty = self._folder / "exports.def", self._folder / "empty.o"
            exports.write_text("EXPORTS\nProcessPrng=advapi32.SystemFunction036\n")
            run(require("x86_64-w64-mingw32-as"), "-o", empty)
            linker = require("x86_64-w64-mingw32-ld")
            run(linker, "--shared", "-e", "0", "-o", library, empty, exports)
