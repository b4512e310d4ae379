"""Walk for projects that no client has listed, past everything that is not the user's own work."""

import os
import time
from collections import deque
from collections.abc import Callable, Iterator

from roster_agent.discover.documents import Documents
from roster_agent.host.files.refusal import PLACEHOLDER, UnreadableError

MAX_DEPTH = 32
MAX_FOLDERS = 200_000
SETTLING_SECONDS = 2
_BROAD_DEPTH = 4

_INSTALLED = frozenset(
    {"node_modules", "bower_components", "site-packages", "dist-packages", "__pycache__", "Pods"}
)
_NOT_WORK = ("AppData", "Applications", "Library", "snap", "scoop", "go/pkg")
# A folder that holds one of these is an environment or a cache, whatever it is called.
_GENERATED = frozenset({"pyvenv.cfg", "conda-meta", "cachedir.tag"})
# Inside a project, these hold configs that are shown or shipped, and not used.
_SAMPLES = frozenset(
    {"example", "examples", "sample", "samples", "template", "templates"}
    | {"fixtures", "__fixtures__", "testdata", "vendor", "third_party", "third-party"}
)
_REMOTE = ("nfs", "cifs", "smb", "9p", "autofs", "davfs", "fuse.")
_PLUGIN_SOURCE = frozenset({".claude-plugin", ".codex-plugin", ".cursor-plugin"})
_MANIFESTS = frozenset({"package.json", "pyproject.toml", "go.mod", "cargo.toml", "composer.json"})


def walk(
    documents: Documents, root: str, marks: Callable[[set[str]], list[str]]
) -> Iterator[tuple[str, list[str]]]:
    """Each folder in whose names, in lower case, `marks` finds something. Follows no link.

    Most folders are dead ends, with no mark and nothing to enter. They are not listed again until
    their change time moves, which a new name in them must cause and their owner cannot undo.
    """
    skipped = {os.path.join(documents.home.path, *name.split("/")) for name in _NOT_WORK}
    remote = remote_mounts() - {root}
    # A change within one tick of the file system's clock might not move the time.
    settled = time.time_ns() - SETTLING_SECONDS * 10**9
    queue = deque([(root, "", 0, False, False, False)], MAX_FOLDERS)
    for _ in range(MAX_FOLDERS):
        if not queue or documents.out_of_time():
            return
        path, stamp, depth, in_repository, in_project, sample = queue.popleft()
        if (listing := _listing(documents, path, remote)) is None:
            continue
        names = set(map(str.lower, listing[0]))
        marked, folders = marks(names), sorted(filter(_worth_entering, listing[1]))
        if stamp and not marked and not folders:
            documents.dead_ends.append(stamp)
        plugin = not names.isdisjoint(_PLUGIN_SOURCE)
        # A home may itself be a repository of dotfiles.
        if depth:
            if not names.isdisjoint(_GENERATED):
                continue
            repository = ".git" in names
            sample = not repository and (sample or plugin)
            in_repository |= repository
            in_project = in_project or depth > 1 or repository or not names.isdisjoint(_MANIFESTS)
        if marked and not sample:
            yield path, marked
        prefix = path.rstrip(os.sep) + os.sep
        # A look at a mount point could wait for its server.
        local = [name for name in folders if prefix + name not in remote] if remote else folders
        stamps = _stamps(documents, path, local, settled)
        # Broad near the top, where projects are; then deep, while the parent folder is open.
        put = queue.append if depth < _BROAD_DEPTH else queue.appendleft
        for name in folders:
            if (stamp := stamps.get(name, "")) and stamp in documents.known_dead_ends:
                documents.dead_ends.append(stamp)
                continue
            shown = in_project and (name.lower() in _SAMPLES or (plugin and "plugins" in name))
            # Outside a repository the name may be an organisation's, with repositories below it.
            if prefix + name in skipped or (shown and in_repository):
                continue
            if depth == MAX_DEPTH:
                documents.note(path, f"its folders lie deeper than the limit of {MAX_DEPTH}")
                break
            put((prefix + name, stamp, depth + 1, in_repository, in_project, sample or shown))
    documents.note(root, f"the search stopped at its limit of {MAX_FOLDERS:,} folders")


def _listing(
    documents: Documents, path: str, remote: set[str]
) -> tuple[list[str], list[str]] | None:
    try:
        if path not in remote:
            return documents.reader.list_names(path)
        reason = "it is a network or cloud drive; to search it, add it to search_roots"
        documents.note_remote(path, reason)
    except UnreadableError as error:
        note = documents.note_remote if error.reason == PLACEHOLDER else documents.note
        note(path, error.reason)
    return None


def _stamps(documents: Documents, folder: str, names: list[str], settled: int) -> dict[str, str]:
    found = documents.reader.statuses(folder, names) if names else {}
    return {
        name: f"{status.st_dev}:{status.st_ino}:{status.st_ctime_ns}"
        for name, status in found.items()
        if 0 < status.st_ctime_ns < settled
    }


def remote_mounts(table: str = "/proc/self/mounts") -> set[str]:
    """On Linux, the mount points where a walk would mean network traffic."""
    if not os.path.exists(table):
        return set()
    with open(table, "rb") as file:
        rows = [os.fsdecode(line).split(" ") for line in file]
    return {row[1].replace(r"\040", " ") for row in rows if row[2].startswith(_REMOTE)}


def _worth_entering(name: str) -> bool:
    if name.startswith("."):
        return name == ".worktrees"
    return name not in _INSTALLED and not name.endswith((".app", ".photoslibrary"))
