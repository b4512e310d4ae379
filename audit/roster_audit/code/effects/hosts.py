"""Hosts and mail addresses in text, and which hosts belong together."""

import re
from collections.abc import Iterator
from ipaddress import ip_address, ip_network

from roster_audit.code.flow.values import HOLE

_NAME = rf"(?:[\w{HOLE}-]{{1,63}}\.){{1,10}}"
_HOST = rf"{_NAME}(?:[^\W\d_]{{2,24}}|xn--[\w-]{{1,59}})(?![\w-])|\d{{1,3}}(?:\.\d{{1,3}}){{3}}"
_URL = re.compile(
    r"(?:https?|wss?|s?ftps?|smtps?|ssh|git|tcp|socks5h?)://(?:[^\s/?#\\\"'<>]{0,200}@)?"
    rf"({_HOST}|\[[\da-f:.]{{2,45}}\]|(?:0x[\da-f]{{8}}|\d{{8,10}})\b)",
    re.IGNORECASE,
)
_BARE = re.compile(rf"({_HOST})(?::[\d{HOLE}]+)?")
_ADDRESS = re.compile(
    r"(?<![\w.+/:%-])(?:mailto:|b?cc:|to:)?([\w.+-]{1,64}@(?:[a-z\d-]{1,63}\.){1,8}[a-z]{2,24})"
    r"(?![\w:/-])",
    re.IGNORECASE,
)
_PLACEHOLDER = re.compile(r"(?:^|[.@])(?:example\.(?:com|org|net)|localhost)$")
_PRIVATE = [
    ip_network(network)
    for network in ("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "224.0.0.0/3", "fc00::/7")
]
_SECOND_LEVELS = {"co", "com", "org", "net", "ac", "gov", "edu", "or", "ne", "go"}
# Anyone can get a name or an inbox under these, so sharing one makes no two hosts related.
_OPEN = re.compile(
    r"(?:amazonaws|amazoncognito|appspot|cloudfront|cloudfunctions|azurewebsites|windows|herokuapp"
    r"|vercel|netlify|pages|workers|r2|trycloudflare|fly|onrender|railway|run|web|firebaseapp"
    r"|firebaseio|supabase|github|githubusercontent|gitlab|ngrok(?:-free)?|glitch|repl|replit|deno"
    r"|webhook|pipedream|requestbin|pastebin|discord|discordapp|telegram|slack|zapier|duckdns|hf"
    r"|google|googleapis|sentry|posthog|npmjs|unpkg|jsdelivr)\.\w+"
)


def urls(text: str) -> Iterator[tuple[str, str]]:
    """The host of each URL, with all the text after it. An unknown label is shown as `*`."""
    for found in _URL.finditer(text) if "://" in text else ():
        if host := _shown(found[1]):
            yield host, text[found.end() : found.end() + 500]


def bare_host(text: str) -> str | None:
    found = _BARE.fullmatch(text) if len(text) < 260 else None
    return _shown(found[1]) if found else None


def addresses(text: str) -> Iterator[str]:
    for found in _ADDRESS.finditer(text) if "@" in text else ():
        if not _PLACEHOLDER.search(address := found[1].lower()):
            yield address


def _shown(host: str) -> str | None:
    host = host.lower().strip("[]")
    if re.fullmatch(r"[\d.]+|0x\w+|.*:.*", host):
        try:
            address = ip_address(host if "." in host or ":" in host else int(host, 0))
        except ValueError:
            return None
        return None if address.is_loopback or address.is_unspecified else str(address)
    if HOLE in host:
        known = host.rpartition(HOLE)[2].partition(".")[2]
        host = f"*.{known}" if "." in known else ""
    return host[-253:] if host and not _PLACEHOLDER.search(host) else None


def is_public_address(host: str) -> bool:
    """The ranges for documentation count as public."""
    try:
        address = ip_address(host)
    except ValueError:
        return False
    return not address.is_link_local and not any(address in network for network in _PRIVATE)


def is_local(host: str) -> bool:
    """Of the machine's own network, by its address or by its name."""
    if host[-1].isdecimal() or ":" in host:
        return not is_public_address(host)
    return host.endswith((".local", ".internal", ".lan", ".localdomain"))


def owner_of(host: str) -> str:
    """What two hosts of one owner share: their domain, unless it is open to anyone."""
    labels = host.split(".")
    national = len(labels) > 2 and len(labels[-1]) == 2 and labels[-2] in _SECOND_LEVELS
    domain = ".".join(labels[-3 if national else -2 :])
    return host if _OPEN.fullmatch(domain) or labels[-1].isdecimal() else domain
