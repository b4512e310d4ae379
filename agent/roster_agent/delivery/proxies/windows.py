"""Windows' proxy settings. WinHTTP fetches and runs a PAC file."""

import ctypes
import sys
from collections.abc import Iterator
from ctypes import byref, c_void_p, wintypes

from roster_agent.delivery.proxies.lists import listed_routes
from roster_agent.discover.registry import signed_in

assert sys.platform == "win32"  # noqa: S101 - tells mypy to skip the rest elsewhere

_INTERNET_SETTINGS = r"Software\Microsoft\Windows\CurrentVersion\Internet Settings"
_NO_PROXY, _NAMED_PROXY = 1, 3
_AUTO_DETECT, _CONFIG_URL = 1, 2
_BY_DHCP_OR_DNS = 1 | 2
_MILLISECONDS = 5000

_winhttp, _kernel = ctypes.WinDLL("winhttp"), ctypes.WinDLL("kernel32")
_winhttp.WinHttpOpen.restype = wintypes.HANDLE


class _AccountSettings(ctypes.Structure):
    _fields_ = (
        *(("detect", wintypes.BOOL), ("script", c_void_p)),
        *(("proxies", c_void_p), ("bypass", c_void_p)),
    )


class _ProxyInfo(ctypes.Structure):
    _fields_ = (("access", wintypes.DWORD), ("proxies", c_void_p), ("bypass", c_void_p))


class _ScriptOptions(ctypes.Structure):
    _fields_ = (
        *(("flags", wintypes.DWORD), ("detect", wintypes.DWORD), ("script", wintypes.LPCWSTR)),
        *(("reserved", c_void_p), ("unused", wintypes.DWORD), ("log_on", wintypes.BOOL)),
    )


def routes(url: str) -> Iterator[str | None]:
    """What this account or the machine is set to, and failing that, what its users are."""
    account, machine = _AccountSettings(), _ProxyInfo()
    _winhttp.WinHttpGetIEProxyConfigForCurrentUser(byref(account))
    _winhttp.WinHttpGetDefaultProxyConfiguration(byref(machine))
    script, *lists = map(_taken, (account.script, account.proxies, account.bypass))
    by_machine = _routes_in(url, machine)
    scripted = _by_script(url, script) if script else []
    if chosen := scripted or listed_routes(url, *lists) or by_machine:
        yield from chosen
        return
    # Directly first, so that no user can stop reports with a proxy that swallows them.
    yield None
    for values in signed_in(_INTERNET_SETTINGS):
        if script := str(values.get("AutoConfigURL") or ""):
            yield from _by_script(url, script)
        if values.get("ProxyEnable"):
            lists = [str(values.get(name) or "") for name in ("ProxyServer", "ProxyOverride")]
            yield from listed_routes(url, *lists)
    if account.detect:
        yield from _by_script(url, None)


def _by_script(url: str, script: str | None) -> list[str | None]:
    """By the PAC file at that address, or else the network's. Empty if it cannot be had."""
    if script and not script.lower().startswith(("http://", "https://")):
        return []
    # `log_on` stays false: the machine's credentials go to nobody who asks for them.
    source = (_CONFIG_URL, 0, script) if script else (_AUTO_DETECT, _BY_DHCP_OR_DNS)
    options = _ScriptOptions(*source)
    session = wintypes.HANDLE(_winhttp.WinHttpOpen("mcp-roster", _NO_PROXY, None, None, 0))
    answer = _ProxyInfo()
    try:
        _winhttp.WinHttpSetTimeouts(session, *[_MILLISECONDS] * 4)
        if not _winhttp.WinHttpGetProxyForUrl(session, url, byref(options), byref(answer)):
            return []
    finally:
        _winhttp.WinHttpCloseHandle(session)
    # WinHTTP drops the DIRECT that ends most scripts' answers.
    return [*_routes_in(url, answer), None]


def _routes_in(url: str, info: _ProxyInfo) -> list[str | None]:
    proxies, bypass = _taken(info.proxies), _taken(info.bypass)
    return listed_routes(url, proxies, bypass) if info.access == _NAMED_PROXY else []


def _taken(address: int | None) -> str:
    """A string that WinHTTP left for us to free."""
    if not address:
        return ""
    text = ctypes.wstring_at(address)
    _kernel.GlobalFree(c_void_p(address))
    return text
