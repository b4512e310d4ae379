"""Signing in at an OpenID provider: the code flow with PKCE.

State, nonce and verifier all derive from one secret in the browser's cookie, so any replica can
finish what another began, and a visit that never comes back leaves nothing behind.
"""

import json
import logging
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

from roster_audit.net import is_loopback, tls_context
from roster_cli.errors import CommandError
from roster_collector.admin.access.accounts import ADMIN, OWNER, READER
from roster_collector.admin.access.sessions import derive
from roster_collector.admin.access.single_sign_on import Person
from roster_collector.values import as_email

log = logging.getLogger(__name__)

# Who someone is, and in which Entra tenant or Google domain.
_SUBJECT = ("sub", "tid", "hd")


def _setting(name: str, default: str = "") -> str:
    return os.environ.get(f"MCP_ROSTER_OIDC_{name}", "").strip() or default


class Provider:
    def __init__(self, redirect_uri: str) -> None:
        from authlib.integrations.starlette_client import OAuth

        issuer = urlsplit(_setting("ISSUER"))
        is_local = issuer.scheme == "http" and is_loopback(issuer.hostname or "")
        if issuer.scheme != "https" and not is_local:
            raise CommandError("MCP_ROSTER_OIDC_ISSUER must start with https://; correct it.")
        if not (_setting("CLIENT_ID") and _setting("CLIENT_SECRET")):
            raise CommandError("set MCP_ROSTER_OIDC_CLIENT_ID and MCP_ROSTER_OIDC_CLIENT_SECRET.")
        self._redirect_uri = redirect_uri
        self._groups_claim = _setting("GROUPS_CLAIM", "groups")
        self._groups = {ADMIN: _setting("ADMIN_GROUP"), READER: _setting("READ_ONLY_GROUP")}
        self._email_claim = _setting("EMAIL_CLAIM", "email")
        self._name = f"{issuer.geturl().rstrip('/')} {_setting('CLIENT_ID')}"
        self._required = _required_claims(_setting("REQUIRED_CLAIMS"))
        self._client: Any = OAuth().register(
            "provider",
            client_id=_setting("CLIENT_ID"),
            client_secret=_setting("CLIENT_SECRET"),
            server_metadata_url=f"{issuer.geturl().rstrip('/')}/.well-known/openid-configuration",
            client_kwargs={
                "scope": _setting("SCOPES", "openid email profile"),
                "code_challenge_method": "S256",
                "timeout": 10,
                "verify": tls_context(),
            },
        )

    @classmethod
    def from_environment(cls, redirect_uri: str) -> "Provider | None":
        return cls(redirect_uri) if _setting("ISSUER") else None

    async def authorization_url(self, secret: str) -> str:
        values = {name: derive(secret, name) for name in ("state", "nonce", "code_verifier")}
        with _told_plainly():
            made = await self._client.create_authorization_url(self._redirect_uri, **values)
        return str(made["url"])

    async def identify(self, secret: str, code: str) -> Person:
        with _told_plainly():
            token = await self._client.fetch_access_token(
                self._redirect_uri, code=code, code_verifier=derive(secret, "code_verifier")
            )
            claims = dict(await self._client.parse_id_token(token, derive(secret, "nonce")))
        for name, values in self._required.items():
            if str(claims.get(name, "")).lower() not in values:
                raise CommandError("that user is not of this company; sign in with your work one.")
        return Person(
            email=self._email(claims),
            provider=self._name,
            subject=json.dumps([claims.get(name) for name in _SUBJECT]),
            role=self._role(claims),
        )

    def _email(self, claims: Mapping[str, Any]) -> str:
        email = as_email(str(claims.get(self._email_claim, "")))
        # Entra sends no `email_verified`, so only a denial refuses.
        denied = claims.get("email_verified") in (False, "false")
        # No provider speaks for `@localhost`, where the collector's own admins are.
        if email is None or denied or email.endswith("@localhost"):
            raise CommandError(
                "your identity provider gave no verified email address; ask its admin to add one."
            )
        return email

    def _role(self, claims: Mapping[str, Any]) -> str | None:
        groups = claims.get(self._groups_claim)
        # Entra leaves the groups out for someone who is in more than 200.
        elsewhere = self._groups_claim in str(claims.get("_claim_names")) or "hasgroups" in claims
        if groups is None and elsewhere and any(self._groups.values()):
            return None
        held = groups if isinstance(groups, list) else [groups]
        return next((role for role, name in self._groups.items() if name and name in held), OWNER)


def _required_claims(text: str) -> dict[str, set[str]]:
    required: dict[str, set[str]] = {}
    for pair in text.replace(",", " ").split():
        name, _, value = pair.partition("=")
        if not (name and value):
            raise CommandError("write MCP_ROSTER_OIDC_REQUIRED_CLAIMS like hd=example.com.")
        required.setdefault(name, set()).add(value.lower())
    return required


@contextmanager
def _told_plainly() -> Iterator[None]:
    try:
        yield
    # Authlib passes on the errors of its HTTP client, its JSON parser and its JOSE library.
    except Exception as error:
        log.warning("OpenID Connect failed: %r", error)
        raise CommandError(
            "the identity provider did not confirm who you are; try again, "
            "or ask an admin to read the collector's log."
        ) from None
