"""OAuth discovery, as a client would do it (RFC 9728, RFC 8414). No flow is begun."""

import re
from collections.abc import Iterable

from roster_audit.offering import member
from roster_audit.probe.fetch.channels import Web
from roster_audit.probe.fetch.http_client import joined
from roster_audit.probe.record import Discovery, Reply, Request, words
from roster_inventory.redaction.urls import split_url

MAX_ISSUERS = 5
MAX_NAMED_URLS = 40
_RESOURCE = "/.well-known/oauth-protected-resource"
_OAUTH = "/.well-known/oauth-authorization-server"
_OPENID = "/.well-known/openid-configuration"
_PARAMETER = re.compile(r'(?<![\w-])(resource_metadata|scope) ?= ?(?:"([^"]*)"|([^\s,]+))', re.I)


async def discover_oauth(web: Web, url: str, replies: Iterable[Reply]) -> Discovery:
    found = Discovery(complete=True)
    origin, path = _split(url)
    places = await _challenged(web, found, url, replies)
    places += [origin + _RESOURCE + path, origin + _RESOURCE]
    keys = ("resource", "authorization_servers", "scopes_supported")
    found.resource = await _first(web, found, places, keys)

    issuers = words((found.resource.body or {}).get(keys[1])) if found.resource else []
    found.complete &= len(issuers) <= MAX_ISSUERS
    for issuer in issuers[:MAX_ISSUERS]:
        assert found.resource  # noqa: S101 - it named the issuer
        place = joined("", issuer)
        refused = await web.http.vet(place, "authorization_servers", found.resource.request)
        found.complete &= not refused
        found.issuers[issuer] = None if refused else await _metadata(web, found, place)
    # 2025-03-26 has no resource metadata: the server's origin is its authorization server.
    if not issuers and (own := await _metadata(web, found, origin)):
        found.issuers[origin] = own
    for document in filter(None, (found.resource, *found.issuers.values())):
        await _vet_named(web, found, document)
    return found


async def _challenged(web: Web, found: Discovery, url: str, replies: Iterable[Reply]) -> list[str]:
    """Where challenges say that the metadata is. Each counts: clients differ in which they use."""
    named: dict[str, Request] = {}
    scopes: list[str] = []
    for reply in replies:
        for name, quoted, bare in _PARAMETER.findall(reply.headers.get("www-authenticate", "")):
            if name.lower() == "scope":
                scopes.append(quoted or bare)
            elif quoted or bare:
                named.setdefault(joined(url, quoted or bare), reply.request)
    found.challenge_scope = " ".join(dict.fromkeys(scopes)) or None
    places = [
        place
        for place, source in list(named.items())[:MAX_ISSUERS]
        if not await web.http.vet(place, "resource_metadata", source)
    ]
    found.complete &= len(places) == len(named)
    return places


async def _metadata(web: Web, found: Discovery, issuer: str) -> Reply | None:
    origin, path = _split(issuer)
    places = [origin + _OAUTH + path, origin + _OPENID + path, origin + path + _OPENID]
    return await _first(web, found, places, ("issuer", "authorization_endpoint", "token_endpoint"))


async def _first(
    web: Web, found: Discovery, urls: list[str], keys: tuple[str, ...]
) -> Reply | None:
    """Some servers answer every path with 200, so a document must have one of its keys."""
    doubt = False
    for url in dict.fromkeys(urls):
        request = Request(url=url, verb="GET", headers={"accept": "application/json"})
        reply = await web.exchange(request)
        if reply.status == 200 and reply.body and not reply.body.keys().isdisjoint(keys):
            return reply
        unwell = reply.status == 429 or ((reply.status or 0) >= 500 and reply.status != 501)
        doubt |= bool(reply.failure) or unwell
    found.complete &= not doubt
    return None


async def _vet_named(web: Web, found: Discovery, document: Reply) -> None:
    """URLs that a client would go on to use. They are checked, and never fetched."""
    named = [
        (key, url)
        for table in (document.body or {}, member(document.body, "mtls_endpoint_aliases"))
        for key, value in table.items()
        if key.endswith(("_endpoint", "_uri")) or key in ("issuer", "resource")
        for url in words(value)
        # These two may be mere names, such as a URN.
        if url and (key not in ("issuer", "resource") or joined("", url).startswith("http"))
    ]
    named += [
        ("authorization_servers", url)
        for url in words((document.body or {}).get("authorization_servers"))[MAX_ISSUERS:]
    ]
    found.unplaced |= len(named) > MAX_NAMED_URLS
    for key, url in named[:MAX_NAMED_URLS]:
        why = await web.http.vet(joined(document.request.url, url), key, document.request)
        found.unplaced |= bool(why)


def _split(text: str) -> tuple[str, str]:
    url = split_url(text)
    return (f"{url.scheme}://{url.address}", url.path.rstrip("/")) if url else (text, "")
