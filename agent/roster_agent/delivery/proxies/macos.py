"""macOS's proxy settings. CFNetwork applies the bypass list, and fetches and runs a PAC file.

Nothing is released: the process that delivers reports is short-lived.
"""

import ctypes
import time
from collections.abc import Iterator
from ctypes import c_bool, c_char_p, c_double, c_long, c_uint32, c_void_p
from typing import Any

_SCRIPT_SECONDS = 5
_UTF_8 = 0x08000100
_LONG = 10

_core = ctypes.CDLL("/System/Library/Frameworks/CoreFoundation.framework/CoreFoundation")
_network = ctypes.CDLL("/System/Library/Frameworks/CFNetwork.framework/CFNetwork")
_Callback = ctypes.CFUNCTYPE(None, c_void_p, c_void_p, c_void_p)


def routes(url: str, settings: int | None = None) -> Iterator[str | None]:
    """`settings` is a CFDictionary in place of the system's."""
    settings = settings or _call("CFNetworkCopySystemProxySettings")
    target = _call("CFURLCreateWithString", None, _string(url), None)
    listed = settings and target and _call("CFNetworkCopyProxiesForURL", target, settings)
    found = False
    for route in _routes(listed, target):
        found = True
        yield route
    if not found:
        yield None


def _routes(proxies: int | None, target: int) -> Iterator[str | None]:
    for index in range(_call("CFArrayGetCount", proxies, result=c_long) if proxies else 0):
        proxy = _call("CFArrayGetValueAtIndex", proxies, c_long(index))
        kind = _text(_value(proxy, "kCFProxyTypeKey"))
        if kind == "kCFProxyTypeNone":
            yield None
        elif kind in ("kCFProxyTypeHTTP", "kCFProxyTypeHTTPS"):
            host, port = _text(_value(proxy, "kCFProxyHostNameKey")), c_long(80)
            if number := _value(proxy, "kCFProxyPortNumberKey"):
                _call("CFNumberGetValue", number, c_long(_LONG), ctypes.byref(port), result=c_bool)
            yield f"http://[{host}]:{port.value}" if ":" in host else f"http://{host}:{port.value}"
        elif script := _value(proxy, "kCFProxyAutoConfigurationURLKey"):
            yield from _routes(_run("URL", script, target), target)
        elif script := _value(proxy, "kCFProxyAutoConfigurationJavaScriptKey"):
            yield from _routes(_run("Script", script, target), target)


def _run(form: str, script: int, target: int) -> int | None:
    """The script's array of proxies, if it gives one in time."""
    answers: list[int | None] = []
    callback = _Callback(lambda _, found, __: answers.append(found and _call("CFRetain", found)))
    # A CFStreamClientContext, of which nothing is used.
    context = (c_void_p * 5)()
    name = f"CFNetworkExecuteProxyAutoConfiguration{form}"
    if not (source := _call(name, script, target, callback, context)):
        return None
    mode, deadline = _string("mcp-roster"), time.monotonic() + _SCRIPT_SECONDS
    _call("CFRunLoopAddSource", _call("CFRunLoopGetCurrent"), source, mode)
    while not answers and time.monotonic() < deadline:
        _call("CFRunLoopRunInMode", mode, c_double(0.1), c_bool(True))
    _call("CFRunLoopSourceInvalidate", source)
    return answers[0] if answers else None


def _call(name: str, *args: Any, result: Any = c_void_p) -> Any:
    """A plain number stands for a pointer."""
    function = getattr(_network if name.startswith("CFNetwork") else _core, name)
    function.restype = result
    return function(*(c_void_p(each) if isinstance(each, int) else each for each in args))


def _value(dictionary: int, key: str) -> Any:
    return _call("CFDictionaryGetValue", dictionary, c_void_p.in_dll(_network, key))


def _string(text: str) -> Any:
    return _call("CFStringCreateWithCString", None, c_char_p(text.encode()), c_uint32(_UTF_8))


def _text(string: int | None) -> str:
    buffer = ctypes.create_string_buffer(1024)
    if string:
        _call("CFStringGetCString", string, buffer, c_long(len(buffer)), c_uint32(_UTF_8))
    return buffer.value.decode()
