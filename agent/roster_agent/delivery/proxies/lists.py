"""Windows' lists of proxies and of hosts that bypass them, which its programs must read alone."""

import re
from fnmatch import fnmatchcase
from urllib.parse import urlsplit

_SEPARATORS = re.compile(r"[;,\s]+")
_MAX_PROXIES = 4


def listed_routes(url: str, proxies: str, bypass: str) -> list[str | None]:
    """`proxies` is `proxy:3128`, or `http=a:80;https=b:80`. Empty if none is for https."""
    pairs = [each.rpartition("=") for each in _SEPARATORS.split(proxies) if each]
    named = [address for scheme, _, address in pairs if scheme.lower() == "https"]
    named = named or [address for scheme, _, address in pairs if not scheme]
    if named and any(_matches(url, rule) for rule in _SEPARATORS.split(bypass.lower()) if rule):
        return [None]
    # Windows speaks plain http to a proxy, whatever stands before its name.
    return [f"http://{address.rpartition('://')[2]}" for address in named[:_MAX_PROXIES]]


def _matches(url: str, rule: str) -> bool:
    parts = urlsplit(url)
    host = parts.hostname or ""
    if rule == "<local>":
        return not set(host) & set(".:")
    host, rule = f"[{host}]" if ":" in host else host, rule.removeprefix("https://").rstrip("/")
    pattern = ("*" if rule.startswith(".") else "") + rule.replace("[", "[[]")
    return any(fnmatchcase(each, pattern) for each in (host, f"{host}:{parts.port or 443}"))
