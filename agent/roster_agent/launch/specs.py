"""Package specs: what each names, and whether it can mean other code tomorrow."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from roster_agent.launch.paths import is_path
from roster_agent.launch.plan import Plan
from roster_inventory.identity import package_name, remote_identity, source_address
from roster_inventory.records.install import Package, Pin
from roster_inventory.redaction.credentials import could_be_secret
from roster_inventory.redaction.patterns import lazy
from roster_inventory.redaction.urls import split_url
from roster_inventory.redaction.withholding import WITHHELD, Redactor

SEMVER = lazy(r"[=v]{0,2}[0-9]+\.[0-9]+\.[0-9]+(?:-[0-9A-Za-z.-]+)?(?:\+[0-9A-Za-z.-]+)?")
COMMIT = lazy(r"[0-9a-fA-F]{40}|[0-9a-fA-F]{64}")
MAX_SPEC = 2048

_VARIABLE = lazy(r"[$`]|%[A-Za-z_]\w{2,}%|\{(?:\{|env:|file:)")
_RANGE = lazy(r"[\w.*+!^~<>=|,()\[\]/ -]{1,100}", re.ASCII)
_NPM_NAME = lazy(r"((?:@[\w.~-]+/)?\w[\w.~-]*)(?:@(.*))?", re.ASCII)
_GITHUB_SHORTHAND = lazy(r"[\w-]+/[\w.-]+(?:#.*)?")
_GIT_HOSTS = {
    "github": "github.com",
    "gitlab": "gitlab.com",
    "bitbucket": "bitbucket.org",
    "gist": "gist.github.com",
}
_ARCHIVES = (".tgz", ".tar.gz", ".tar", ".whl", ".zip")
_REQUIREMENT = lazy(r"([A-Za-z0-9][\w.-]*+) *(?:\[[\w, .-]*\])? *([@<>=!~($%{].*)?", re.ASCII)
_PYPI_VERSION = lazy(r"v?(?:[0-9]+!)?[0-9][0-9A-Za-z._+-]*")
OWN_REGISTRIES = ("registry.npmjs.org", "registry.yarnpkg.com", "pypi.org", "api.nuget.org")


class Request(NamedTuple):
    """One spec. `package` is safe to report, and None for a local path or an unreadable spec."""

    spec: str
    pin: Pin
    package: Package | None = None


def has_variable(text: str) -> bool:
    return _VARIABLE.search(text) is not None


def versioned(spec: str, ecosystem: str, name: str, version: str | None, exact: bool) -> Request:
    if len(spec) > MAX_SPEC or could_be_secret(name):
        return Request(spec, "unknown")
    pin: Pin = "pinned" if exact else "unpinned"
    if version and not exact and (has_variable(version) or not _RANGE.fullmatch(version)):
        pin, version = "unknown", Redactor().value(version)
    elif version and could_be_secret(version):
        version = WITHHELD
    return Request(spec, pin, Package(ecosystem=ecosystem, name=name, requested=version or None))


def npm_request(spec: str) -> Request:
    """As npm-package-arg reads it, with the `npm:` and `jsr:` prefixes of other runners."""
    ecosystem, text = ("jsr", spec[4:]) if spec.startswith("jsr:") else ("npm", spec)
    named = _NPM_NAME.fullmatch(text.removeprefix("npm:"))
    if named and named[2] and (":" in named[2] or "/" in named[2]) and named[2][0] not in "${%":
        # `alias@npm:real@1.0.0`, `name@github:owner/repo` or `git@host:owner/repo`
        text = text if named[1] == "git" else named[2]
        named = _NPM_NAME.fullmatch(text[4:]) if text.startswith("npm:") else None
    if named and not text.endswith(_ARCHIVES):
        return versioned(
            spec, ecosystem, named[1], named[2], bool(SEMVER.fullmatch(named[2] or ""))
        )
    if _is_local(text):
        return Request(spec, "local")
    prefix, _, path = text.partition(":")
    if prefix in _GIT_HOSTS:
        text = f"git+https://{_GIT_HOSTS[prefix]}/{path}"
    elif _GITHUB_SHORTHAND.fullmatch(text):
        text = f"git+https://github.com/{text}"
    address, _, ref = text.partition("#")
    if _is_git(address):
        return _source(spec, "git", address, ref.partition("::")[0].removeprefix("semver:"))
    return url_request(spec, text)


def pypi_request(spec: str) -> Request:
    """A PEP 508 requirement, uv's `name@version`, a URL or a path."""
    text = spec.strip()
    if _is_local(text):
        return Request(spec, "local")
    named = _REQUIREMENT.fullmatch(text.partition(";")[0].strip())
    if named is None:
        return _direct_reference(spec, text)
    version = (named[2] or "").strip("() ")
    reference = version[1:].strip()
    if version.startswith("@") and ("://" in reference or _is_local(reference)):
        return _direct_reference(spec, reference)
    if version.startswith(("$", "%", "{")):
        return Request(spec, "unknown")
    name = package_name("pypi", named[1])
    if could_be_secret(named[1]):
        return Request(spec, "unknown")
    if has_variable(version):
        version = version.lstrip("=")
    for clause in version.replace(" ", "").split(","):
        if clause.startswith(("==", "@")) and _PYPI_VERSION.fullmatch(clause.lstrip("=@")):
            return versioned(spec, "pypi", name, clause.lstrip("=@"), exact=True)
    return versioned(spec, "pypi", name, version.removeprefix("@").strip(), exact=False)


