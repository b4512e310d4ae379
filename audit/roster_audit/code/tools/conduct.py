"""The four faults that only a server's code shows."""

from collections.abc import Iterator
from dataclasses import replace

from roster_audit.code.tools import serving
from roster_audit.code.tools.handlers import PRINTS, Deed, deeds_of
from roster_audit.code.tools.model import DeclaredTool, Lazy
from roster_audit.code.tools.sites import Sites
from roster_audit.evidence import quote
from roster_audit.offering import member
from roster_audit.report import Finding


def _at(place: Lazy, finding: Finding) -> Finding:
    where = f"{quote(place.path, 300)}:{place.term[2]}"
    return replace(finding, place=where, file=place.path, line=place.term[2])


def faults_of(sites: Sites, tools: list[DeclaredTool]) -> Iterator[Finding]:
    transports = [(x, way) for x in sites.every_call() if (way := serving.transport_of(sites, x))]
    stdio = [call for call, way in transports if way == "stdio"]
    if serving.reroutes_console(sites):
        stdio = []
    prints = list(serving.prints_at_start(sites, stdio))
    for tool in {tool.name: tool for tool in reversed(tools)}.values():
        is_read_only = member(tool.definition, "annotations").get("readOnlyHint") is True
        deeds = [*deeds_of(sites, tool.handler)] if tool.handler and (stdio or is_read_only) else []
        prints += [deed for deed in deeds if deed.what == PRINTS and stdio and deed.distance < 2]
        changes = [deed for deed in deeds if deed.what != PRINTS and not deed.is_mild]
        if is_read_only and changes:
            yield _not_read_only(tool, changes[0])
    yield from map(_printing, prints[:1])
    http = [call for call, way in transports if way != "stdio"]
    if (listener := next(serving.open_listeners(sites, http), None)) and not serving.checks_origin(
        sites
    ):
        # Beside stdio, HTTP is a mode that someone has to turn on.
        is_optional = any(way != "http" for _, way in transports)
        yield _at(
            listener.place, replace(_OPEN_LISTENER, severity="low" if is_optional else "medium")
        )
    if (tools or http) and (place := next(serving.passed_tokens(sites), None)):
        yield _at(place, _PASSED_TOKEN)


def _not_read_only(tool: DeclaredTool, deed: Deed) -> Finding:
    name = quote(tool.name, 128)
    finding = Finding(
        check="false-annotation",
        severity="medium",
        tool=name,
        summary=f"Tool {name} claims readOnlyHint: true, yet its handler {deed.what}.",
        confidence="medium" if deed.distance else "high",
        evidence=quote(deed.name),
        place="",
        impact="A client that trusts the hint may run the tool without asking.",
        fix="Read that call. Confirm every use of this tool unless the call changes nothing.",
    )
    return _at(deed.call.place, finding)


def _printing(deed: Deed) -> Finding:
    finding = Finding(
        check="stdout-pollution",
        severity="low",
        summary="The server speaks MCP over stdio, and also prints to standard output (stdout).",
        confidence="medium",
        evidence=quote(deed.name),
        place="",
        impact="The client reads that text as protocol: it may drop the server, or obey the text.",
        fix="Ask the publisher to log to standard error.",
    )
    return _at(deed.call.place, finding)


_OPEN_LISTENER = Finding(
    check="open-listener",
    severity="medium",
    summary="The HTTP server listens on every interface, and no check of Origin was found.",
    confidence="medium",
    evidence="Its host is 0.0.0.0, :: or left out.",
    place="",
    impact="Others on the network can reach its tools, and so can a web page, by DNS rebinding.",
    fix="Run it over stdio, or ask the publisher to bind 127.0.0.1 and to check Origin.",
)
_PASSED_TOKEN = Finding(
    check="token-passthrough",
    severity="medium",
    summary="The server passes its caller's token on in a request of its own.",
    confidence="medium",
    evidence="The caller's Authorization header, or its token, becomes a header again.",
    place="",
    impact="A token that was meant for this server reaches another, which cannot tell who calls.",
    fix="Ask the publisher to use the server's own credential, or to exchange the token.",
)
