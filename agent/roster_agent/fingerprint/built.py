"""Code that arrives built: a binary, or the bundle that a client unpacked."""

import os
import struct

from roster_agent.fingerprint.npm import closure
from roster_agent.fingerprint.programs.system import system_build
from roster_agent.fingerprint.programs.versions import version_of
from roster_agent.fingerprint.python.environment import virtual
from roster_agent.fingerprint.reading import trees
from roster_agent.fingerprint.reading.disk import Disk, word
from roster_agent.fingerprint.start import Dependencies, Found, listed, with_dependencies
from roster_inventory.digests import is_bytecode
from roster_inventory.records.code import Artifact

_MANIFESTS = (
    "manifest.json",
    ".claude-plugin/plugin.json",
    "gemini-extension.json",
    "package.json",
)
_INSTALLED = ("node_modules", ".venv")
_MACHINES = {0x3E: "x86_64", 0xB7: "arm64", 0x01000007: "x86_64", 0x0100000C: "arm64"}
_MACHINES |= {0x8664: "x86_64", 0xAA64: "arm64"}


def read_binary(disk: Disk, path: str) -> Found:
    disk.watch.add(path)
    digest = disk.digest(path)
    artifact = Artifact(
        kind="binary",
        path=path,
        version=system_build(disk, path) or version_of(disk, path),
        sha256=digest,
        platform_tag=_platform(disk.read(path, 1024).ljust(1024, b"\0")),
    )
    folder, name = os.path.split(path)
    return Found(artifact=artifact, files={name: digest}, root=folder)


def _platform(head: bytes) -> str:
    if head.startswith(b"\x7fELF"):
        system, (machine,) = "linux", struct.unpack_from("<H", head, 18)
    elif head.startswith(b"\xcf\xfa\xed\xfe"):
        system, (machine,) = "macos", struct.unpack_from("<I", head, 4)
    elif head.startswith(b"MZ"):
        header = min(int.from_bytes(head[0x3C:0x40], "little"), 1000)
        system, (machine,) = "windows", struct.unpack_from("<H", head, header + 4)
    else:
        return "macos-universal" if head.startswith(b"\xca\xfe\xba\xbe") else ""
    return f"{system}-{_MACHINES.get(machine, hex(machine))}"


def read_bundle(disk: Disk, folder: str) -> Found:
    def is_skipped(name: str) -> bool:
        return name in (*_INSTALLED, ".git", "uv.lock") or is_bytecode(name)

    def dependencies() -> tuple[Dependencies, bool]:
        from roster_agent.fingerprint.python.dependencies import dependencies_of

        modules, venv = roots
        found, busy = closure.closure(disk, folder, {}, closure.installed_in(disk, modules))
        environment = virtual(disk, venv)
        more, also_busy = dependencies_of(environment, None) if environment else ({}, False)
        return found | more, busy or also_busy

    # Clients fetch plugins with git.
    listing = trees.own_files(disk, folder, trees.walk(disk, folder, is_skipped), checkout=True)
    versions = (word(disk.json(trees.join(folder, name)).get("version")) for name in _MANIFESTS)
    version = next(filter(None, versions), None)
    found = listed(listing, folder, kind="bundle", path=folder, version=version)
    roots = [os.path.join(folder, name) for name in _INSTALLED]
    return with_dependencies(disk, found, roots, dependencies) if disk.stats(*roots) else found
