"""Who owns the state folder, on Windows, where any user may create folders in ProgramData."""

import ctypes
import os
import stat
import sys
from contextlib import suppress
from ctypes import byref, c_void_p, wintypes

from roster_cli.errors import CommandError

assert sys.platform == "win32"  # noqa: S101 - tells mypy to skip the rest elsewhere

from roster_agent.host.accounts_windows import advapi, check, kernel, process_sid, sid_text  # noqa: E402

SYSTEM_FOLDER = os.path.join(os.environ.get("PROGRAMDATA", r"C:\ProgramData"), "mcp-roster")
# For when a user holds our place in ProgramData open. Only an administrator can make this one.
SPARE_FOLDER = os.path.join(os.environ.get("PROGRAMFILES", r"C:\Program Files"), "mcp-roster-state")

_SYSTEM, _ADMINISTRATORS = "S-1-5-18", "S-1-5-32-544"
_FILE_OBJECT = _OWNER_INFORMATION = _SDDL_REVISION = 1
_ALREADY_EXISTS = 183
_REPARSE_POINT = 0x400


class _SecurityAttributes(ctypes.Structure):
    _fields_ = (("length", wintypes.DWORD), ("descriptor", c_void_p), ("inherit", wintypes.BOOL))


def has_service_rights() -> bool:
    return bool(ctypes.windll.shell32.IsUserAnAdmin())


def system_folder(suffix: str = "") -> str:
    return (SPARE_FOLDER if os.path.isdir(SPARE_FOLDER + suffix) else SYSTEM_FOLDER) + suffix


def take_back(suffix: str = "") -> None:
    """Move aside, unread, whatever a user put in the place of the service's folder."""
    path, public = system_folder(suffix), bool(suffix)
    with suppress(OSError):
        if _made(path, public):
            return
    with suppress(OSError):
        os.rename(path, f"{path}.planted-{os.urandom(4).hex()}")
        if _made(path, public):
            return
    claim(SPARE_FOLDER + suffix, public=public)


def claim(path: str, *, public: bool) -> None:
    """Make the folder with its own access list, or refuse one that another account made."""
    if not _made(path, public):
        raise CommandError(
            f"The state folder {path} is a link or was made by another account; "
            "move it away, or set MCP_ROSTER_STATE_DIR to a new one."
        )


def _made(path: str, public: bool) -> bool:
    me = process_sid(os.getpid())
    writers = ["SY", "BA"] if has_service_rights() else ["SY", "BA", me]
    rules = "".join(f"(A;OICI;FA;;;{sid})" for sid in writers)
    _create(path, f"D:P{rules}{'(A;OICI;FRFX;;;BU)' if public else ''}")
    status = os.lstat(path)
    plain = stat.S_ISDIR(status.st_mode) and not status.st_file_attributes & _REPARSE_POINT
    return plain and _owner(path) in (_SYSTEM, _ADMINISTRATORS, me)


def _create(path: str, sddl: str) -> None:
    descriptor = c_void_p()
    convert = advapi.ConvertStringSecurityDescriptorToSecurityDescriptorW
    check(convert(sddl, _SDDL_REVISION, byref(descriptor), None))
    attributes = _SecurityAttributes(ctypes.sizeof(_SecurityAttributes), descriptor, False)
    try:
        made = kernel.CreateDirectoryW(path, byref(attributes))
        check(made or ctypes.get_last_error() == _ALREADY_EXISTS)
    finally:
        kernel.LocalFree(descriptor)


def _owner(path: str) -> str:
    sid, descriptor = c_void_p(), c_void_p()
    if code := advapi.GetNamedSecurityInfoW(
        path, _FILE_OBJECT, _OWNER_INFORMATION, byref(sid), None, None, None, byref(descriptor)
    ):
        raise ctypes.WinError(code)
    try:
        return sid_text(sid)
    finally:
        kernel.LocalFree(descriptor)
