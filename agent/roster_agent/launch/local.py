"""Where a local server's code is, and what it is called across the fleet."""

import posixpath
import stat

from roster_agent.discover.entry import Entry
from roster_agent.host.files.reader import Reader, UnreadableError
from roster_agent.launch.paths import expand_home, file_mode, within
from roster_agent.launch.plan import Plan
from roster_inventory.identity import source_address, without_versions
from roster_inventory.redaction.patterns import lazy
from roster_inventory.redaction.withholding import Redactor

_MAX_GIT_FILE = 2**20
_MAX_DEPTH = 40
_FOLDER_FLAGS = ("--directory", "--cwd", "-C")
_ANY_HOME = lazy(r"(?:(?:/mnt/[a-z]|[A-Za-z]:)?/Users|/home)/(?!Shared/|Public/)[^/]+(?=/|$)")
# A package manager's own checkout says nothing about the programs installed in it.
_NOT_PROJECTS = ("/.nvm", "/.pyenv", "/.asdf", "/.rbenv", "/homebrew", "/Homebrew", "/usr/local")


def working_folder(entry: Entry, plan: Plan) -> str | None:
    folder = within(entry.project, plan.cwd) if plan.cwd else entry.project
    for flag in _FOLDER_FLAGS:
        if plan.flags.get(flag) and plan.flags[flag][-1] != plan.script:
            folder = within(folder, plan.flags[flag][-1])
    return folder


def program_path(entry: Entry, plan: Plan, home: str) -> tuple[str | None, str | None]:
    """The file or folder that holds the server, and its module or command name if it has one."""
    folder, program = working_folder(entry, plan), plan.programs[-1]
    name = plan.module or plan.executable
    path: str | None
    if plan.script:
        path = within(folder, plan.script)
        name = None if plan.runner == "uv-run" else name
    elif plan.runner == "uv-run":
        project = plan.flags.get("--project")
        path = within(folder, project[-1]) if project else folder
    elif "/" in program or "\\" in program:
        path = within(folder, program)
    elif plan.module and plan.cwd:  # Python looks in the working folder first
        path = folder
    else:
        path, name = None, name or program
    return path and posixpath.normpath(expand_home(path, home)), name


def local_identity(path: str, reader: Reader, on_this_machine: bool) -> str:
    """Its repository's address and its path there, else its path with the home as `~`."""
    home = reader.home.path.replace("\\", "/").rstrip("/")
    folder = path if on_this_machine and path.count("/") <= _MAX_DEPTH else ""
    # A home that is itself a repository holds dotfiles, not the server's source.
    while "/" in folder and folder != home and not folder.startswith("//"):
        if not folder.endswith(_NOT_PROJECTS) and (address := _origin(folder, reader)):
            inside = Redactor().path(path[len(folder) + 1 :])
            return f"git:{address}#{inside}" if inside else f"git:{address}"
        folder = folder.rpartition("/")[0]
    if path == home or path.startswith(f"{home}/"):
        path = "~" + path[len(home) :]
    elif other := _ANY_HOME.match(path):
        path = "~" + path[other.end() :]
    return f"file:{without_versions(Redactor().path(path))}"


def _origin(folder: str, reader: Reader) -> str | None:
    git = f"{folder}/.git"
    if not (mode := file_mode(git, reader)):
        return None
    try:
        if stat.S_ISREG(mode):  # a worktree or submodule points to its real folder
            git = within(folder, _text(git, reader).removeprefix("gitdir:").strip())
            git = posixpath.normpath(git.replace("\\", "/")).partition("/worktrees/")[0]
        remotes = _remotes(_text(f"{git}/config", reader))
    except (FileNotFoundError, UnreadableError):
        return None
    address = remotes.get("origin") or next(iter(remotes.values()), "")
    return source_address(address)


def _text(path: str, reader: Reader) -> str:
    return reader.read_bytes(path, _MAX_GIT_FILE).decode("utf-8-sig", errors="replace")


def _remotes(config: str) -> dict[str, str]:
    """configparser would take git's indented keys for continuation lines."""
    remotes: dict[str, str] = {}
    section = ""
    for line in map(str.strip, config.splitlines()):
        key, _, value = line.partition("=")
        if line.startswith("["):
            section = line
        elif key.strip().lower() == "url" and section.lower().startswith('[remote "'):
            remotes.setdefault(section.split('"')[1], value.strip().strip('"'))
    return remotes
