"""Build the laptop packages, with their checksums, licences and SBOMs. Runs on x86-64 Linux."""

import argparse
import hashlib
import platform
import re
import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from filelock import FileLock

import conda
import linux
import macos
import windows
from payload import Build, place
from programs import require
from roster_cli import __version__
from roster_cli.errors import CommandError
from targets import CACHE, INSTALLERS, LINUX, ROOT, TARGETS, Target

MAX_BYTES = 39_000_000
_SYSTEMS = {"linux": linux, "macos": macos, "windows": windows}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=_SYSTEMS, help="default: all three")
    parser.add_argument("--out", type=Path, default=ROOT / "dist", help="default: dist")
    parser.add_argument(
        "--version", default=__version__, help="for a rebuild that MDM must take as an upgrade"
    )
    args = parser.parse_args()
    try:
        build_all(args.only or list(_SYSTEMS), args.version, args.out.resolve())
    except CommandError as error:
        parser.exit(2, f"{error}\n")


def build_all(systems: list[str], version: str, out: Path) -> None:
    if not re.fullmatch(r"\d{1,2}\.\d{1,2}\.\d{1,4}", version, re.ASCII):
        raise CommandError("Give a version of three numbers, like 1.2.3: an MSI takes no other.")
    if (platform.system(), platform.machine()) != ("Linux", "x86_64"):
        raise CommandError("Every package is built on x86-64 Linux; use such a machine.")
    require(["micromamba", "uv", *(tool for name in systems for tool in _SYSTEMS[name].TOOLS)])
    targets = [target for target in TARGETS if target.system in systems]
    for folder in (CACHE, out):
        folder.mkdir(parents=True, exist_ok=True)
    with FileLock(CACHE / "lock"):
        print("Fetching the locked runtimes and tools...", flush=True)
        # Linux's interpreter compiles everyone's bytecode.
        for target in {LINUX, *targets}:
            conda.fetch(target)
        if "macos" in systems:
            macos.fetch_tools()
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(lambda target: _build(target, version, out), targets))
    _copy_scripts(version, out)
    _write_checksums(out)


def _build(target: Target, version: str, out: Path) -> None:
    with tempfile.TemporaryDirectory(prefix="mcp-roster-") as scratch:
        build = Build(target, version, Path(scratch), out)
        for package in _SYSTEMS[target.system].build_packages(build):
            size = package.stat().st_size
            print(f"{size / 1e6:5.1f} MB  {package}", flush=True)
            if size > MAX_BYTES:
                raise CommandError(f"{package.name} is over {MAX_BYTES / 1e6:.0f} MB; trim it.")


def _copy_scripts(version: str, out: Path) -> None:
    shutil.rmtree(out / "mdm-scripts", ignore_errors=True)
    for path in (INSTALLERS / "mdm-scripts").iterdir():
        name = path.name.removesuffix(".j2")
        place(f"mdm-scripts/{path.name}", out / "mdm-scripts" / name, version=version)


def _write_checksums(out: Path) -> None:
    files = sorted([*out.glob("mcp-roster-*"), *out.glob("mdm-scripts/*")])
    (out / "SHA256SUMS").write_text(
        "".join(
            f"{hashlib.sha256(path.read_bytes()).hexdigest()}  {path.relative_to(out)}\n"
            for path in files
        )
    )


if __name__ == "__main__":
    main()
