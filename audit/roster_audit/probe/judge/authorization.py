"""Who may connect, with which scopes, and where discovery sends a client."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from roster_audit.evidence import quote
from roster_audit.gate.conditions import listed
from roster_audit.gate.scopes import is_omnibus
from roster_audit.net import is_loopback
from roster_audit.offering import text_of
from roster_audit.probe.judge.wording import Breach
from roster_audit.probe.record import (
    LEGACY,
    NOT_WEB,
    PLAIN_HTTP,
    Discovery,
    Observation,
    Reply,
    words,
)
from roster_audit.report import Finding, Report, Status, ToolRow
from roster_inventory.redaction.urls import split_url

_OPEN = Breach(
    check="missing-auth",
    severity="medium",
    rule="Servers SHOULD authenticate every connection.",
    impact="Whoever can reach it can read its tools, and perhaps call them.",
    fix="Require a token for every request.",
)
_INWARD = Breach(
    check="ssrf-metadata",
    severity="high",
    rule="Clients SHOULD refuse private, loopback and link-local addresses in discovery.",
    impact="A client that follows it sends requests into its own network or machine.",
    fix="Name only public https URLs.",
)
_OMNIBUS = Breach(
    check="scope-creep",
    severity="medium",
    rule="Scopes SHOULD be the least that the server needs.",
    impact="One stolen or misused token reaches everything.",
    fix="Ask for narrow scopes, with reading apart from writing.",
)
_METADATA = Breach(
    check="oauth-metadata",
    severity="medium",
    rule="Resource metadata MUST name an authorization server, whose endpoints MUST be https.",
    impact="A client cannot sign in safely.",
    fix="Publish RFC 9728 and RFC 8414 metadata, with https URLs.",
)
_ISSUER = Breach(
    check="issuer-match",
    severity="high",
    rule="The `issuer` in the metadata MUST be the one that was asked for (RFC 8414, 3.3).",
    impact="A client may give its code or token to the wrong server.",
    fix="Use one issuer identifier in both documents.",
)
_PKCE = Breach(
    check="pkce",
    severity="medium",
    rule="`code_challenge_methods_supported` MUST be present, and clients MUST use S256.",
    impact="An intercepted authorization code can be redeemed.",
    fix="Support PKCE with S256, and say so in the metadata.",
)


def requested_scopes(found: Discovery) -> list[str]:
    """What a client may be led to ask for. An issuer's own list serves other resources too."""
    documents = [found.resource] if found.resource else found.issuers.values()
    offered = [word for one in documents if one for word in _scopes_in(one)]
    return list(dict.fromkeys([*(found.challenge_scope or "").split(), *offered]))


def missing_auth(seen: Observation, tools: Sequence[ToolRow], keyed_path: bool) -> Report:
    talk = next((talk for talk in seen.conversations if "tools" in talk.lists), None)
    if talk is None or talk.listing is None:
        return Report(coverage={_OPEN.check: "ok" if is_locked(seen) else "inconclusive"})
    writes = any(row.effects and row.writes for row in tools)
    breach = replace(_OPEN, severity="high" if writes else "medium")
    summary = "The server lists its tools without a credential."
    if keyed_path:
        breach = replace(_OPEN, confidence="low")
        summary = "The server lists its tools to whoever has the URL, whose path may be a key."
    names = listed(row.name for row in tools) or "an empty list"
    finding = breach.found(summary, names, talk.revision, talk.listing)
    return Report(findings=(finding,), coverage={_OPEN.check: "ok"})


def is_locked(seen: Observation) -> bool:
    return any(reply.status == 401 for reply in seen.replies)


def oauth(seen: Observation) -> Report:
    found = seen.discovery
    revision = seen.conversations[0].revision if seen.conversations else f"unknown; as {LEGACY}"
    documents = {issuer: reply for issuer, reply in found.issuers.items() if reply}
    published = bool(found.resource or documents)
    findings = [*_refused(seen, revision), *_broad_scopes(seen, revision)]
    findings += [*_gaps(seen, revision), *_plain_endpoints(seen, revision)]
    for issuer, reply in documents.items():
        findings += _issuer(issuer, reply, revision, found.resource is not None)

    def status(applies: bool, known: bool = True) -> Status:
        if not found.complete or (not known and (applies or is_locked(seen))):
            return "inconclusive"
        return "ok" if applies else "not_applicable"

    of_issuers = status(published, bool(documents) and len(documents) == len(found.issuers))
    has_scopes = bool(requested_scopes(found))
    coverage = {
        _INWARD.check: status(published, published and not found.unplaced),
        _OMNIBUS.check: status(published or has_scopes, has_scopes),
        _METADATA.check: status(published or is_locked(seen)),
        _ISSUER.check: of_issuers,
        _PKCE.check: of_issuers,
    }
    coverage |= {finding.check: "ok" for finding in findings}
    read = [f"OAuth metadata at {quote(one.request.url)}." for one in _documents(found)]
    return Report(findings=tuple(findings), coverage=coverage, read=tuple(read))


