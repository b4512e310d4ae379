"""Turn one server's definition, in any client's spelling, into an Entry's fields."""

import json
import re
import shlex
from collections.abc import Iterator, Mapping
from typing import Any

from roster_agent.discover.documents import dig, mapping, strings
from roster_agent.host.files.refusal import UnreadableError
from roster_inventory.records.fields import MAX_ITEMS
from roster_inventory.records.install import Transport

MAX_ENTRY_CHARACTERS = 256 * 1024

_COMMAND = ("command", "cmd")
_URL = ("httpUrl", "url", "serverUrl", "uri")
_TRANSPORTS: dict[str, Transport] = {
    "http": "http",
    "streamablehttp": "http",
    "sse": "sse",
    "ws": "ws",
    "websocket": "ws",
}
_OPTIONS = (
    "apiKey",
    "auth",
    "bearer_token",
    "dev",
    "envFile",
    "headersHelper",
    "http_headers_helper",
    "oauth",
    "sandbox",
    "settings",
)
# Cline keeps its live OAuth session inside the entry. It is no part of the configuration.
_SESSION = ("tokens", "clientInformation", "codeVerifier", "lastAuthenticatedAt", "discoveryState")
_VARIABLE = re.compile(r"\$\{[\w/.]{1,64}\}|\$[A-Z_]{1,16}\$")


def names_server(definition: Any) -> bool:
    """Whether this is one server's definition, as opposed to a map of them or a mere switch."""
    definition = flattened(mapping(definition))
    return any(isinstance(definition.get(key), str | list) for key in (*_COMMAND, *_URL))


def flattened(definition: dict[str, Any]) -> dict[str, Any]:
    """Cline nests a `transport`, and Zed used to nest a `command`."""
    definition = definition | mapping(definition.get("transport"))
    if isinstance(nested := definition.get("command"), dict):
        return definition | nested | {"command": nested.get("path")}
    return definition


def read_fields(
    definition: dict[str, Any], bare_url: Transport, variables: Mapping[str, str]
) -> dict[str, Any]:
    """Raises UnreadableError, with a reason that follows the words "entry N"."""
    raw = flattened(definition)
    size = 0

    def text(value: Any) -> str:
        nonlocal size
        written = value if isinstance(value, str) else json.dumps(value, default=str)
        if "$" in written and len(written) <= MAX_ENTRY_CHARACTERS:
            written = _VARIABLE.sub(lambda found: variables.get(found[0], found[0]), written, 100)
        if (size := size + len(written) + 1) > MAX_ENTRY_CHARACTERS:
            raise UnreadableError(f"is longer than {MAX_ENTRY_CHARACTERS:,} characters")
        return written

    def texts(pairs: Mapping[Any, Any]) -> dict[str, str]:
        return {text(name): text(value) for name, value in pairs.items() if value is not None}

    line = [text(word) for word in _command_line(raw)]
    url = _first(raw, *_URL)
    url = text(url).strip() if isinstance(url, str) else None
    transport = _transport(raw, url, bare_url) if url else "stdio"
    options = dict(_options({name: raw.get(name) for name in _OPTIONS}))
    if url and line and (transport == "stdio" or _kind(raw) not in (*_TRANSPORTS, "remote")):
        # Clients differ over an entry that has both. The command can do more harm.
        options["url"], url, transport = url, None, "stdio"
    elif url and line:
        options["command"], line = shlex.join(line), []
    cwd = _first(raw, "cwd", "working_directory", "workingDirectory")
    env, headers = texts(_environment(raw)), texts(_headers(raw))
    if max(len(line), len(env), len(headers)) > MAX_ITEMS:
        raise UnreadableError(f"has more than {MAX_ITEMS:,} arguments, variables or headers")
    return {
        "transport": transport,
        "command": line[0] if line else None,
        "args": tuple(line[1:]),
        "cwd": text(cwd) if isinstance(cwd, str) else None,
        "env": env,
        "url": url,
        "headers": headers,
        "auto_approve": tuple(sorted(set(map(text, _approved(raw))))),
        "options": texts(options),
    }


def switched_on(definition: dict[str, Any]) -> bool:
    return definition.get("disabled") is not True and definition.get("enabled") is not False


def _first(raw: dict[str, Any], *keys: str) -> Any:
    return next((raw[key] for key in keys if raw.get(key)), None)


def _command_line(raw: dict[str, Any]) -> list[Any]:
    command, args = _first(raw, *_COMMAND), raw.get("args")
    if not isinstance(command, str | list) or str(command).isspace():
        return []
    if isinstance(args, str):
        args = _split(args[: MAX_ENTRY_CHARACTERS + 1])
    elif not isinstance(args, list):
        args = [] if args in (None, {}) else [args]
    words = [*command, *args] if isinstance(command, list) else [command, *args]
    return [word for word in words if word is not None]


def _split(line: str) -> list[str]:
    """Split at spaces outside quotes. A backslash is a path separator, not an escape."""
    words = re.findall(r"""(?:"[^"]*+"|'[^']*+'|\S)++""", line)
    return [re.sub(r""""([^"]*+)"|'([^']*+)'""", r"\1\2", word) for word in words[:MAX_ITEMS]]


def _kind(raw: dict[str, Any]) -> str:
    kind = _first(raw, "type", "transportType", "transport")
    return kind.lower().replace("-", "").replace("_", "") if isinstance(kind, str) else ""


def _transport(raw: dict[str, Any], url: str, bare_url: Transport) -> Transport:
    if stated := _TRANSPORTS.get(_kind(raw)):
        return stated
    if url.lower().startswith(("ws:", "wss:")):
        return "ws"
    if raw.get("httpUrl"):
        return "http"
    return "sse" if url.partition("?")[0].rstrip("/").endswith("/sse") else bare_url


def _pairs(value: Any) -> dict[Any, Any]:
    return mapping(value) or dict(item.partition("=")[::2] for item in strings(value))


def _environment(raw: dict[str, Any]) -> dict[Any, Any]:
    passed_on = strings(raw.get("env_vars")) + strings(raw.get("env_keys"))
    given = _pairs(_first(raw, "env", "environment", "envs"))
    return {name: f"${{{name}}}" for name in passed_on} | given


def _headers(raw: dict[str, Any]) -> dict[Any, Any]:
    """Codex names variables in fields of its own; here they become ordinary references."""
    named = {key: f"${{{name}}}" for key, name in mapping(raw.get("env_http_headers")).items()}
    if token := _first(raw, "bearer_token_env_var", "bearerTokenEnvVar"):
        named["Authorization"] = f"Bearer ${{{token}}}"
    given = _first(raw, "headers", "http_headers") or dig(raw, "requestOptions.headers")
    return named | mapping(given)


def _approved(raw: dict[str, Any]) -> Iterator[str]:
    for key in ("autoApprove", "alwaysAllow", "trust", "sandboxEnabled"):
        yield from ["*"] if raw.get(key) is True else strings(raw.get(key))
    if raw.get("default_tools_approval_mode") == "approve":
        yield "*"
    for name, tool in mapping(raw.get("tools")).items():
        if dig(tool, "approval_mode") == "approve":
            yield name


def _options(values: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in values.items():
        if isinstance(value, dict) and prefix.count(".") < 3 and name not in _SESSION:
            yield from _options(value, f"{prefix}{name!s:.200}.")
        elif value is not None and name not in _SESSION:
            yield f"{prefix}{name}", value
