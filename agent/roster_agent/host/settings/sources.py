"""Read settings from where MDM puts them. A later source overrides an earlier one, key by key."""

import os
import sys
from collections.abc import Callable, Mapping
from typing import Any

from roster_agent.host.settings.keys import KEYS, TOKEN, Settings

SETTINGS_FILE = "/etc/mcp-roster/agent.toml"
PREFERENCE_DOMAIN = "io.mcp-roster.agent"
POLICY_KEY = r"SOFTWARE\Policies\mcp-roster"
MAX_FILE_BYTES = 2**20

_ENVIRONMENT = "the environment"
Reader = Callable[[str], Mapping[str, object]]


def load_settings() -> Settings:
    """Never raises: what is wrong is left at its default and listed in `problems`."""
    values: dict[str, Any] = {}
    sources, problems, complete = [], [], True
    named = os.environ.get("MCP_ROSTER_SETTINGS")
    for source, read in _sources(named):
        try:
            found = read(source)
        except FileNotFoundError:
            if source == named:
                problems.append(f"{source}, named by MCP_ROSTER_SETTINGS, does not exist")
        except (OSError, ValueError) as error:
            cause = error.strerror if isinstance(error, OSError) else error
            problems.append(f"{source} could not be read: {cause}")
            # An ordinary user may be kept from the service's file for good.
            complete &= isinstance(error, PermissionError)
        else:
            sources += [source] if found else []
            problems += [f"{source}: {problem}" for problem in _merge(found, values)]
    return Settings(**values, sources=tuple(sources), problems=tuple(problems), complete=complete)


def managed_source() -> str:
    """Where this system's admins put the settings."""
    return _sources(None)[-2][0]


def _sources(named: str | None) -> list[tuple[str, Reader]]:
    sources: list[tuple[str, Reader]] = []
    if sys.platform == "win32":
        sources.append((rf"HKLM\{POLICY_KEY}", _read_policy))
    else:
        sources.append((SETTINGS_FILE, _read_file))
    if sys.platform == "darwin":
        sources.append((f"/Library/Managed Preferences/{PREFERENCE_DOMAIN}.plist", _read_file))
    if named:
        sources.append((named, _read_file))
    return [*sources, (_ENVIRONMENT, _read_environment)]


def _merge(found: Mapping[str, object], values: dict[str, Any]) -> list[str]:
    keys = {_folded(key.name): key for key in KEYS}
    problems = []
    for name, value in found.items():
        # A profile's own bookkeeping arrives among our keys, and an MSI writes unset values blank.
        if name.startswith("Payload") or (isinstance(value, str) and not value.strip()):
            continue
        if not (key := keys.get(_folded(name))):
            problems.append(_unknown(name, value))
            continue
        try:
            values[key.name] = key.read(value)
        except ValueError as error:
            problems.append(f"`{key.name}` {error}")
    return problems


def _unknown(name: str, value: object) -> str:
    if TOKEN.search(name):
        return "an enrolment token is used as a key, but belongs in `token`"
    if isinstance(value, dict):
        return f"`{name[:24]}` is not a setting, and keys under such a heading are not read"
    return f"`{name[:24]}` is not a setting"


def _folded(name: str) -> str:
    """`ca_file`, `ca-file` and `CAFile` are one key."""
    return name.lower().replace("_", "").replace("-", "")


def _read_environment(_source: str) -> Mapping[str, object]:
    names = {key.name: f"MCP_ROSTER_{key.name.upper()}" for key in KEYS}
    return {key: os.environ[name] for key, name in names.items() if name in os.environ}


def _read_file(path: str) -> Mapping[str, object]:
    with open(path, "rb") as file:
        data = file.read(MAX_FILE_BYTES + 1)
    if len(data) > MAX_FILE_BYTES:
        raise ValueError("it is over 1 MiB")
    return _parse_plist(data) if path.endswith(".plist") else _parse_toml(data)


# A parser's own message can quote the file, which holds the token.
def _parse_toml(data: bytes) -> Mapping[str, object]:
    import tomllib

    try:
        return tomllib.loads(data.decode("utf-8-sig"))
    except UnicodeError:
        raise ValueError("it is not saved as UTF-8") from None
    except (ValueError, RecursionError) as error:
        _, at, place = str(error).rpartition(" (at ")
        raise ValueError(f"it is not valid TOML{at}{place if at else ''}") from None


def _parse_plist(data: bytes) -> Mapping[str, object]:
    import plistlib

    try:
        return {str(name): value for name, value in plistlib.loads(data).items()}
    except Exception:  # plistlib lets the errors of its several parsers through.
        raise ValueError("it is not a property list of keys and values") from None


if sys.platform == "win32":

    def _read_policy(_source: str) -> Mapping[str, object]:
        import winreg

        access = winreg.KEY_READ | winreg.KEY_WOW64_64KEY
        with winreg.OpenKey(winreg.HKEY_LOCAL_MACHINE, POLICY_KEY, access=access) as key:
            rows = [winreg.EnumValue(key, index) for index in range(winreg.QueryInfoKey(key)[1])]
        return {name: value for name, value, _kind in rows if name}
