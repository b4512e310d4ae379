import json
import socket
import subprocess

import pytest

from tests.support.programs import eventually, free_port, require

PEOPLE = {
    "ana": {"email": "Ana@Example.com"},
    "ben": {"email": "ben@example.com", "groups": ["staff", "security"]},
    "cy": {"email": "cy@example.com", "groups": "audit"},
    "unverified": {"email": "lead@example.com", "email_verified": False},
    "local": {"email": "root@localhost"},
    "nameless": {},
    "dee": {"email": "dee@example.com", "hd": "example.com", "tid": "ours"},
    "impostor": {"email": "dee@example.com", "hd": "other.example", "tid": "theirs"},
    "busy": {"email": "busy@example.com", "_claim_names": {"groups": "src1"}},
}


@pytest.fixture(scope="session")
def _provider():
    port = free_port()
    command = [require("oidc-provider-mock"), f"--port={port}", "--require-nonce=true"]
    command += [f"--user-claims={json.dumps({'sub': sub} | PEOPLE[sub])}" for sub in PEOPLE]

    def is_listening():
        assert process.poll() is None
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen(command) as process:
        try:
            eventually(is_listening)
            # Another site than the console's 127.0.0.1, as a real provider is.
            yield f"http://localhost:{port}"
        finally:
            process.kill()


@pytest.fixture
def provider(_provider, monkeypatch):
    """A real OpenID provider on loopback, named in the environment."""
    settings = {"ISSUER": _provider, "CLIENT_ID": "roster", "CLIENT_SECRET": "secret"}
    for name, value in (settings | {"ADMIN_GROUP": "security", "READ_ONLY_GROUP": "audit"}).items():
        monkeypatch.setenv(f"MCP_ROSTER_OIDC_{name}", value)
    monkeypatch.setenv("NO_PROXY", "localhost,127.0.0.1")
    return _provider
