"""Resolve paths with a user's rights, whatever rights the agent has.

Each step opens one name inside a folder that is already open and checked, and never lets the
kernel follow a link. Swapping a folder for a link between check and use therefore gains nothing.
"""

import errno
import os
import stat
import sys
from collections.abc import Sequence
from functools import cached_property

from roster_agent.host.files import refusal
from roster_agent.host.files.open_folders import Folder, OpenFolders
from roster_agent.host.files.refusal import UnreadableError
from roster_agent.host.home import Home
from roster_inventory.coverage import NO_FULL_DISK_ACCESS

assert sys.platform != "win32"  # noqa: S101

_READ = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK | os.O_NOCTTY
_LIST = _READ | os.O_DIRECTORY
# For a folder that may be passed through but not listed.
_PASS = getattr(os, "O_PATH", os.O_RDONLY) | os.O_NOFOLLOW | os.O_DIRECTORY
# Kernel files answer with the reader's rights, and a look below /net mounts a remote host.
_NEVER = frozenset({"/proc", "/sys", "/net"})
_SF_DATALESS = 0x40000000
_MAX_PATH = 4096
# Folders on the way to one file, and those that its links and `..` may lead through in all.
_MAX_DEPTH, _MAX_OPENED = 192, 2000


class Resolver:
    def __init__(self, home: Home) -> None:
        self._folders, self._opened = OpenFolders(), 0
        # For users who scan their own files, the kernel is the guard.
        self._uid = None if home.uid == os.geteuid() != 0 else home.uid
        self._home = home
        self._denied: frozenset[str] = frozenset()
        if sys.platform == "darwin":
            from roster_agent.host.files import macos

            macos.never_download()
            self._denied = macos.denied_folders(home.path)

    @cached_property
    def _way_home(self) -> frozenset[str]:
        """A home and the folders above it, which a mounted image may close to its owner."""
        path = os.path.realpath(self._home.path)
        if not os.path.isdir(path) or os.stat(path).st_uid != self._home.uid:
            return frozenset()
        names = path.split("/")
        return frozenset("/".join(names[: count + 1]) for count in range(len(names)))

    def status(self, path: str, follow: bool) -> tuple[str, os.stat_result]:
        folder, name, status = self._find(path, follow)
        return (folder.path or "/" if name == "." else f"{folder.path}/{name}"), status

    def read_link(self, path: str) -> str:
        folder, name, _ = self._find(path, follow=False)
        return os.readlink(name, dir_fd=folder.descriptor)

    def open_file(self, path: str) -> tuple[int, os.stat_result]:
        folder, name, seen = self._find(path, follow=True)
        # Merely opening a device can have effects.
        if not stat.S_ISREG(seen.st_mode):
            raise UnreadableError("it is not a regular file")
        self._admit_reading(seen)
        descriptor = os.open(name, _READ, dir_fd=folder.descriptor)
        status = os.fstat(descriptor)
        # Inode numbers are reused, so the open file is judged again.
        if not stat.S_ISREG(status.st_mode) or not self._may(status, 0o044):
            os.close(descriptor)
            raise UnreadableError("it was replaced while being opened")
        return descriptor, status

    def listing(self, path: str) -> refusal.Listing:
        folder = self._folder(self._checked(path).rstrip("/"), 0)
        self._admit_reading(folder.status)
        if folder.readable:
            return refusal.bounded_listing(folder.descriptor)
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))

    def statuses(self, path: str, names: Sequence[str]) -> dict[str, os.stat_result]:
        """Of names that `listing` gave, less those where a look would prompt or mount."""
        folder = self._folder(self._checked(path).rstrip("/"), 0)
        self._admit(folder, ".")
        if self._denied or not folder.path:
            paths = {name: f"{folder.path}/{name}".lower() for name in names}
            names = [n for n in names if paths[n] not in self._denied and paths[n] not in _NEVER]
        return {name: os.lstat(name, dir_fd=folder.descriptor) for name in names}

    def _admit_reading(self, status: os.stat_result) -> None:
        if getattr(status, "st_flags", 0) & _SF_DATALESS:
            raise UnreadableError(refusal.PLACEHOLDER)
        if not self._may(status, 0o044):
            raise UnreadableError(refusal.NOT_THEIRS)

    def _may(self, status: os.stat_result, everyone: int) -> bool:
        return self._uid in (None, status.st_uid) or status.st_mode & everyone == everyone

    def _checked(self, path: str) -> str:
        if not path.startswith("/") or len(path) > _MAX_PATH:
            raise refusal.absent()
        self._folders.begin()
        self._opened = 0
        return path

    def _find(self, path: str, follow: bool) -> tuple[Folder, str, os.stat_result]:
        for links in range(refusal.MAX_LINKS):
            parent, _, name = self._checked(path).rpartition("/")
            if name in ("", ".", ".."):
                folder = self._folder(path, links)
                return folder, ".", os.fstat(folder.descriptor)
            folder = self._folder(parent, links)
            self._admit(folder, name)
            status = os.stat(name, dir_fd=folder.descriptor, follow_symlinks=False)
            if not (follow and stat.S_ISLNK(status.st_mode)):
                return folder, name, status
            path = os.path.join(folder.path or "/", os.readlink(name, dir_fd=folder.descriptor))
        raise UnreadableError(refusal.LINK_LOOP)

    def _admit(self, folder: Folder, name: str) -> None:
        if not self._may(folder.status, 0o011) and f"{folder.path}/{name}" not in self._way_home:
            raise UnreadableError(refusal.NOT_THEIRS)

    def _folder(self, path: str, links: int) -> Folder:
        """Open a folder. Those on the way stay open under their real paths, for the next lookup."""
        names: list[str] = []
        while not (folder := self._folders.get(path)) and path:
            path, _, name = path.rpartition("/")
            names.append(name)
        folder = folder or self._root()
        while names:
            name = names.pop()
            if name == "..":
                self._admit(folder, name)
                names += folder.path.split("/")[-2::-1]
                folder = self._root()
            elif name not in ("", "."):
                step = self._enter(folder, name)
                if isinstance(step, Folder):
                    folder = step
                    continue
                if (links := links + 1) > refusal.MAX_LINKS:
                    raise UnreadableError(refusal.LINK_LOOP)
                names += step.split("/")[::-1]
                folder = self._root() if step.startswith("/") else folder
        return folder

    def _root(self) -> Folder:
        return self._folders.get("") or self._keep("", "/", None)

    def _enter(self, folder: Folder, name: str) -> Folder | str:
        """The folder of that name, or the text of the link that stands there."""
        path = f"{folder.path}/{name}"
        if known := self._folders.get(path):
            return known
        self._admit(folder, name)
        if path in _NEVER:
            raise UnreadableError("it leads into a kernel or network file system")
        if self._denied and path.lower() in self._denied:
            raise UnreadableError(NO_FULL_DISK_ACCESS)
        self._opened += 1
        if self._opened > _MAX_OPENED or path.count("/") > _MAX_DEPTH:
            raise UnreadableError("its path leads through too many folders")
        try:
            return self._keep(path, name, folder.descriptor)
        except (FileNotFoundError, PermissionError):
            raise
        except OSError:
            status = os.stat(name, dir_fd=folder.descriptor, follow_symlinks=False)
            if not stat.S_ISLNK(status.st_mode):
                raise
            return os.readlink(name, dir_fd=folder.descriptor)

    def _keep(self, path: str, name: str, parent: int | None) -> Folder:
        try:
            descriptor, readable = os.open(name, _LIST, dir_fd=parent), True
        except PermissionError:
            descriptor, readable = os.open(name, _PASS, dir_fd=parent), False
        return self._folders.keep(Folder(descriptor, path, os.fstat(descriptor), readable))
