"""A program's version, read from its bytes and the files around it."""

import os
import re
import zlib
from itertools import islice

from roster_agent.fingerprint.programs.search import command_name
from roster_agent.fingerprint.reading.disk import Disk, as_object, table, upwards, word
from roster_inventory.redaction.patterns import lazy

_NUMBER = rb"(\d{1,4}\.\d{1,4}\.\d{1,4}(?:-[0-9A-Za-z.]{1,30})?)"
# By program: a marker that the binary holds, and what follows it.
_EMBEDDED = {
    "node": (b"/download/release/v", _NUMBER + rb"/"),
    "bun": (b"bun-v", _NUMBER),
    "bunx": (b"bun-v", _NUMBER),
    "deno": (b"Deno/", _NUMBER + rb"\+"),
    "docker": (b"version.Version=", _NUMBER),
}
_GO_MODULE = (b"\nmod\t", rb"[^\t\n]{1,200}\tv" + _NUMBER)
_PE_PRODUCT = ("ProductVersion".encode("utf-16-le"), rb"\0{2,4}((?:[\d.]\0){3,30})")
# A Windows program with no product version may have one in its manifest, as uv has.
_PE_MANIFEST = (b"<assemblyIdentity ", rb'(?![^>]{0,400}Microsoft\.)[^>]{0,200}version="' + _NUMBER)
_WINDOW = 512

# Homebrew, nvm, mise, asdf, pyenv, volta, scoop and uv keep each version in a folder of its name.
_VERSION_FOLDER = lazy(
    r"[/\\](?:Cellar|Caskroom|versions|installs|image|apps|node-versions|python)"
    r"(?:[/\\][^/\\]+)??[/\\](?:v|cpython-)?(\d+\.\d+[\d._]*\d)[-/\\]"
)


def version_of(disk: Disk, path: str) -> str | None:
    """`path` is a real file. What its own bytes say comes first, as its neighbours outlive it."""
    name = command_name(path)
    embedded = disk.cache.remember(
        f"version:{path}", disk.stats(path), lambda: _embedded(disk, path, name)
    )
    return embedded or _from_neighbours(disk, path, name) or folder_version(path)


def _embedded(disk: Disk, path: str, name: str) -> str | None:
    magic = disk.read(path, 2)
    if magic == b"#!":
        return None
    markers = [_EMBEDDED.get(name, _GO_MODULE), *([_PE_PRODUCT, _PE_MANIFEST] * (magic == b"MZ"))]
    for marker, pattern in markers:
        tail = b""
        for chunk in disk.chunks(path):
            if match := re.search(re.escape(marker) + pattern, tail + chunk):
                return match[1].replace(b"\0", b"").decode()
            tail = chunk[-_WINDOW:]
    return _audited_version(disk, path) if name in ("uv", "uvx") else None


def _audited_version(disk: Disk, path: str) -> str | None:
    """cargo-auditable embeds a binary's crates as zlib-compressed JSON."""
    tail = b""
    for chunk in disk.chunks(path):
        data, tail = tail + chunk, chunk[-(2**16) :]
        for match in islice(re.finditer(b"\x78[\x01\x5e\x9c\xda]", data), 2000):
            try:
                packed = data[match.start() : match.start() + 2**16]
                crates = as_object(zlib.decompressobj().decompress(packed, 2**20)).get("packages")
            except zlib.error:
                continue
            for crate in map(table, crates if isinstance(crates, list) else []):
                if crate.get("root"):
                    return word(crate.get("version"))
    return None


def _from_neighbours(disk: Disk, path: str, name: str) -> str | None:
    prefix = os.path.dirname(os.path.dirname(path))
    if name == "node":
        header = disk.text(os.path.join(prefix, "include", "node", "node_version.h"))
        parts = re.findall(r"#define NODE_(?:MAJOR|MINOR|PATCH)_VERSION (\d+)", header)
        return ".".join(parts) or None
    if re.fullmatch(r"python[\d.]*", name):
        header = disk.text(os.path.join(prefix, "include", name, "patchlevel.h"))
        settings = disk.text(os.path.join(prefix, "pyvenv.cfg"))
        match = re.search(
            r'(?:PY_VERSION +"|version(?:_info)? = )(\d[\w.]{1,20})', header + settings
        )
        return match[1] if match else None
    for folder in islice(upwards(os.path.dirname(path)), 4):
        if folder.endswith(f".app{os.sep}Contents"):
            return plist_text(
                disk, os.path.join(folder, "Info.plist"), "CFBundleShortVersionString"
            )
        if "node_modules" in folder or "nodejs" in folder:
            manifest = disk.json(os.path.join(folder, "package.json"))
            if version := word(manifest.get("version")):
                return version
    return _from_distribution(disk, prefix, name) if name in ("uv", "uvx", "pipx") else None


def _from_distribution(disk: Disk, prefix: str, name: str) -> str | None:
    start = "pipx-" if name == "pipx" else "uv-"
    for library in disk.children(os.path.join(prefix, "lib"), "python3"):
        for folder in disk.names(os.path.join(library, "site-packages")):
            if folder.startswith(start) and folder.endswith(".dist-info"):
                return folder.removeprefix(start).removesuffix(".dist-info")
    return None


def folder_version(path: str) -> str | None:
    match = _VERSION_FOLDER.search(path)
    return match[1] if match else None


def plist_text(disk: Disk, path: str, key: str) -> str | None:
    match = re.search(rf"<key>{key}</key>\s*<string>([\w. ()-]{{1,60}})<", disk.text(path))
    return match[1] if match else None