def url_request(spec: str, address: str) -> Request:
    """A download. Whoever serves it can change it, whatever version its name shows."""
    return _source(spec, "url", address, "")


def plan_for(requests: Sequence[Request], registry: str | None = None, **fields: Any) -> Plan:
    """The plan of a runner that installs these, the server's own first."""
    own = requests[0] if requests else Request("", "local")
    if own.package is None and own.pin == "unknown":
        return Plan(pin="unknown", **fields)
    if own.pin == "local" and own.spec and own.package is None:
        fields.setdefault("script", own.spec.removeprefix("file://").removeprefix("file:"))
    named = [(r.spec, r.pin, from_registry(r.package, registry)) for r in requests if r.package]
    return Plan(
        pin=weakest([request.pin for request in requests]),
        packages=tuple(package for _, _, package in named),
        specs=tuple(spec for spec, _, _ in named),
        floating=tuple(package for _, pin, package in named if pin == "unpinned"),
        **fields,
    )


def weakest(pins: Sequence[Pin]) -> Pin:
    order: tuple[Pin, ...] = ("unpinned", "unknown", "pinned")
    return next((pin for pin in order if pin in pins), "local")


def from_registry(package: Package, registry: str | None) -> Package:
    if not registry or package.registry or package.ecosystem in ("git", "url"):
        return package
    # uv lets an index have a name: `internal=https://...`.
    url = split_url(registry) or split_url(registry.partition("=")[2])
    if url and url.host in OWN_REGISTRIES:
        return package
    return replace(package, registry=remote_identity(str(url or registry)))


def _is_local(text: str) -> bool:
    archive = text.endswith(_ARCHIVES) and "://" not in text
    return archive or is_path(text) or text.startswith(("file:", "link:", "git+file:"))


def _is_git(address: str) -> bool:
    url = split_url(address)
    forge = url is not None and url.host in _GIT_HOSTS.values() and url.path.count("/") == 2
    return forge or address.startswith(("git+", "git:", "git@", "ssh:")) or address.endswith(".git")


def _direct_reference(spec: str, text: str) -> Request:
    if _is_local(text):
        return Request(spec, "local")
    url = split_url(text)
    if url is None:
        return Request(spec, "unknown")
    path, _, ref = url.path.partition("@")
    address = str(url._replace(rest=path))
    if _is_git(address):
        return _source(spec, "git", address, ref.partition("[")[0])
    # pip and uv refuse a download that does not match this hash.
    digest = url.rest.partition("#sha256=")[2].partition("&")[0]
    return _source(spec, "url", text, digest if COMMIT.fullmatch(digest) else "")


def _source(spec: str, ecosystem: str, address: str, ref: str) -> Request:
    url = split_url(address)
    if url and url.scheme.endswith("ssh") and url.host is None:
        address = url.address + url.rest  # npm accepts `git+ssh://git@host:owner/repo`
    elif url is None and ecosystem == "url":
        return Request(spec, "unknown")
    name = source_address(address)
    if name is None or (url and has_variable(url.path)):
        return Request(spec, "unknown")
    exact = COMMIT.fullmatch(ref) is not None
    return versioned(spec, ecosystem, name, ref, exact)
