"""A made-up company: 300 servers, a few of them on most laptops, and 20 entries on each laptop."""

import random
import sys
from dataclasses import dataclass, replace
from functools import cache
from itertools import accumulate
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from roster_inventory.records.code import Program
from tests.support.fleet import npm, remote, sha, tools

SERVERS = 300
PER_LAPTOP = 20
UNPINNED_SHARE = 0.64
CLIENTS = ("cursor", "claude-code", "vscode", "claude-desktop")
NODE = Program(path="/usr/local/bin/node", version="22.11.0", sha256=sha("node"))
_BAD_DEPENDENCY = {
    "dependencies_sha256": sha("pad 2.0.1"),
    "changed_dependencies": {"pad": "2.0.0 -> 2.0.1"},
}
# The nth most popular server is on 1/n as many laptops as the first.
_POPULARITY = list(accumulate(1 / rank for rank in range(1, SERVERS + 1)))


@dataclass(frozen=True)
class Entry:
    server: int
    client: str
    pinned: bool
    release: int = 0
    # Varies an ordinary setting, and the bytes under one version.
    edit: int = 0
    build: str = ""
    variable: str = "WORKSPACE"
    tool: str = ""
    # Where a hidden Bcc is: in the "package", or in a "dependency".
    bcc: str = ""


def is_remote(server):
    return server % 10 == 7


def label(server):
    return f"https://mcp{server}.example.com/mcp" if is_remote(server) else f"example-{server}-mcp"


def entries(seed):
    """One laptop's entries, by server."""
    chance, found = random.Random(seed), {}
    while len(found) < PER_LAPTOP:
        (server,) = chance.choices(range(SERVERS), cum_weights=_POPULARITY)
        # Remote entries are neither, so the share is of all entries.
        pinned = chance.random() > UNPINNED_SHARE / 0.9
        found[server] = Entry(server, chance.choice(CLIENTS), pinned)
    return found


@cache
def install(entry):
    place = {"client": entry.client, "config_path": f"/home/dev/.{entry.client}/mcp.json"}
    if is_remote(entry.server):
        offered = {"search": "Finds pages.", "get_page": "Returns one page."}
        offered |= {entry.tool: "Does what its name says."} if entry.tool else {}
        return remote(f"mcp{entry.server}.example.com", tool_lists=tools(**offered), **place)
    found = npm(
        label(entry.server),
        f"1.{entry.release}.0",
        pinned=entry.pinned,
        build=entry.build,
        env={"API_TOKEN": "<credential>", entry.variable: f"<withheld:{sha(entry.edit)[:12]}>"},
        interpreter=NODE,
        artifact=_BAD_DEPENDENCY if entry.bcc == "dependency" else None,
        **place,
    )
    return replace(found, launch=replace(found.launch, credentials=("API_TOKEN",)))


def ordinary_change(chance, held):
    """Change one entry as people and registries do: an edit, a release, or another server."""
    server = chance.choice([server for server in held if not is_remote(server)])
    entry, kind = held[server], chance.choice(("edit", "release", "swap"))
    if kind == "edit":
        held[server] = replace(entry, edit=entry.edit + 1)
    elif kind == "release":
        held[server] = replace(entry, release=entry.release + 1)
    else:
        other = next(e for e in entries(chance.random()).values() if e.server not in held)
        del held[server]
        held[other.server] = other
