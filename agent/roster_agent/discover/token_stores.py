"""Where clients keep tokens, and how each spells them. A store is a row."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from roster_agent.discover.documents import Documents, dig, items, mapping, strings

MAX_TOKENS = 200
BRIDGE = "mcp-remote"
_LATEST = 2**40


@dataclass(frozen=True, kw_only=True, repr=False)
class Token:
    """Holds secrets, so it has no repr and is never stored."""

    client: str
    store: str
    name: str
    url: str
    access: str
    refresh: str
    client_id: str
    client_secret: str
    # Where the token was issued, if the store says.
    token_url: str
    scopes: tuple[str, ...]
    # In seconds.
    expires_at: float | None
    lifetime: float | None


# Each record has a name, and holds its tokens at the top or under `token` or `tokens`.
Records = Iterable[tuple[Any, Any]]


class Store(NamedTuple):
    client: str
    paths: tuple[str, ...]
    records: Callable[[Documents, str, Any], Records]
    # How many of the store's units of time make a second.
    per_second: int = 1000


def _under(key: str) -> Callable[[Documents, str, Any], Records]:
    return lambda _, __, document: mapping(dig(document, key) if key else document).items()


def _cline(_: Documents, __: str, document: Any) -> Records:
    for name, entry in mapping(dig(document, "mcpServers")).items():
        url = dig(entry, "url") or dig(entry, "transport.url")
        yield name, mapping(dig(entry, "oauth")) | {"serverUrl": url}


def _bridge(documents: Documents, path: str, document: Any) -> Records:
    """Its file name, a hash, is the only link to the server."""
    stem = path.removesuffix("_tokens.json")
    client = documents.load(f"{stem}_client_info.json", keep=False, watch=False)
    yield os.path.basename(stem), {"tokens": document, "clientInfo": client}


def _copilot(documents: Documents, path: str, document: Any) -> Records:
    """The server and the client are in a file beside the tokens."""
    stem = path.removesuffix(".tokens.json")
    client = documents.load(f"{stem}.json", keep=False, watch=False)
    yield os.path.basename(stem)[:8], {"tokens": document, "clientInfo": client}


STORES = (
    Store(BRIDGE, ("{~/.mcp-auth,$MCP_REMOTE_CONFIG_DIR}/mcp-remote-*/*_tokens.json",), _bridge),
    Store("claude-code", ("CLAUDE/.credentials.json",), _under("mcpOAuth")),
    Store("codex", ("CODEX/.credentials.json",), _under("")),
    Store("gemini-cli", ("GEMINI/mcp-oauth-tokens.json",), lambda _, __, d: enumerate(items(d))),
    Store("opencode", ("DATA/opencode/mcp-auth.json",), _under(""), per_second=1),
    Store("copilot-cli", ("~/.copilot/mcp-oauth-config/*.tokens.json",), _copilot, per_second=1),
    Store("cursor", ("~/.cursor/projects/*/mcp-auth.json",), _under("")),
    Store(
        "cline",
        (
            "~/.cline/data/settings/cline_mcp_settings.json",
            "EDITORS/globalStorage/saoudrizwan.claude-dev/settings/cline_mcp_settings.json",
        ),
        _cline,
    ),
)


def read_tokens(documents: Documents) -> Iterator[Token]:
    for store in STORES:
        for path in documents.find(*store.paths):
            document = documents.load(path, keep=False)
            with documents.noting(path):
                records = list(store.records(documents, path, document)) if document else []
                if len(records) > MAX_TOKENS:
                    documents.note(path, f"it holds more than {MAX_TOKENS} grants")
                for name, record in records[:MAX_TOKENS]:
                    token = _token(documents, store, path, str(name), mapping(record))
                    if token.access or token.refresh:
                        yield token


def _token(documents: Documents, store: Store, path: str, name: str, record: Any) -> Token:
    nested = ("token", "tokens", "clientInfo", "clientInformation")
    parts = (record, *(mapping(record.get(key)) for key in nested))
    # Stores differ only in `accessToken` against `access_token`.
    fields = {key.replace("_", "").lower(): value for part in parts for key, value in part.items()}

    def text(*keys: str) -> str:
        return next(iter(strings([fields.get(key) for key in keys])), "")

    def number(key: str) -> float | None:
        value = fields.get(key)
        return value if isinstance(value, int | float) and 0 < value < _LATEST * 1000 else None

    status = documents.reader.stat(path)
    written = status.st_mtime if status else 0
    lifetime, expires_at = number("expiresin"), number("expiresat")
    if expires_at:
        expires_at /= store.per_second
    elif lifetime:
        expires_at = written + lifetime
    if expires_at and not lifetime:
        # At least this long: the token was written no later than its file.
        lifetime = max(1, expires_at - written)
    scopes = strings(fields.get("scopes")) or re.split(r"[\s,]+", text("scope"))
    return Token(
        client=store.client,
        store=path,
        name=text("servername") or name,
        url=text("serverurl", "mcpserverurl"),
        access=text("accesstoken"),
        refresh=text("refreshtoken"),
        client_id=text("clientid"),
        client_secret=text("clientsecret"),
        token_url=text("tokenurl"),
        scopes=tuple(sorted(set(filter(None, scopes)))),
        expires_at=expires_at,
        lifetime=lifetime,
    )
