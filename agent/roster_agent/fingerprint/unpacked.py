"""Go modules and .NET tools, which their caches keep unpacked in a folder per version."""

import os
import re

from roster_agent.fingerprint.programs.search import by_version
from roster_agent.fingerprint.reading import trees
from roster_agent.fingerprint.start import Found, Start, listed


def go_module(start: Start) -> Found:
    caches = (start.variable("GOMODCACHE"), start.below("GOPATH", "pkg", "mod"), "~/go/pkg/mod")
    cache = start.folders(*caches)[0]
    # The cache writes `A` as `!a`, and a command may lie anywhere inside its module.
    parts = re.sub(
        "[A-Z]", lambda letter: f"!{letter[0].lower()}", start.plan.packages[0].name
    ).split("/")
    copies = {
        folder: folder.rpartition("@")[2]
        for length in range(len(parts))
        for folder in start.disk.children(os.path.join(cache, *parts[:length]), f"{parts[length]}@")
    }
    return _newest(start, copies, os.path.join(cache, parts[0]))


def dotnet_tool(start: Start) -> Found:
    cache = start.folders(start.variable("NUGET_PACKAGES"), "~/.nuget/packages")[0]
    shelf = os.path.join(cache, start.plan.packages[0].name.lower())
    return _newest(
        start, {each: os.path.basename(each) for each in start.disk.children(shelf)}, shelf
    )


def _newest(start: Start, copies: dict[str, str], expected: str) -> Found:
    disk, pinned = start.disk, start.plan.pin == "pinned"
    wanted = (start.plan.packages[0].requested or "").strip("[]").lower()
    # Go names a commit's version after its first twelve digits.
    fitting = [
        f for f, v in copies.items() if not pinned or v == wanted or v.endswith(f"-{wanted[:12]}")
    ]
    if not fitting:
        raise disk.absent(expected)
    folder, *others = sorted(fitting, key=lambda each: by_version(copies[each]), reverse=True)
    disk.watch.add(os.path.dirname(folder))
    listing = trees.own_files(disk, folder, trees.walk(disk, folder, ".nupkg.metadata".__eq__))
    return listed(
        listing,
        folder,
        kind="package",
        path=folder,
        version=copies[folder],
        confidence="exact" if pinned else "inferred",
        alternatives=tuple(others),
    )
