import hashlib
import json
import threading
import time
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest
from authlib.integrations.flask_oauth2 import AuthorizationServer
from authlib.oauth2.rfc6749 import ClientMixin
from authlib.oauth2.rfc7009 import RevocationEndpoint
from flask import Flask, request
from werkzeug.serving import make_server

from tests.support.commands import agent_command
from tests.support.packages import write

URL = "https://docs.example.com/mcp"
ACCESS, REFRESH = "canary-access-0a1b2c3d", "canary-refresh-4e5f6a7b"
SOON = time.time() + 3600
CAMEL = {"accessToken": ACCESS, "refreshToken": REFRESH, "scope": "pages:read pages:write"}
SNAKE = {"access_token": ACCESS, "refresh_token": REFRESH, "scope": "pages:read pages:write"}
HASH = hashlib.md5(f'{URL}|{{"X-Team":"red"}}'.encode()).hexdigest()
BRIDGED = {
    "command": "npx",
    "args": ["mcp-remote", URL, "--header", "X-Team: ${TEAM}"],
    "env": {"TEAM": "red"},
}
STORES = {
    "claude-code": {
        ".claude/.credentials.json": {
            "claudeAiOauth": {"accessToken": "canary-login"},
            "mcpOAuth": {
                "docs|01": CAMEL
                | {"serverName": "docs", "serverUrl": URL, "expiresAt": SOON * 1000},
                "never|02": {"serverName": "never", "accessToken": "", "expiresAt": 0},
            },
        }
    },
    "codex": {
        ".codex/.credentials.json": {
            "docs|01": SNAKE
            | {"server_name": "docs", "server_url": f"{URL}?key=canary-query"}
            | {"scopes": ["pages:write", "pages:read"], "expires_at": SOON * 1000}
        }
    },
    "gemini-cli": {
        ".gemini/mcp-oauth-tokens.json": [
            {"serverName": "docs", "mcpServerUrl": URL, "token": CAMEL | {"expiresAt": SOON * 1000}}
        ]
    },
    "opencode": {
        ".local/share/opencode/mcp-auth.json": {
            "docs": {"serverUrl": URL, "tokens": CAMEL | {"expiresAt": SOON}}
        }
    },
    "copilot-cli": {
        f".copilot/mcp-oauth-config/{HASH}.json": {"serverUrl": URL, "clientId": "app"},
        f".copilot/mcp-oauth-config/{HASH}.tokens.json": CAMEL | {"expiresAt": SOON},
    },
    "cline": {
        ".cline/data/settings/cline_mcp_settings.json": {
            "mcpServers": {"docs": {"url": URL, "oauth": {"tokens": SNAKE | {"expires_in": 3600}}}}
        }
    },
    "mcp-remote": {
        f".mcp-auth/mcp-remote-v1/{HASH}_tokens.json": SNAKE | {"expires_in": 3600},
        ".cursor/mcp.json": {"mcpServers": {"docs": BRIDGED}},
    },
}


def grants(home, *arguments, code=0):
    done = agent_command("grants", *arguments, "--home", home, check=False)
    assert done.returncode == code, done.stderr
    assert "canary" not in done.stdout + done.stderr
    return json.loads(done.stdout) if "--json" in arguments else done.stdout + done.stderr


@pytest.mark.parametrize("client", STORES)
def test_each_store_gives_scopes_expiry_and_refresh_but_no_token(tmp_path, client):
    for relative, content in STORES[client].items():
        write(tmp_path / relative, content)
    (grant,) = grants(tmp_path, "--json")["grants"]
    assert (grant["client"], grant["server"], grant["refreshable"]) == (client, URL, True)
    assert (grant["scopes"], grant["lifetime_days"]) == (["pages:read", "pages:write"], 1)
    assert SOON <= grant["expires_at"] < SOON + 2 * 86_400
    assert "change or send data (pages:write), until it is revoked" in grants(tmp_path)


def test_a_bridges_grant_with_no_entry_is_abandoned_and_a_broken_store_is_a_gap(tmp_path):
    write(tmp_path / f".mcp-auth/mcp-remote-0.1.29/{HASH}_tokens.json", SNAKE | {"scope": ACCESS})
    write(tmp_path / ".codex/.credentials.json", '{"a": {"access_token": "canary-cut')
    write(tmp_path / ".gemini/mcp-oauth-tokens.json", [1, {"token": {"accessToken": 2}}, None])
    found = grants(tmp_path, "--json")
    assert [(g["server"], g["abandoned"]) for g in found["grants"]] == [("", True)]
    assert [gap["path"] for gap in found["gaps"]] == [str(tmp_path / ".codex/.credentials.json")]


