"""The one table of keys. Every source, profile and policy template uses these names."""

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

Kind = Literal["text", "number", "switch", "list", "tables"]

# What Jamf, Kandji, Intune or an MSI leave behind when they have no value for a variable.
_PLACEHOLDER = re.compile(r"\$\{?\w+\}?|\{\{[^{}]*\}\}|%\w+%|\[[A-Z_]+\]")
# These never hold such text, as a path or a password can, so `$USERNAME@example.com` is one too.
_LABELS = ("hostname", "email", "serial")
# How the collector's enrolment tokens begin.
TOKEN = re.compile(r"mre_[0-9a-f]{8}_", re.IGNORECASE)
_SWITCHES = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


@dataclass(frozen=True, kw_only=True)
class Settings:
    collector: str | None = None
    token: str | None = field(default=None, repr=False)
    token_file: str | None = None
    ca_file: str | None = None
    proxy: str | None = field(default=None, repr=False)
    hostname: str | None = None
    email: str | None = None
    serial: str | None = None
    search_roots: tuple[str, ...] = ()
    clients: tuple[Mapping[str, Any], ...] = ()
    public_hosts: tuple[str, ...] = ()
    engine_socket: bool = True
    enforce: bool = False
    managed_root: str | None = None
    heartbeat_seconds: int = 1800
    poll_seconds: int = 60
    sweep_seconds: int = 1800
    scan_timeout_seconds: int = 120
    spool_megabytes: int = 64
    rotate_key_days: int = 0

    # Not keys: where the values came from, and what was ignored. A problem never quotes a value.
    sources: tuple[str, ...] = ()
    problems: tuple[str, ...] = ()
    # False when a whole source is broken, so that any key may be missing.
    complete: bool = True


@dataclass(frozen=True)
class Key:
    name: str
    kind: Kind
    about: str
    least: int = 1
    most: int = 86_400

    def read(self, value: object) -> object:
        """Return the value as `Settings` holds it. ValueError says what is wrong with it."""
        unfilled = _PLACEHOLDER.search if self.name in _LABELS else _PLACEHOLDER.fullmatch
        if isinstance(value, str) and unfilled(value.strip()):
            raise ValueError("holds a variable that the MDM did not fill in")
        read = _READERS[self.kind](value)
        # Other settings are quoted in the log, in `status` and in reports.
        if self.name != "token" and isinstance(read, str | tuple) and TOKEN.search(str(read)):
            raise ValueError("holds an enrolment token, which belongs in `token`")
        if type(read) is int and not self.least <= read <= self.most:
            raise ValueError(f"must be from {self.least} to {self.most}")
        return read


KEYS = (
    Key("collector", "text", "The collector's address: https, or http on this machine only."),
    Key("token", "text", "The token to enrol with. It is never copied to the state or log."),
    Key("token_file", "text", "A file that holds the token instead."),
    Key("ca_file", "text", "PEM certificates to trust in place of the system's."),
    Key(
        "proxy", "text", "A proxy in place of `HTTPS_PROXY` or the system's. Plain http uses none."
    ),
    Key("hostname", "text", "The name to report in place of the system's."),
    Key("email", "text", "The address of the laptop's person."),
    Key("serial", "text", "The laptop's serial number."),
    Key("search_roots", "list", "More folders to search for project configs."),
    Key("clients", "tables", "More MCP clients to look for."),
    Key("public_hosts", "list", "Hosts whose URL paths hold no secret and may be reported."),
    Key("engine_socket", "switch", "Ask the local container engine about images not on disk."),
    Key("enforce", "switch", "Stop blocked servers, by the clients' managed deny lists and hooks."),
    Key("managed_root", "text", "A folder to put before the clients' managed paths, in trials."),
    Key("heartbeat_seconds", "number", "How often an unchanged laptop says so."),
    Key("poll_seconds", "number", "How often watched paths are checked for a missed event."),
    Key("sweep_seconds", "number", "How often every home is scanned, dependencies included."),
    Key("scan_timeout_seconds", "number", "How long one home's scan may take.", most=3600),
    Key("spool_megabytes", "number", "Disk space for reports that wait.", most=4096),
    Key("rotate_key_days", "number", "Replace the device key at this age; 0 is never.", 0, 3650),
)


def _text(value: object) -> str:
    # A serial number of digits alone arrives as a number.
    if isinstance(value, bool) or not isinstance(value, str | int):
        raise ValueError("must be text")
    if not (text := str(value).strip()).isprintable():
        raise ValueError("must be one line of text")
    return text


def _number(value: object) -> int:
    try:
        return int(str(value))
    except ValueError:
        raise ValueError("must be a whole number") from None


def _switch(value: object) -> bool:
    if (word := str(value).strip().lower()) not in _SWITCHES:
        raise ValueError("must be true or false")
    return _SWITCHES[word]


def _list(value: object) -> tuple[str, ...]:
    items = re.split(r"[,;\n]", value) if isinstance(value, str) else value
    if not isinstance(items, list) or not all(isinstance(item, str) for item in items):
        raise ValueError("must be a list of text")
    return tuple(item.strip() for item in items if item.strip())


def _tables(value: object) -> tuple[Mapping[str, Any], ...]:
    # The registry and the environment have no tables, so they hold JSON.
    if isinstance(value, str):
        try:
            value = json.loads(value)
        except (ValueError, RecursionError):
            raise ValueError("must be a JSON list of objects") from None
    if not isinstance(value, list) or not all(isinstance(item, dict) for item in value):
        raise ValueError("must be a list of tables")
    return tuple(value)


_READERS: dict[Kind, Callable[[object], object]] = {
    "text": _text,
    "number": _number,
    "switch": _switch,
    "list": _list,
    "tables": _tables,
}
