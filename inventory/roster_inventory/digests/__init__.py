"""What a digest is made of. Laptops and the collector must agree on it to the byte.

Scheme 2 is today's. Each digest comes with its *former*: what scheme 1 makes of the same files.
That is how a decision made under scheme 1 is recognised, and a swap across the upgrade is seen.
"""

import hashlib
import re
from collections.abc import Collection, Mapping
from typing import NamedTuple

from roster_inventory.digests.selection import select

SCHEME = 2
_WHEEL_DATA = r"^[^/]+\.data/(purelib|platlib)/"


class Digests(NamedTuple):
    current: str
    former: str


def total(files: Mapping[str, str]) -> str:
    """A digest of names and contents alone, so that it is the same wherever the files lie."""
    listing = "".join(f"{digest}  {name}\0" for name, digest in sorted(files.items()))
    return hashlib.sha256(listing.encode("utf-8", "surrogatepass")).hexdigest()


def with_unix_shebang(head: bytes) -> bytes:
    """Some package managers rewrite a command's first line if it ends in CRLF."""
    if not head.startswith(b"#!"):
        return head
    return re.sub(rb"\A(#![^\r\n]*)\r\n", rb"\1\n", head)


def as_committed(content: bytes) -> bytes:
    """Undo git's `autocrlf`. Text with mixed line endings is not git's work, and stays."""
    converted = b"\0" not in content and content.count(b"\n") == content.count(b"\r\n")
    return content.replace(b"\r\n", b"\n") if converted else content


def npm_digests(files: Mapping[str, bytes], executable: Collection[str] = ()) -> Digests:
    """Of an npm package, from each file's path inside it. Modes matter only for data files."""
    own = {
        name: content
        for name, content in files.items()
        if not name.startswith(("node_modules/", ".git/")) and not is_bytecode(name)
    }
    modes = {name: 0o755 if name in executable else 0o644 for name in own}
    chosen = select(modes, lambda name, size: own[name][:size])
    # Scheme 1 took files as npm leaves them, and npm rewrites only those that the manifest names.
    manifest = own.get("package.json", b"").decode(errors="replace")
    former = {n: with_unix_shebang(own[n]) if n in manifest else own[n] for n in chosen.former}
    return Digests(
        total({name: _sha256(with_unix_shebang(own[name])) for name in chosen.code}),
        total({name: _sha256(content) for name, content in former.items()}),
    )


def wheel_digests(files: Mapping[str, bytes]) -> Digests:
    """Of a wheel, from each file's path inside it. Both schemes count all that it installs."""
    installed = {}
    for name, content in files.items():
        top, _, rest = name.partition("/")
        if top.endswith(".data") and rest.startswith("scripts/"):
            # The installer writes its own Python into the first line.
            body = re.sub(rb"\A#!pythonw?[^\n]*\n", b"", content)
            installed[f"bin/{rest.removeprefix('scripts/')}"] = _sha256(body)
        elif top.endswith(".data") and not re.match(_WHEEL_DATA, name):
            continue
        elif rest == "entry_points.txt" or not (top.endswith(".dist-info") or is_bytecode(name)):
            installed[re.sub(_WHEEL_DATA, "", name)] = _sha256(content)
    return Digests(total(installed), total(installed))


def is_bytecode(name: str) -> bool:
    return "__pycache__/" in name and ".pyc" in name


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
