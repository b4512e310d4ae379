"""Revoke a grant at its issuer (RFC 7009). No token is sent until its endpoint has been shown."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote_plus

import httpx

from roster_agent.discover.documents import mapping, strings
from roster_agent.discover.token_stores import Token
from roster_audit.net import is_loopback, tls_context

MAX_METADATA_BYTES = 2**18


class CannotRevokeError(Exception):
    """Says why, and quotes nothing that a server sent."""


@dataclass(frozen=True)
class Endpoint:
    url: httpx.URL
    takes_basic: bool


def web_client() -> httpx.Client:
    return httpx.Client(
        verify=tls_context(),
        timeout=15,
        headers={"accept-encoding": "identity"},
        # Plain http is for this machine, and must not go by a proxy.
        mounts={"http://": httpx.HTTPTransport()},
    )


def find_endpoint(client: httpx.Client, token: Token) -> Endpoint:
    """By the server's metadata (RFC 9728), then its issuer's (RFC 8414). Sends no credential."""
    if not token.url:
        raise CannotRevokeError("no entry says which server it is for")
    server = _checked(token.url, token.url)
    path = server.path.rstrip("/")
    resource = _first_document(
        client, server, (f"/.well-known/oauth-protected-resource{tail}" for tail in (path, ""))
    )
    # The earliest revision has no such document, and the server is its own issuer.
    issuers = strings(resource.get("authorization_servers")) or [str(server.join("/"))]
    if len(issuers) > 1:
        raise CannotRevokeError("the server names several issuers, and the store not which")
    issuer = _checked(issuers[0], token.url)
    path = issuer.path.rstrip("/")
    places = (
        f"/.well-known/oauth-authorization-server{path}",
        f"/.well-known/openid-configuration{path}",
        f"{path}/.well-known/openid-configuration",
    )
    metadata = _first_document(client, issuer, places)
    if str(metadata.get("issuer")).rstrip("/") != str(issuer).rstrip("/"):
        raise CannotRevokeError("its issuer publishes no metadata under its own name")
    if not isinstance(address := metadata.get("revocation_endpoint"), str):
        raise CannotRevokeError("its issuer offers no revocation")
    url = _checked(address, token.url)
    # The server has never seen the refresh token, and must not get it by naming itself.
    if token.token_url and _checked(token.token_url, token.url).netloc != url.netloc:
        raise CannotRevokeError("the server now names another issuer than the token came from")
    methods = strings(metadata.get("revocation_endpoint_auth_methods_supported"))
    return Endpoint(url, not methods or "client_secret_basic" in methods)


def revoke(client: httpx.Client, token: Token, endpoint: Endpoint) -> None:
    """The refresh token goes first, or it could mint another access token meanwhile."""
    identity, auth = {"client_id": token.client_id}, None
    if token.client_secret and endpoint.takes_basic:
        auth = httpx.BasicAuth(quote_plus(token.client_id), quote_plus(token.client_secret))
    elif token.client_secret:
        identity["client_secret"] = token.client_secret
    for kind, value in (("refresh_token", token.refresh), ("access_token", token.access)):
        if not value:
            continue
        form = identity | {"token": value, "token_type_hint": kind}
        try:
            with client.stream("POST", endpoint.url, data=form, auth=auth) as answer:
                status = answer.status_code
        except httpx.HTTPError as error:
            raise CannotRevokeError(f"its issuer gave no answer ({type(error).__name__})") from None
        if status != httpx.codes.OK:
            raise CannotRevokeError(
                f"its issuer answered {status} for the {kind.replace('_', ' ')}"
            )


def _checked(address: str, server: str) -> httpx.URL:
    """A remote server may not steer a token to this machine, or over plain http."""
    try:
        url, local = httpx.URL(address), is_loopback(httpx.URL(server).host)
    except httpx.InvalidURL:
        raise CannotRevokeError("an address on the way to its issuer is not valid") from None
    allowed = (
        local and url.scheme in ("http", "https")
        if is_loopback(url.host)
        else url.scheme == "https"
    )
    if not allowed:
        raise CannotRevokeError("an address on the way to its issuer is local or not https")
    return url.copy_with(username="", password="")


def _first_document(
    client: httpx.Client, origin: httpx.URL, paths: Iterable[str]
) -> dict[str, Any]:
    for path in dict.fromkeys(paths):
        try:
            with client.stream("GET", origin.copy_with(path=path, query=None)) as answer:
                if answer.status_code == httpx.codes.OK:
                    return mapping(json.loads(next(answer.iter_raw(MAX_METADATA_BYTES), b"")))
        except (ValueError, RecursionError, httpx.InvalidURL):
            continue
        except httpx.HTTPError as error:
            raise CannotRevokeError(
                f"{origin.host} gave no answer ({type(error).__name__})"
            ) from None
    return {}
