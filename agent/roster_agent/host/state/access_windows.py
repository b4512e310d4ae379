"""Who owns the state folder, on Windows, where any user may create folders in ProgramData."""

import ctypes
import os
import sys
from ctypes import byref, c_void_p, wintypes

from roster_cli.errors import CommandError

assert sys.platform == "win32"  # noqa: S101 - tells mypy to skip the rest elsewhere

SYSTEM_FOLDER = os.path.join(os.environ.get("PROGRAMDATA", r"C:\ProgramData"), "mcp-roster")

_SYSTEM, _ADMINISTRATORS = "S-1-5-18", "S-1-5-32-544"
_FILE_OBJECT = _OWNER_INFORMATION = _TOKEN_USER = _SDDL_REVISION = 1
_TOKEN_QUERY = 8
_ALREADY_EXISTS = 183
_REPARSE_POINT = 0x400

_advapi = ctypes.WinDLL("advapi32", use_last_error=True)
_kernel = ctypes.WinDLL("kernel32", use_last_error=True)


class _SecurityAttributes(ctypes.Structure):
    _fields_ = (("length", wintypes.DWORD), ("descriptor", c_void_p), ("inherit", wintypes.BOOL))


def has_service_rights() -> bool:
    return bool(ctypes.windll.shell32.IsUserAnAdmin())


def claim(path: str, *, public: bool) -> None:
    """Make the folder with its own access list, or refuse one that another account made."""
    me = _own_sid()
    writers = ["SY", "BA"] if has_service_rights() else ["SY", "BA", me]
    rules = "".join(f"(A;OICI;FA;;;{sid})" for sid in writers)
    _create(path, f"D:P{rules}{'(A;OICI;FRFX;;;BU)' if public else ''}")
    linked = os.lstat(path).st_file_attributes & _REPARSE_POINT
    if linked or _owner(path) not in (_SYSTEM, _ADMINISTRATORS, me):
        raise CommandError(
            f"The state folder {path} is a link or was made by another account; "
            "move it away, or set MCP_ROSTER_STATE_DIR to a new one."
        )


def _create(path: str, sddl: str) -> None:
    descriptor = c_void_p()
    convert = _advapi.ConvertStringSecurityDescriptorToSecurityDescriptorW
    _check(convert(sddl, _SDDL_REVISION, byref(descriptor), None))
    attributes = _SecurityAttributes(ctypes.sizeof(_SecurityAttributes), descriptor, False)
    try:
        made = _kernel.CreateDirectoryW(path, byref(attributes))
        _check(made or ctypes.get_last_error() == _ALREADY_EXISTS)
    finally:
        _kernel.LocalFree(descriptor)


def _owner(path: str) -> str:
    sid, descriptor = c_void_p(), c_void_p()
    if code := _advapi.GetNamedSecurityInfoW(
        path, _FILE_OBJECT, _OWNER_INFORMATION, byref(sid), None, None, None, byref(descriptor)
    ):
        raise ctypes.WinError(code)
    try:
        return _sid_text(sid)
    finally:
        _kernel.LocalFree(descriptor)


def _own_sid() -> str:
    token, this_process = wintypes.HANDLE(), wintypes.HANDLE(-1)
    _check(_advapi.OpenProcessToken(this_process, _TOKEN_QUERY, byref(token)))
    user, size = ctypes.create_string_buffer(256), wintypes.DWORD()
    try:
        _check(_advapi.GetTokenInformation(token, _TOKEN_USER, user, len(user), byref(size)))
    finally:
        _kernel.CloseHandle(token)
    return _sid_text(c_void_p.from_buffer(user))


def _sid_text(sid: c_void_p) -> str:
    text = wintypes.LPWSTR()
    _check(_advapi.ConvertSidToStringSidW(sid, byref(text)))
    try:
        return text.value or ""
    finally:
        _kernel.LocalFree(text)


def _check(succeeded: object) -> None:
    if not succeeded:
        raise ctypes.WinError(ctypes.get_last_error())
