"""How a server meets its callers: its transports, where it listens, and its use of tokens."""

import re
from collections.abc import Iterator
from functools import partial

from roster_audit.code.tools.handlers import PRINTS, Deed, deed_of
from roster_audit.code.tools.model import Call, Function, Lazy, Outside, Record, Term
from roster_audit.code.tools.sites import Sites

_STDIO = re.compile(r"StdioServerTransport|stdio_server|run_stdio_async|serveStdio")
_HTTP = re.compile(
    r"\w*(?:StreamableHTTP|SSE|Sse)ServerTransport|StreamableHTTPSessionManager|createMcpHandler"
    r"|(?:sse|http|streamable_http)_app|run_(?:sse|http|streamable_http)_async"
)
_RUNS = ("run", "run_async", "start")
_LISTENS = (*_RUNS, "listen", "serve", "FastMCP", "MCPServer", "Config", "run_http_async")
_EVERYWHERE = ("0.0.0.0", "::", "[::]")  # noqa: S104
_GUARDS = re.compile(
    r"(?i)allowed_?(?:origins|hosts)|enable_?dns_?rebinding_?protection|TrustedHostMiddleware"
    r"|host_?(?:header_?validation|origin_?protection)|localhostHostValidation"
    r"|(?:validate|check|verify|allowed)_?origin\w*|origin_?validation"
)
_CALLERS_TOKEN = re.compile(
    r"(?i)(?:(?:\b(?:req|request|c\.req|requestInfo|get_http_request\(\))\.headers?|get_http_headers\(\)"
    r"|\b(?:req|request))(?:\.get)?[.(]authorization|auth_?info\.token|\breq\.auth\.token"
    r"|get_access_token\(\)\.token)"
)
_ALL_HEADERS = re.compile(
    r"\?req(?:uest)?\.headers|.*(?:requestInfo\.headers|get_http_request\(\)\.headers)"
)
# Asking a token's issuer about it is how a server checks it.
_CHECKS_TOKEN = re.compile(r"(?i)verif|validat|introspect|user_?info|authenticate|exchange")


def transport_of(sites: Sites, call: Call) -> str | None:
    """`stdio` or `http`, if this call starts one."""
    name = call.name if len(call.name) > 4 else sites.library_name(call).rpartition(".")[2]
    if _STDIO.fullmatch(name) or _HTTP.fullmatch(name):
        return "stdio" if _STDIO.fullmatch(name) else "http"
    if call.name not in _RUNS or not re.search("FastMCP|MCPServer", sites.library_name(call)):
        return None
    first = call.place.at(call.arguments[0]) if call.arguments else None
    options = sites.record(first)
    chosen = options.get("transport") or options.get("transportType") if options else first
    if chosen is None:
        return "stdio"
    return {"stdio": "stdio", "": "either"}.get(sites.text(chosen), "http")


def prints_at_start(sites: Sites, starts: list[Call]) -> Iterator[Deed]:
    """Those that run whenever stdio is started, unlike a usage text or an HTTP banner."""
    for start in starts[:20]:
        for call in sites.calls[start.place.path]:
            is_around = call.block_start <= start.start < call.block_end
            is_certain = call.start < start.start or call.block_start == start.block_start
            if is_around and is_certain and call.name in ("log", "info", "print", "write"):
                name = sites.library_name(call)
                if deed_of(sites, call, name) == PRINTS:
                    yield Deed(PRINTS, call, name)


def reroutes_console(sites: Sites) -> bool:
    """`console.log = console.error`, or Python's way to the same end."""
    return any(call.name == "redirect_stdout" for call in sites.every_call()) or any(
        place.term[4:]
        and (place.term[4], place.term[3][0][0]) in (("console", "log"), ("sys", "stdout"))
        for place in sites.objects
    )


