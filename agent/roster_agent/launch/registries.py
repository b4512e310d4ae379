"""Where a launcher's own settings make it download from. Their tokens are never kept."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from roster_agent.discover.entry import Entry
from roster_agent.discover.syntax import parse
from roster_agent.host.files.reader import Reader, UnreadableError
from roster_agent.launch.local import working_folder
from roster_agent.launch.paths import expand_home, file_mode, within
from roster_agent.launch.plan import Plan
from roster_agent.launch.specs import OWN_REGISTRIES
from roster_inventory.records.install import Package
from roster_inventory.redaction.urls import split_url
from roster_inventory.redaction.withholding import Redactor
from roster_inventory.text import decode

_MAX_BYTES = 2**20
_MAX_DEPTH = 12
_INDEXES = ("index-url", "extra-index-url", "default-index", "index", "find-links")
_PIP = (
    *("~/.config/pip/pip.conf", "~/.pip/pip.conf", "~/Library/Application Support/pip/pip.conf"),
    *("~/AppData/Roaming/pip/pip.ini", "~/pip/pip.ini", "/etc/pip.conf"),
)
_UV = (
    *("uv.toml", "pyproject.toml"),
    *("~/.config/uv/uv.toml", "~/AppData/Roaming/uv/uv.toml", "/etc/uv/uv.toml"),
)
_NPM = (".npmrc", "~/.npmrc")
# A bare name is looked for in the working folder and those above it.
_FILES = {
    "npx": _NPM,
    "deno": _NPM,
    "pnpm-dlx": (*_NPM, "~/.config/pnpm/rc", "~/Library/Preferences/pnpm/rc"),
    "yarn-dlx": (".yarnrc.yml", "~/.yarnrc.yml"),
    "bunx": (*_NPM, "bunfig.toml", "~/.bunfig.toml", "~/.config/.bunfig.toml"),
    "uvx": _UV[2:],  # Tools ignore a project's settings.
    "uv-run": _UV,
    "pipx": (*_PIP, *_UV[2:]),
}
_NAMED_BY = (
    "npm_config_userconfig",
    "npm_config_globalconfig",
    "uv_config_file",
    "pip_config_file",
)

# From a file's bytes and the package's scope to the addresses that the file sets for it.
Read = Callable[[bytes, str], Iterator[Any]]


def configured_registry(entry: Entry, plan: Plan, reader: Reader, key: bytes) -> str:
    """Each address with the name of the file that sets it. Empty for the ecosystem's own."""
    if (
        plan.runner not in _FILES
        or plan.elsewhere
        or not (plan.packages or plan.runner == "uv-run")
    ):
        return ""
    scopes = {package.name.partition("/")[0] for package in plan.packages} or {""}
    found = set()
    for path in _paths(entry, plan, reader):
        name = path.rpartition("/")[2]
        read = _READERS.get(name.rpartition(".")[2], _npmrc)
        try:
            data = reader.read_bytes(path, _MAX_BYTES)
            addresses = [item for scope in scopes for item in read(data, scope) if item]
        except FileNotFoundError:
            continue
        except UnreadableError:
            found.add(f"unknown ({Redactor(key).path(name)} cannot be read)")
            continue
        for shown in filter(None, (_shown(str(address), key) for address in addresses)):
            found.add(f"{shown} ({Redactor(key).path(name)})")
    return ", ".join(sorted(found))


def installers_registry(
    entry: Entry, plan: Plan, package: Package, reader: Reader, key: bytes
) -> str:
    """The same for a package that someone installed, and that no launcher fetches."""
    runner = "pnpm-dlx" if package.ecosystem == "npm" else "pipx"
    return configured_registry(
        entry, replace(plan, runner=runner, packages=(package,)), reader, key
    )


def _paths(entry: Entry, plan: Plan, reader: Reader) -> list[str]:
    home, folder = reader.home.path, working_folder(entry, plan)
    parts = expand_home(folder, home).split("/") if folder else []
    above = ["/".join(parts[:end]) for end in range(len(parts), 1, -1)][:_MAX_DEPTH]
    named = [value for name, value in plan.env.items() if name.lower() in _NAMED_BY]
    named += [
        path for flag in ("--userconfig", "--config-file") for path in plan.flags.get(flag, ())
    ]
    paths = [within(folder, path) for path in named]
    for name in _FILES[plan.runner or ""]:
        paths += [name] if "/" in name else [f"{each}/{name}" for each in above]
    return [p for p in dict.fromkeys(expand_home(p, home) for p in paths) if file_mode(p, reader)]


def _shown(address: str, key: bytes) -> str:
    """Without its login, so that a new password is no news."""
    url = split_url(address)
    if url is None:
        return Redactor(key).value(address)
    if url.host in OWN_REGISTRIES:
        return ""
    return Redactor(key).url(url._replace(userinfo="", rest=url.path.rstrip("/")))


def _npmrc(data: bytes, scope: str) -> Iterator[str]:
    pairs = (line.partition("=") for line in decode(data, "replace").splitlines())
    settings = {name.strip(" \t\"'").lower(): value for name, _, value in pairs}
    for name in (f"{scope.lower()}:registry", "registry"):
        yield re.split(r"\s[;#]", settings.get(name, ""))[0].strip(" \t\"'")


def _pip(data: bytes, _scope: str) -> Iterator[str]:
    setting = (
        r"^[ \t]*(?:(?:extra[-_])?index[-_]url|find[-_]links)[ \t]*[=:](.*(?:\n[ \t]+[^\s=]+$)*)"
    )
    text = "\n".join(decode(data, "replace").splitlines())
    for value in re.findall(setting, text, re.MULTILINE | re.IGNORECASE):
        yield from value.split()


def _toml(data: bytes, scope: str) -> Iterator[Any]:
    document = parse("toml", data)
    uv = _at(document, "tool", "uv") or document
    values = [_at(uv, name) for name in _INDEXES]
    values += [_at(document, "install", "registry")]
    values += [_at(document, "install", "scopes", name) for name in (scope, scope[1:])]
    for value in values:
        for item in value if isinstance(value, list) else [value]:
            yield item.get("url") if isinstance(item, dict) else item


def _yarnrc(data: bytes, scope: str) -> Iterator[Any]:
    document = parse("yaml", data)
    yield _at(document, "npmRegistryServer")
    yield _at(document, "npmScopes", scope[1:], "npmRegistryServer")


def _at(document: Any, *names: str) -> Any:
    for name in names:
        document = document.get(name) if isinstance(document, dict) else None
    return document


_READERS: dict[str, Read] = {"conf": _pip, "ini": _pip, "toml": _toml, "yml": _yarnrc}
