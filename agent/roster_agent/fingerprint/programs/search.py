"""Finding a command the way its client would. The agent's own PATH is seldom the client's."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import lru_cache

from roster_agent.discover.registry import search_path
from roster_agent.fingerprint.reading.disk import Disk, NoCodeError

_HOME_FOLDERS = (
    *(".local/bin", ".cargo/bin", ".bun/bin", ".deno/bin", ".volta/bin", ".pyenv/shims"),
    *(".asdf/shims", ".local/share/mise/shims", ".local/share/pnpm", "Library/pnpm"),
    *(".npm-global/bin", ".nix-profile/bin", ".docker/bin", ".dotnet/tools", "go/bin", "bin"),
    *("AppData/Roaming/npm", "AppData/Local/pnpm", "AppData/Local/Volta/bin", "scoop/shims"),
    *("AppData/Local/Microsoft/WinGet/Links", ".local/share/fnm/aliases/default/bin"),
    *("Library/Application Support/fnm/aliases/default/bin", ".fnm/aliases/default/bin"),
    *("AppData/Roaming/fnm/aliases/default", ".nodenv/shims", ".proto/shims", "n/bin", ".yarn/bin"),
    *("Library/pnpm/bin", ".local/share/pnpm/bin", "AppData/Local/pnpm/bin", ".pixi/bin"),
    *(".rd/bin", ".orbstack/bin"),
    *(f"{name}/bin" for name in ("miniconda3", "anaconda3", "miniforge3", "mambaforge")),
    *("opt/miniconda3/bin", "opt/anaconda3/bin"),
)
# A folder, how its children for each version begin, and the folder of commands inside those.
_VERSIONED_FOLDERS = (
    ("~/Library/Python", "3", "bin"),
    ("~/AppData/Local/Programs/Python", "Python3", ""),
    ("~/AppData/Local/Programs/Python", "Python3", "Scripts"),
    ("~/AppData/Roaming/Python", "Python3", "Scripts"),
    ("/Library/Frameworks/Python.framework/Versions", "3", "bin"),
    # Homebrew links none of these into its own `bin`.
    *(
        (f"{prefix}/opt", *formula)
        for prefix in ("/opt/homebrew", "/usr/local")
        for formula in (("node@", "bin"), ("python@", "libexec/bin"), ("openjdk", "bin"))
    ),
)
_SYSTEM_FOLDERS = (
    (
        *(r"C:\Program Files\nodejs", r"C:\Program Files\Docker\Docker\resources\bin"),
        *(r"C:\Program Files\dotnet", r"C:\Windows\System32", r"C:\Windows"),
    )
    if os.name == "nt"
    else (
        *("/opt/homebrew/bin", "/usr/local/bin", "/opt/local/bin", "/usr/bin", "/bin", "/snap/bin"),
        *("/home/linuxbrew/.linuxbrew/bin", "/usr/local/go/bin", "/usr/local/share/dotnet"),
        *("/opt/podman/bin", "/Applications/Docker.app/Contents/Resources/bin"),
        *("/opt/miniconda3/bin", "/opt/anaconda3/bin", "/nix/var/nix/profiles/default/bin"),
    )
)
_WINDOWS_SUFFIXES = (".exe", ".cmd", ".bat", ".com")


def command_name(path: str) -> str:
    """`C:\\tools\\NPX.cmd` is `npx`."""
    name = re.split(r"[/\\]", path)[-1].lower()
    return name[:-4] if name.endswith(_WINDOWS_SUFFIXES) else name


def by_version(name: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d{1,9}", name)]


def absolute(disk: Disk, path: str, cwd: str | None) -> str:
    """Where a path from a config points. A client without a project starts servers in the home."""
    if disk.home.platform == "windows":
        path = path.replace("\\", os.sep)
    if path == "~" or path.startswith(("~/", "~" + os.sep)):
        path, cwd = path[2:], None
    return _joined(cwd or disk.home.path, path)


@lru_cache(maxsize=1024)
def _joined(folder: str, path: str) -> str:
    return os.path.normpath(os.path.join(folder, path))


class CommandSearch:
    def __init__(self, disk: Disk) -> None:
        self._disk = disk
        self._usual: list[str] | None = None

    def find(self, command: str, env: Mapping[str, str], cwd: str | None) -> str | None:
        """The command's path, before any link is followed."""
        if "/" in command or "\\" in command:
            path = absolute(self._disk, command, cwd)
            self._disk.watch.add(path)
            return next(filter(self._disk.is_file, self._spellings(path)), None)
        listed = next((value for name, value in env.items() if name.upper() == "PATH"), "")
        first = [absolute(self._disk, part, cwd) for part in listed.split(os.pathsep) if part]
        return self._disk.once(
            ("command", command, *first),
            lambda: self._along([*first, *self._usual_folders()], command),
        )

    def _along(self, folders: list[str], command: str) -> str | None:
        for folder in filter(self._disk.is_folder, folders):
            for path in self._spellings(os.path.join(folder, command)):
                # A copy that appears earlier on the PATH takes over.
                self._disk.watch.add(path)
                status = self._disk.stat(path)
                runs = status and (status.st_mode & 0o111 or self._disk.home.platform == "windows")
                if runs and self._disk.is_file(path):
                    return path
        return None

    def _spellings(self, path: str) -> list[str]:
        if self._disk.home.platform == "windows" and not path.lower().endswith(_WINDOWS_SUFFIXES):
            return [*(path + suffix for suffix in _WINDOWS_SUFFIXES), path]
        return [path]

    def _usual_folders(self) -> list[str]:
        if self._usual is None:
            home = self._disk.home
            users = home.environ.get("PATH", "").split(os.pathsep)
            agents = os.environ.get("PATH", "").split(os.pathsep) if home.confined else []
            known = [*map(self._disk.in_home, _HOME_FOLDERS), *self._nvm_default()]
            folders = [*users, *self._registered(), *known, *agents, *_SYSTEM_FOLDERS]
            self._usual = list(filter(os.path.isabs, [*folders, *self._versioned()]))
        return self._usual

    def _registered(self) -> list[str]:
        """On Windows, the PATH that the user's programs start with."""
        if os.name != "nt":
            return []
        machine, user = search_path(self._disk.home)
        # Signing out must not make another launcher the one that is found.
        if user is None:
            user = self._disk.cache.get("user's PATH") or []
        self._disk.cache.put("user's PATH", user)
        return [*machine, *user]

    def _versioned(self) -> Iterator[str]:
        for parent, prefix, inner in _VERSIONED_FOLDERS:
            with suppress(NoCodeError):
                found = self._disk.children(absolute(self._disk, parent, None), prefix)
                for folder in sorted(found, key=by_version, reverse=True):
                    yield os.path.join(folder, inner)

    def _nvm_default(self) -> list[str]:
        root = self._disk.in_home(".nvm/versions/node")
        try:
            alias = self._disk.text(self._disk.in_home(".nvm/alias/default")).strip()
            installed = sorted(self._disk.names(root), key=by_version)
        except NoCodeError:
            return []
        chosen = [name for name in installed if f"{name}.".startswith(f"v{alias.lstrip('v')}.")]
        return [os.path.join(root, name, "bin") for name in (chosen or installed)[-1:]]