def _documents(found: Discovery) -> list[Reply]:
    return [one for one in (found.resource, *found.issuers.values()) if one]


def _scopes_in(document: Reply) -> list[str]:
    return " ".join(words((document.body or {}).get("scopes_supported"))).split()


def _refused(seen: Observation, revision: str) -> Iterator[Finding]:
    replies = [*_documents(seen.discovery), *seen.replies]
    for refusal in {(one.named_by, one.url): one for one in reversed(seen.refusals)}.values():
        asked = (reply for reply in replies if reply.request == refusal.source)
        reply = next(asked, Reply(request=refusal.source, failure="a redirect"))
        what = refusal.kind if refusal.kind in (PLAIN_HTTP, NOT_WEB) else f"a {refusal.kind} host"
        summary = (
            f"The URL in {quote(refusal.named_by, 60)} is {what}, and was not fetched: "
            f"{quote(refusal.url, 120)}"
        )
        breach = _METADATA if refusal.kind == PLAIN_HTTP else _INWARD
        yield breach.found(summary, refusal.url, revision, reply)


def _broad_scopes(seen: Observation, revision: str) -> Iterator[Finding]:
    found = seen.discovery
    asked = [scope for scope in requested_scopes(found) if is_omnibus(scope)]
    challenged = [reply for reply in seen.replies if "www-authenticate" in reply.headers]
    if asked:
        source = [one for one in _documents(found) if asked[0] in _scopes_in(one)] or challenged
        breach = replace(_OMNIBUS, severity="high") if "*" in "".join(asked) else _OMNIBUS
        summary = f"The server asks for wildcard or omnibus scopes: {listed(asked)}."
        yield breach.found(summary, listed(asked, 50), revision, source[0])
        return
    for reply in filter(None, found.issuers.values()):
        if offered := [scope for scope in _scopes_in(reply) if is_omnibus(scope)]:
            # With scopes of the server's own to go by, a client has no cause to ask for these.
            own = requested_scopes(found)
            breach = replace(_OMNIBUS, severity="low" if own else "medium", confidence="low")
            summary = f"Its authorization server offers omnibus scopes: {listed(offered)}."
            yield breach.found(summary, listed(offered, 50), revision, reply)


def _gaps(seen: Observation, revision: str) -> Iterator[Finding]:
    found = seen.discovery
    if not found.complete:
        return
    if found.resource and not found.issuers:
        summary = "The resource metadata names no authorization server."
        yield _METADATA.found(summary, "no authorization_servers", revision, found.resource)
    elif found.resource and (lost := [name for name, one in found.issuers.items() if not one]):
        summary = f"No metadata was found for the authorization server {listed(lost)}."
        yield _METADATA.found(summary, listed(lost), revision, found.resource)
    elif not found.issuers and is_locked(seen):
        challenge = next(reply for reply in seen.replies if reply.status == 401)
        summary = "The server wants a credential, but publishes no OAuth metadata."
        evidence = challenge.headers.get("www-authenticate", "401 with no WWW-Authenticate")
        yield replace(_METADATA, severity="low").found(summary, evidence, revision, challenge)


def _issuer(asked: str, reply: Reply, revision: str, was_named: bool) -> Iterator[Finding]:
    body = reply.body or {}
    claimed = text_of(body, "issuer")
    # Nobody named the issuer in 2025-03-26, so its closing slash is anyone's guess.
    if claimed != asked and (was_named or claimed.rstrip("/") != asked):
        slip = claimed.rstrip("/") == asked.rstrip("/")
        breach = replace(_ISSUER, severity="low") if slip else _ISSUER
        summary = f"The metadata of {quote(asked, 120)} names another issuer."
        yield breach.found(summary, claimed or "no issuer", revision, reply)
    if "S256" not in (methods := words(body.get("code_challenge_methods_supported"))):
        summary = f"{quote(asked, 120)} does not offer PKCE with S256."
        yield _PKCE.found(summary, listed(methods) or "no methods", revision, reply)


def _plain_endpoints(seen: Observation, revision: str) -> Iterator[Finding]:
    """Those that the guard did not report: it was lifted for the host, or found no address."""
    refused = {refusal.url for refusal in seen.refusals}
    for reply in filter(None, seen.discovery.issuers.values()):
        body = reply.body or {}
        endpoints = [url for key in body if key.endswith("_endpoint") for url in words(body[key])]
        if plain := [url for url in endpoints if url not in refused and _is_in_clear(url)]:
            summary = "The authorization server has endpoints on plain http."
            yield _METADATA.found(summary, listed(plain), revision, reply)


def _is_in_clear(text: str) -> bool:
    url = split_url(text)
    if not url or url.scheme.lower() != "http":
        return False
    return not is_loopback(url.host or "")
