"""Resolve paths on Windows, where the service reads as SYSTEM.

Links are read before they are followed, since even a look at a UNC path sends the machine's
credentials to its host. Access lists are not evaluated: a user's reach is taken to be their own
profile and whatever lies outside the other profiles and the system's private folders.
"""

import ntpath
import os
import stat
import sys

from roster_agent.host.files import refusal
from roster_agent.host.files.refusal import UnreadableError
from roster_agent.host.home import Home

# RECALL_ON_DATA_ACCESS and RECALL_ON_OPEN. Not OFFLINE, which `attrib` sets on any file.
_PLACEHOLDER = 0x400000 | 0x40000
_GENERIC_READ, _SHARE_ALL, _OPEN_EXISTING = 0x80000000, 1 | 2 | 4, 3
_JUNCTION = 0xA0000003
_PRIVATE = (
    *(r"Windows\System32\config", r"Windows\ServiceProfiles"),
    *(r"ProgramData\mcp-roster", r"Program Files\mcp-roster-state"),
)


def local_path(path: str) -> str:
    path = ntpath.normpath(path).removeprefix("\\\\?\\")
    if path.startswith(("\\\\", "UNC\\")):
        raise UnreadableError("it is on a network share or a device")
    if path[1:3] != ":\\":
        raise refusal.absent()
    return path


def within_reach(path: str, home: str) -> bool:
    path, home = (ntpath.normcase(item).rstrip("\\") + "\\" for item in (path, home))
    closed = [ntpath.normcase(f"{home[:3]}{folder}\\") for folder in ("Users", *_PRIVATE)]
    return path.startswith(home) or home.startswith(path) or not path.startswith(tuple(closed))


def _long(path: str) -> str:
    """Without this prefix, a path of over 259 characters is not found."""
    return "\\\\?\\" + path


def _is_link(status: os.stat_result) -> bool:
    return stat.S_ISLNK(status.st_mode) or getattr(status, "st_reparse_tag", 0) == _JUNCTION


def _require_on_disk(status: os.stat_result) -> None:
    if getattr(status, "st_file_attributes", 0) & _PLACEHOLDER:
        raise UnreadableError(refusal.PLACEHOLDER)


class Resolver:
    def __init__(self, home: Home) -> None:
        self._home = os.path.realpath(home.path)

    def status(self, path: str, follow: bool) -> tuple[str, os.stat_result]:
        for _ in range(refusal.MAX_LINKS):
            real, *names = local_path(path).rstrip("\\").split("\\")
            status = os.lstat(_long(real := real + "\\"))
            while names:
                status = os.lstat(_long(real := ntpath.join(real, names.pop(0))))
                if (link := _is_link(status)) and (names or follow):
                    path = ntpath.join(ntpath.dirname(real), os.readlink(_long(real)), *names)
                    break
                # A short name such as OTHERU~1 would hide whose folder it is.
                if "~" in ntpath.basename(real) and not link:
                    real = local_path(os.path.realpath(_long(real)))
                self._admit(real)
                if names:
                    _require_on_disk(status)
            else:
                return real, status
        raise UnreadableError(refusal.LINK_LOOP)

    def read_link(self, path: str) -> str:
        return os.readlink(_long(self.status(path, follow=False)[0]))

    def open_file(self, path: str) -> tuple[int, os.stat_result]:
        real, status = self._on_disk(path)
        if not stat.S_ISREG(status.st_mode):
            raise UnreadableError("it is not a regular file")
        descriptor = _open_shared(_long(real))
        try:
            self._admit(local_path(_final_path(descriptor)))
        except BaseException:
            os.close(descriptor)
            raise
        return descriptor, os.fstat(descriptor)

    def listing(self, path: str) -> refusal.Listing:
        entries, folders = refusal.bounded_listing(_long(self._on_disk(path)[0]))
        # A junction passes for a folder.
        junctions = {item.name for item in entries if _is_link(item.stat(follow_symlinks=False))}
        return entries, [name for name in folders if name not in junctions]

    def _on_disk(self, path: str) -> tuple[str, os.stat_result]:
        real, status = self.status(path, follow=True)
        _require_on_disk(status)
        return real, status

    def _admit(self, path: str) -> None:
        if not within_reach(path, self._home):
            raise UnreadableError(refusal.NOT_THEIRS)


def _open_shared(path: str) -> int:
    """`os.open` would keep others from deleting or renaming the file."""
    if sys.platform != "win32":
        raise NotImplementedError
    import ctypes
    import msvcrt

    kernel = ctypes.windll.kernel32
    kernel.CreateFileW.restype = ctypes.c_ssize_t
    handle = kernel.CreateFileW(path, _GENERIC_READ, _SHARE_ALL, None, _OPEN_EXISTING, 0, None)
    if handle == -1:
        raise ctypes.WinError()
    return msvcrt.open_osfhandle(handle, os.O_RDONLY | os.O_NOINHERIT)


def _final_path(descriptor: int) -> str:
    """Where the open file really is, whatever happened to its path meanwhile."""
    if sys.platform != "win32":
        raise NotImplementedError
    import ctypes
    import msvcrt

    buffer = ctypes.create_unicode_buffer(32_768)
    handle = ctypes.c_void_p(msvcrt.get_osfhandle(descriptor))
    if not ctypes.windll.kernel32.GetFinalPathNameByHandleW(handle, buffer, len(buffer), 0):
        raise ctypes.WinError()
    return buffer.value