def test_a_store_that_names_no_server_is_reported_but_not_abandoned(tmp_path):
    assert "no grant was found" in grants(tmp_path, "revoke", "--all", code=2)
    write(tmp_path / ".cursor/projects/shop/mcp-auth.json", {"docs": {"tokens": SNAKE}})
    (grant,) = grants(tmp_path, "--json")["grants"]
    assert (grant["name"], grant["server"], grant["abandoned"]) == ("docs", "", False)


@pytest.fixture
def issuer():
    """Authlib's revocation endpoint, on loopback."""
    app, state = Flask(__name__), SimpleNamespace(live={ACCESS, REFRESH}, metadata={})

    class Client(ClientMixin):
        def check_client_secret(self, secret):
            return secret == "canary-secret"

        def check_endpoint_auth_method(self, method, endpoint):
            return method == "client_secret_basic"

    class Revocation(RevocationEndpoint):
        def query_token(self, token, hint):
            held = SimpleNamespace(value=token, check_client=lambda _: True)
            return held if token in state.live else None

        def revoke_token(self, token, request):
            state.live.remove(token.value)

    oauth = AuthorizationServer(app, lambda name: Client() if name == "app" else None, print)
    oauth.register_endpoint(Revocation)
    routes = {
        "/revoke": lambda: oauth.create_endpoint_response("revocation"),
        "/.well-known/oauth-protected-resource/mcp": lambda: {
            "authorization_servers": [f"{request.host_url}tenant"]
        },
        "/.well-known/oauth-authorization-server/tenant": lambda: (
            {
                "issuer": f"{request.host_url}tenant",
                "revocation_endpoint": f"{request.host_url}revoke",
            }
            | state.metadata
        ),
    }
    for path, view in routes.items():
        app.add_url_rule(path, path, view, methods=["GET", "POST"])
    server = make_server("127.0.0.1", 0, app)
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    state.url = f"http://127.0.0.1:{server.port}/mcp"
    yield state
    server.shutdown()


def store(home, issuer, secret="canary-secret"):
    client = {"clientId": "app", "clientSecret": secret}
    record = {"serverUrl": issuer.url, "clientInfo": client, "tokens": CAMEL}
    write(home / ".local/share/opencode/mcp-auth.json", {"docs": record})


def test_revoking_shows_its_plan_first(tmp_path, issuer):
    store(tmp_path, issuer)
    assert "/revoke\nNothing was revoked" in grants(tmp_path, "revoke", "docs")
    assert issuer.live == {ACCESS, REFRESH}
    assert "Revoked docs" in grants(tmp_path, "revoke", "docs", "--yes")
    assert issuer.live == set()


@pytest.mark.parametrize(
    ("secret", "metadata", "words"),
    [
        ("canary-wrong", {}, "answered 401"),
        ("canary-secret", {"issuer": "http://127.0.0.1/other"}, "under its own name"),
        ("canary-secret", {"revocation_endpoint": None}, "offers no revocation"),
    ],
)
def test_what_cannot_be_revoked_says_why(tmp_path, issuer, secret, metadata, words):
    store(tmp_path, issuer, secret)
    issuer.metadata = metadata
    assert words in grants(tmp_path, "revoke", "--all", "--yes", code=2)
    assert issuer.live == {ACCESS, REFRESH}


def test_plain_http_is_refused_unless_the_host_is_plainly_loopback(tmp_path, issuer):
    store(tmp_path, issuer, "canary-secret")
    # The test's own issuer, by a spelling that does not count as loopback.
    issuer.metadata = {"revocation_endpoint": f"http://127.1:{urlsplit(issuer.url).port}/revoke"}
    assert "not https" in grants(tmp_path, "revoke", "--all", "--yes", code=2)
    assert issuer.live == {ACCESS, REFRESH}


def test_a_server_cannot_fetch_a_refresh_token_by_naming_another_issuer(tmp_path, issuer):
    record = {"serverName": "docs", "mcpServerUrl": issuer.url, "clientId": "app", "token": CAMEL}
    record["tokenUrl"] = "https://login.example.com/token"
    write(tmp_path / ".gemini/mcp-oauth-tokens.json", [record])
    shown = grants(tmp_path, "revoke", "docs", "--yes", code=2)
    assert "another issuer" in shown and "Plan" not in shown
