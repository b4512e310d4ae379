"""What installs share across the fleet: a server's identity, and the short id made from it.

An identity holds no version, no secret and nothing keyed to one device. Scheme 1 leaves out every
withheld word. In scheme 2, those that select a server count by their digest under the fleet's key.
"""

import hashlib
import string
from collections.abc import Iterable

from roster_inventory.records.install import Package
from roster_inventory.redaction.credentials import looks_generated, shaped_credentials
from roster_inventory.redaction.patterns import lazy
from roster_inventory.redaction.urls import WEB_PORTS, quoted, split_url
from roster_inventory.redaction.withholding import (
    CREDENTIAL,
    WITHHELD,
    Redactor,
    is_host,
    is_plain,
    keyed_digest,
)

SCHEME = 2

_PURL_TYPES = {"oci": "docker", "go": "golang"}
_DOCKER_HUB = ("docker.io/", "index.docker.io/", "registry-1.docker.io/", "library/")
_VERSION = lazy(r"(?<![^/@_-])v?[0-9]+(?:\.[0-9]+)+")
_VARIABLE_PORT = lazy(r":(?:\$?\{[\w:.-]{1,80}\}|\$[A-Z_]{1,80}|%\w{1,80}%)$")
_SCP_ADDRESS = lazy(r"(?:[^@/]+@)?([\w.-]{2,}):(?!//)(.+)")
_LOOPBACK = lazy(
    r"(?i)(?:(?:ip6-)?localhost\.?|127\.0\.0\.1|127\.1|0\.0\.0\.0"
    r"|\[(?:[0:]+1?|[0:]+ffff:(?:127\.0\.0\.1|7f00:1))\])(?=[:/]|$)"
)
_PYPI_SEPARATORS = lazy(r"[-_.]+")
_REGISTRY = lazy(r"\?repository_url=[^#]*")
_CHOICE = lazy(r"[#? ]<withheld:[0-9a-f]{16}>$")
_ESCAPE = lazy(r"%[2-7][0-9A-Fa-f]")
# What follows one of these in a path is someone's own, however it looks.
_KEY_LABELS = ("key", "token", "apikey", "api-key", "api_key")
# Hosts whose paths hold other people's names and never a key.
_CATALOGUES = ("gitmcp.io", "server.smithery.ai")
# For each letter: ten times the log of how much likelier it is in English than in a random key.
_ODDS = "8 -8 -1 0 11 -6 -6 -2 6 -24 -12 2 -2 6 6 -2 -30 6 6 8 -2 -11 -10 -20 -7 -28"
_ENGLISH = dict(zip(string.ascii_lowercase, map(int, _ODDS.split()), strict=True))
_UNBROKEN = lazy(r"[A-Za-z0-9]{12,}")
_INNER_DIGITS = lazy(r"[0-9](?=[A-Za-z])")
# The headers and query fields that choose a server. Others hold people's keys and preferences.
_SELECTING_FIELDS = lazy(
    r"(?i)(?:mcp[_-]?)?(?:server|service|app|actor|integration|connector|toolkit|upstream|target"
    r"|repo|repository|owner|namespace|mcp)s?(?:[_-]?(?:name|id|slug|url))?"
)
_ADDRESS_FIELDS = ("url", "uri", "endpoint")


def server_id(identity: str) -> str:
    """16 hex digits, for links and command lines."""
    return hashlib.sha256(identity.encode(errors="replace")).hexdigest()[:16]


def package_name(ecosystem: str, name: str) -> str:
    """The spelling under which the ecosystem's registry treats two names as one."""
    if ecosystem == "pypi":
        return _PYPI_SEPARATORS.sub("-", name).lower()
    return name.lower() if ecosystem == "nuget" else name


def package_identity(package: Package) -> str:
    """The package URL without its version, or the address of a git or URL source."""
    name = package_name(package.ecosystem, package.name)
    if package.ecosystem in ("git", "url"):
        return f"{package.ecosystem}:{without_versions(name)}"
    if package.ecosystem == "oci":
        for prefix in (f"{package.registry}/",) if package.registry else _DOCKER_HUB:
            name = name.removeprefix(prefix)
    purl = f"pkg:{_PURL_TYPES.get(package.ecosystem, package.ecosystem)}/{quoted(name, '/')}"
    if package.registry:
        return f"{purl}?repository_url={quoted(package.registry, ':/')}"
    return purl


def without_registry(identity: str) -> str:
    """The same package, from wherever. An image's registry is part of its name, but has mirrors."""
    return _REGISTRY.sub("", identity) if identity.startswith("pkg:") else identity


def kin_of(identity: str) -> list[str]:
    """The wider ones whose blocks hold for this: its gateway, or its package from any registry."""
    wider = [identity, once := _CHOICE.sub("", identity), _CHOICE.sub("", once)]
    if identity.startswith("pkg:"):
        wider.append(identity.partition("#")[0])
        wider += [*map(without_registry, wider)]
    return [other for other in dict.fromkeys(wider) if other != identity]


