"""Have the Windows builds of npm, pnpm and uv install a server. `.ci/programs` runs this."""

import os
import tempfile
from pathlib import Path

from tests.installers.wine import Wine, windows_path
from tests.support.programs import PROGRAMS, ROOT

MANAGERS = ("npm10", "npm12", "pnpm10-hoisted", "pnpm12-hoisted", "uv")
RUNTIMES = PROGRAMS / "managers/windows-runtimes"
HOMES = PROGRAMS / "warm-homes"


def main():
    script = ROOT / ".ci/managers.py"
    stamp = HOMES / ".wine"
    if stamp.exists() and stamp.read_text() == f"{MANAGERS}{script.read_text()}":
        return
    trust = {
        name: windows_path(os.environ[name])
        for name in ("NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE")
        if name in os.environ
    }
    paths = map(windows_path, (script, PROGRAMS / "managers/windows", HOMES))
    with tempfile.TemporaryDirectory() as folder, Wine(Path(folder)).booted() as wine:
        command = (RUNTIMES / "python.exe", next(paths), "warm", *paths, "wine", *MANAGERS)
        wine.run(*command, env=trust | {"WINEPATH": windows_path(RUNTIMES)}, seconds=1800)
    stamp.write_text(f"{MANAGERS}{script.read_text()}")


if __name__ == "__main__":
    main()
