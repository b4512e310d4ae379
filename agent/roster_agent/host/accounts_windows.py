"""Whose a process is, on Windows. Only a SID says, since a renamed account keeps its folder."""

import ctypes
import sys
from ctypes import byref, c_void_p, wintypes

assert sys.platform == "win32"  # noqa: S101 - tells mypy to skip the rest elsewhere

_TOKEN_USER = 1
_TOKEN_QUERY = 8
_QUERY_LIMITED_INFORMATION = 0x1000

advapi = ctypes.WinDLL("advapi32", use_last_error=True)
kernel = ctypes.WinDLL("kernel32", use_last_error=True)
kernel.OpenProcess.restype = wintypes.HANDLE


def process_sid(pid: int) -> str:
    process = wintypes.HANDLE(kernel.OpenProcess(_QUERY_LIMITED_INFORMATION, False, pid))
    check(process)
    token = wintypes.HANDLE()
    user, size = ctypes.create_string_buffer(256), wintypes.DWORD()
    try:
        check(advapi.OpenProcessToken(process, _TOKEN_QUERY, byref(token)))
        check(advapi.GetTokenInformation(token, _TOKEN_USER, user, len(user), byref(size)))
    finally:
        for handle in filter(None, (token, process)):
            kernel.CloseHandle(handle)
    return sid_text(c_void_p.from_buffer(user))


def sid_text(sid: c_void_p) -> str:
    text = wintypes.LPWSTR()
    check(advapi.ConvertSidToStringSidW(sid, byref(text)))
    try:
        return text.value or ""
    finally:
        kernel.LocalFree(text)


def check(succeeded: object) -> None:
    if not succeeded:
        raise ctypes.WinError(ctypes.get_last_error())
