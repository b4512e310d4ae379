"""Have the Windows builds of npm, pnpm and uv install a server. `.ci/programs` runs this."""

import tempfile
from pathlib import Path

from tests.installers.wine import Wine, windows_path
from tests.support.programs import PROGRAMS, ROOT

MANAGERS = ("npm12", "uv", "pnpm10-hoisted", "pnpm12-hoisted")
RUNTIMES = PROGRAMS / "managers/windows-runtimes"
HOMES = PROGRAMS / "warm-homes"


def main():
    script = ROOT / ".ci/managers.py"
    stamp = HOMES / ".wine"
    if stamp.exists() and stamp.read_text() == f"{MANAGERS}{script.read_text()}":
        return
    # Node cannot connect under wine 8, so each manager installs from what Linux fetched.
    offline = {"OFFLINE_FROM": windows_path(HOMES), "WINEPATH": windows_path(RUNTIMES)}
    paths = map(windows_path, (script, PROGRAMS / "managers/windows", HOMES))
    with tempfile.TemporaryDirectory() as folder, Wine(Path(folder)).booted() as wine:
        command = (RUNTIMES / "python.exe", next(paths), "warm", *paths, "wine", *MANAGERS)
        wine.run(*command, env=offline, seconds=1800)
    # A program that wine cannot run may still exit with 0.
    assert all((HOMES / f"wine-{name}/.done-managers").exists() for name in MANAGERS)
    stamp.write_text(f"{MANAGERS}{script.read_text()}")


if __name__ == "__main__":
    main()