def loopback_as_localhost(address: str) -> str:
    loopback = _LOOPBACK.match(address)
    return "localhost" + address[loopback.end() :] if loopback else address


def is_generated(word: str) -> bool:
    """Also true of a key that is short, or broken up by its dashes."""
    joined = "".join(filter(str.isalnum, word))
    mixed = not (joined.islower() or joined.isupper() or joined.isalpha())
    return not is_plain(word) or (
        mixed and len(joined) >= 8 and looks_generated(joined.ljust(10, "x"))
    )


def _is_gibberish(word: str) -> bool:
    """Whether a long word's letters are drawn evenly, as a key's are and a name's are not."""
    if not _UNBROKEN.fullmatch(word):
        return False
    score = sum(_ENGLISH.get(letter, 0) for letter in word.lower())
    return score - 15 * len(_INNER_DIGITS.findall(word)) < -45


def is_selecting_field(name: str) -> bool:
    return _SELECTING_FIELDS.fullmatch(name) is not None


def selecting(word: str, fleet_key: bytes) -> str:
    """How a word that must be withheld enters an identity."""
    return f"<withheld:{keyed_digest(fleet_key, f'identity {word}')[:16]}>"


class _Selector(Redactor):
    """Withholds names as digests, and credentials without a trace."""

    def __init__(self, fleet_key: bytes, public_hosts: Iterable[str], host: str) -> None:
        super().__init__(public_hosts=public_hosts)
        self._fleet_key, self._previous = fleet_key, ""
        self._has_keys = host not in _CATALOGUES

    def withhold(self, text: str) -> str:
        previous, self._previous = self._previous, text.lower()
        word = _unescaped(text)
        is_key = previous in _KEY_LABELS or is_generated(word) or _is_gibberish(word)
        if not text or (is_key and (self._has_keys or shaped_credentials(word))):
            return super().withhold(text)
        return selecting(word, self._fleet_key)


def remote_identity(
    address: str, public_hosts: Iterable[str] = (), fleet_key: bytes | None = None
) -> str:
    """Scheme, host, port and redacted path. Without the fleet's key, it is of scheme 1."""
    redactor = Redactor(public_hosts=public_hosts)
    url = split_url(address.strip())
    if url is None:
        return redactor.value(address)
    scheme = url.scheme.lower()
    # One that is no host either holds a variable, or is something to withhold.
    host = url.address.lower() if is_host(url) else WITHHELD if url.host else url.address
    host = host.removesuffix(f":{WEB_PORTS.get(scheme, '')}")
    bare = url._replace(scheme=scheme, userinfo="", address=host, rest=url.path.rstrip("/"))
    if fleet_key is None or not is_host(url):
        return redactor.url(bare).replace(CREDENTIAL, WITHHELD)
    bare = bare._replace(address=loopback_as_localhost(host))
    fields = (field.partition("=") for field in url.rest[len(url.path) + 1 :].split("&"))
    named = ((name, _choice(name, value, fleet_key)) for name, _, value in fields)
    chosen = sorted(f"{name}={value}" for name, value in named if value)
    query = f"?{selecting('&'.join(chosen), fleet_key)}" if chosen else ""
    return _Selector(fleet_key, public_hosts, host).url(bare).replace(CREDENTIAL, WITHHELD) + query


def _choice(name: str, value: str, fleet_key: bytes) -> str:
    """What a query's field says of which server answers: names, or an address."""
    is_selecting = is_selecting_field(name)
    if not (is_selecting or name.lower() in _ADDRESS_FIELDS):
        return ""
    value = _unescaped(value)
    if remote_host(value):
        return remote_identity(value.partition("?")[0], (), fleet_key)
    names = sorted(value.split(",")) if is_selecting else []
    is_key = any(is_generated(word) for each in names for word in each.split("/") if word)
    return "" if is_key else ",".join(names)


def _unescaped(text: str) -> str:
    return _ESCAPE.sub(lambda match: chr(int(match[0][1:], 16)), text)


def remote_host(address: str) -> str | None:
    """None where a variable hides the host, or what stands in its place may be a secret."""
    url = split_url(address.strip())
    if url and url.host is None and (port := _VARIABLE_PORT.search(url.address)):
        url = url._replace(address=url.address[: port.start()])
    return url.host if url and is_host(url) and not shaped_credentials(url.address) else None


def source_address(address: str) -> str | None:
    """`host/path` of a repository or download, the same whether it is reached by SSH or HTTPS."""
    if scp := _SCP_ADDRESS.fullmatch(address):
        address = f"ssh://{scp[1]}/{scp[2].lstrip('/')}"
    url = split_url(address)
    if url is None or url.host is None or not is_host(url):
        return None
    path = url.path.rstrip("/").removesuffix(".git")
    if url.host in ("github.com", "gitlab.com", "bitbucket.org"):
        return url.host + Redactor().path(path).lower()
    return url.host + Redactor().path(path)


def without_versions(path: str) -> str:
    """Plugins and version managers install each release in a folder named after it."""
    return _VERSION.sub("*", path)
