"""Installed packages: small ones laid out as npx and uv do, and real ones from warm homes."""

import base64
import hashlib
import io
import json
import os
import shutil
import subprocess
import sys
import tarfile

import pytest

from roster_agent.discover.entry import Entry
from roster_agent.discover.homes import given_home
from roster_agent.fingerprint.fingerprinter import Fingerprinter
from roster_agent.host.files.reader import Reader
from roster_agent.launch.understand import understand
from tests.support.programs import PROGRAMS

MEMORY = "@modelcontextprotocol/server-memory"
FILESYSTEM = "@modelcontextprotocol/server-filesystem@2025.8.21"
SITE = "lib/python3.11/site-packages"
CONSOLE_SCRIPT = """#!{python}
import sys
from {module} import main
if __name__ == "__main__":
    sys.exit(main())
"""


def warm_home(name):
    """A home in which a real launcher fetched a real server. Never write in it."""
    home = PROGRAMS / "warm-homes" / name
    if not any(home.glob(".done-*")):
        pytest.skip("needs the homes that launchers.sh and managers.sh in .ci/programs make")
    return home


def copy_warm(name, folder, home):
    """Copy a folder of a warm home over the same one in a scratch home."""
    (home / folder).mkdir(parents=True, exist_ok=True)
    subprocess.run(["cp", "-RPf", f"{warm_home(name) / folder}/.", home / folder], check=True)


def write(path, content="", mode=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    content = content if isinstance(content, str | bytes) else json.dumps(content)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    if mode:
        path.chmod(mode)
    return path


def link(path, target):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    path.symlink_to(target)


class Laptop:
    """A home, and the fingerprints that one scan after another takes in it."""

    def __init__(self, home, cache, platform="linux"):
        home.mkdir(parents=True, exist_ok=True)
        self.home, self.cache, self.platform = home, cache, platform

    def write(self, relative, content="", mode=None):
        return write(self.home / relative, content, mode)

    def code(self, command, *args, sweep=True, engine_socket=False, **fields):
        reader = Reader(given_home(str(self.home), self.platform))
        self.fingerprinter = Fingerprinter(
            reader, str(self.cache), engine_socket, sweep, key=b"a key"
        )
        entry = Entry(
            client="cursor",
            name="notes",
            scope="user",
            config_path=str(self.home / ".cursor/mcp.json"),
            command=str(command),
            args=tuple(map(str, args)),
            **fields,
        )
        code = self.fingerprinter.code(entry, understand(entry, reader))
        self.fingerprinter.save()
        return code

    def artifact(self, *line, **fields):
        code = self.code(*line, **fields)
        assert code.artifact, code.gaps
        return code.artifact

    def watches(self, path):
        return bool({str(path), str(path.parent)} & self.fingerprinter.watch)

    def npx_install(self, spec="notes-mcp", version="1.0.0", files=None, **manifest):
        """As npx leaves a package, with one dependency. Returns the package's folder."""
        root = self.home / ".npm/_npx" / hashlib.sha512(spec.encode()).hexdigest()[:16]
        shutil.rmtree(root, ignore_errors=True)
        package = npm_package(root, version, files, **manifest)
        integrity = self._cache_tarball(package)
        rows = {"node_modules/notes-mcp": {"version": version, "integrity": integrity}}
        write(root / "node_modules/.package-lock.json", {"packages": rows})
        write(root / "package.json", {"dependencies": {"notes-mcp": f"^{version}"}})
        return package

    def _cache_tarball(self, package):
        packed = io.BytesIO()
        with tarfile.open(fileobj=packed, mode="w:gz") as archive:
            archive.add(package, "package")
        digest = hashlib.sha512(packed.getvalue())
        name = digest.hexdigest()
        store = self.home / ".npm/_cacache/content-v2/sha512"
        write(store / name[:2] / name[2:4] / name[4:], packed.getvalue())
        return "sha512-" + base64.b64encode(digest.digest()).decode()

    def uvx_install(self, version="1.0.0", name="first"):
        """As uvx leaves an environment. Returns its site-packages."""
        root = self.home / ".cache/uv/archive-v0" / name
        site = virtual_environment(root, version)
        link(self.home / ".cache/uv/environments-v2/python" / name, f"../../archive-v0/{name}")
        return site


def npm_package(root, version="1.0.0", files=None, **manifest):
    modules = root / "node_modules"
    manifest = {
        "name": "notes-mcp",
        "version": version,
        "bin": {"notes-mcp": "dist/index.js"},
        "dependencies": {"pad": "^2.0.0"},
    } | manifest
    shipped = {
        "package.json": manifest,
        "dist/index.js": f"#!/usr/bin/env node\nrequire('./tools.json') // {version}",
        "dist/tools.json": ["read_note"],
        "prompts.txt": "Be brief.",
    }
    for name, content in (shipped | (files or {})).items():
        write(modules / "notes-mcp" / name, content, 0o755 if name == "dist/index.js" else None)
    write(modules / "pad/package.json", {"name": "pad", "version": "2.0.0"})
    write(modules / "pad/index.js", "module.exports = 1")
    link(modules / ".bin/notes-mcp", "../notes-mcp/dist/index.js")
    return modules / "notes-mcp"


def virtual_environment(root, version="1.0.0"):
    write(root / "pyvenv.cfg", "version_info = 3.11.2\n")
    link(root / "bin/python", os.path.realpath(sys.executable))
    script = CONSOLE_SCRIPT.format(python=root / "bin/python", module="notes_mcp")
    files = {
        "notes_mcp/__init__.py": f"def main():\n    print('notes {version}')\n",
        "notes_mcp/__main__.py": "from . import main\nmain()\n",
        "notes_mcp/tools.json": "[]",
        f"notes_mcp-{version}.dist-info/entry_points.txt": (
            "[console_scripts]\nnotes-mcp = notes_mcp:main\n"
        ),
        "../../../bin/notes-mcp": script,
    }
    distribution(root / SITE, "notes_mcp", version, files)
    distribution(root / SITE, "pad", "2.0.0", {"pad.py": "WIDTH = 1\n"})
    (root / "bin/notes-mcp").chmod(0o755)
    return root / SITE


def distribution(site, name, version, files):
    info = site / f"{name}-{version}.dist-info"
    write(info / "INSTALLER", "uv")
    write(info / "METADATA", f"Name: {name}\nVersion: {version}\n")
    for path, content in files.items():
        write(site / path, content)
    write(info / "RECORD", "".join(_record_row(site, path) for path in files))
    return info


def rewrite_record(site, name, *added):
    """Make RECORD agree with the files as they now are, as a careful attacker would."""
    (record,) = site.glob(f"{name}-*.dist-info/RECORD")
    paths = [row.partition(",")[0] for row in record.read_text().splitlines()]
    rows = (_record_row(site, path) for path in [*paths, *added] if (site / path).exists())
    record.write_text("".join(rows))


def _record_row(site, path):
    content = (site / path).read_bytes()
    digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")
    return f"{path},sha256={digest},{len(content)}\n"
