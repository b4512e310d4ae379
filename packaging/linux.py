"""The deb and the rpm, from one tree and one set of scripts."""

import shutil
from pathlib import Path

from payload import Build, place, seal, stage
from programs import run

TOOLS = ("dpkg-deb", "rpmbuild", "strip")
UNITS = ("mcp-roster.service", "mcp-roster-enforce.path", "mcp-roster-enforce.service")


def build_packages(build: Build) -> list[Path]:
    root = build.scratch / "root"
    stage(build, root / "opt/mcp-roster")
    place("linux/mcp-roster", root / "usr/bin/mcp-roster")
    for unit in UNITS:
        place(f"linux/{unit}", root / "usr/lib/systemd/system" / unit)
    (root / "etc/mcp-roster").mkdir(parents=True)
    seal(root)
    return [_rpm(build, root), _deb(build, root)]


def _deb(build: Build, root: Path) -> Path:
    size = sum(path.lstat().st_size for path in root.rglob("*")) // 1024
    place("linux/control.j2", root / "DEBIAN/control", version=build.version, size=size)
    for script in ("postinst", "prerm", "postrm"):
        place(f"linux/{script}.j2", root / "DEBIAN" / script)
    seal(root / "DEBIAN")
    run("dpkg-deb", "--root-owner-group", "-Zxz", "-z2", "--build", root, build.output(".deb"))
    return build.output(".deb")


def _rpm(build: Build, root: Path) -> Path:
    top = build.scratch / "rpm"
    spec = place("linux/mcp-roster.spec.j2", top / "mcp-roster.spec", version=build.version)
    folders = {"_topdir": top, "_dbpath": top / "db", "_tmppath": top, "staged": root}
    macros = [f"--define={name} {path}" for name, path in folders.items()]
    run("rpmbuild", "-bb", "--quiet", "--target", build.target.processor, *macros, spec)
    shutil.move(next(top.glob("RPMS/*/*.rpm")), build.output(".rpm"))
    return build.output(".rpm")