def open_listeners(sites: Sites, starts: list[Call]) -> Iterator[Call]:
    """Calls that bind every interface, in or one import away from a file that serves MCP."""
    serving = {call.place.path for call in starts}
    near = serving | {path for path in sites.rows if serving & _imports(sites, path)}
    for call in sites.every_call() if serving else ():
        if call.name in _LISTENS and call.place.path in near and _binds_everywhere(sites, call):
            yield call


def checks_origin(sites: Sites) -> bool:
    for place in sites.objects:
        sites.refuel()
        for key, term in place.term[3]:
            if isinstance(key, str) and _GUARDS.fullmatch(key) and _is_on(sites, place.at(term)):
                return True
    return any(_GUARDS.fullmatch(call.name) for call in sites.every_call()) or any(
        _reads_origin(term) for rows in sites.rows.values() for term in _within(rows)
    )


def passed_tokens(sites: Sites) -> Iterator[Lazy]:
    """Places where what the caller sent as `Authorization` becomes a header of a request."""
    found = [
        (place, place.at(term))
        for place in sites.objects
        for key, term in place.term[3]
        if isinstance(key, str) and key.lower() in ("authorization", "headers")
    ]
    found += [
        (call.place, call.place.at(call.arguments[1]))
        for call in sites.every_call()
        if call.name in ("set", "append", "setHeader", "add_header") and call.arguments[1:]
        if str(call.arguments[0]).lower() == "authorization"
    ]
    for place, value in found:
        is_token = partial(_is_callers_token, sites, value)
        sites.refuel()
        if (is_token() or sites.each_way(is_token, is_token)) and _is_sent_on(sites, place):
            yield place


def _is_callers_token(sites: Sites, lazy: Lazy) -> bool | None:
    value = sites.value(lazy)
    if isinstance(value, Outside):
        return bool(_CALLERS_TOKEN.search(value.name) or _ALL_HEADERS.fullmatch(value.name)) or None
    return (isinstance(value, str) and bool(_CALLERS_TOKEN.search(value[:1000]))) or None


def _is_sent_on(sites: Sites, place: Lazy) -> bool:
    around = [one for one in sites.functions[place.path] if one.start <= place.term[1] < one.end]
    return not any(_CHECKS_TOKEN.search(one.name) for one in around) and not any(
        _CHECKS_TOKEN.search(sites.text(call.place.at(call.arguments[0])))
        for call in sites.calls[place.path]
        if call.arguments and 0 <= place.term[2] - call.line <= 3
    )


def _binds_everywhere(sites: Sites, call: Call) -> bool:
    sites.refuel()
    given = [*map(call.place.at, call.arguments)]
    options = {key: x for one in given for key, x in sites.record(one).items()}
    options |= sites.record(options.get("httpStream"))
    host = options.get("host") or options.get("hostname")
    if call.name != "listen" or call.place.path.endswith(".py") or host:
        return sites.text(host) in _EVERYWHERE
    # Node listens on every interface unless it is given a host.
    second = sites.value(given[1]) if given[1:] else Record()
    return bool(given) and (isinstance(second, Function | Record) or second in _EVERYWHERE)


def _is_on(sites: Sites, lazy: Lazy) -> bool:
    value = sites.value(lazy)
    return value is not False and not (isinstance(value, list) and "*" in map(sites.text, value))


def _reads_origin(term: Term) -> bool:
    match term:
        case ["get", ["get", _, "headers"], str(key)]:
            return key.lower() == "origin"
        case ["call", _, _, "get" | "header", _, [str(key), *_], _, _]:
            return key.lower() == "origin"
    return False


def _imports(sites: Sites, path: str) -> set[str | None]:
    modules = (term[1] for term in _within(sites.rows[path]) if term[:1] == ["import"] and term[1:])
    return {sites.modules.find(name, path) for name in modules if isinstance(name, str)}


def _within(terms: list[Term]) -> Iterator[Term]:
    waiting = [terms]
    while waiting:
        yield (term := waiting.pop())
        waiting += [inner for inner in term if isinstance(inner, list)]
