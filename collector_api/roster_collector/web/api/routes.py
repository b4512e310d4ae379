"""The route of every operation. Its own code runs only once all of these checks pass."""

import json
import logging
from collections.abc import Mapping
from contextlib import ExitStack

from pydantic import ValidationError
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response, StreamingResponse
from starlette.routing import BaseRoute, Route

from roster_cli.errors import CommandError
from roster_collector.admin.access.tokens import Caller, authenticate
from roster_collector.store.database import UNAVAILABLE, Database
from roster_collector.values import NotFoundError
from roster_collector.web.api.openapi import ERRORS, OPERATIONS
from roster_collector.web.api.operation import (
    MAX_JSON_BYTES,
    MAX_UPLOAD_BYTES,
    PREFIX,
    Call,
    Input,
    Operation,
)

log = logging.getLogger(__name__)

_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
}
_ERROR_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "30"}}


def api_routes(database: Database, base_url: str) -> list[BaseRoute]:
    paths: dict[str, dict[str, Operation]] = {}
    for operation in OPERATIONS:
        paths.setdefault(operation.path, {})[operation.method] = operation
    return [_route(database, base_url, path, methods) for path, methods in paths.items()]


def _route(database: Database, base_url: str, path: str, methods: Mapping[str, Operation]) -> Route:
    async def endpoint(request: Request) -> Response:
        operation = methods[request.method.replace("HEAD", "GET")]
        try:
            # 1. A token with the operation's role, before any body is read.
            caller = await run_in_threadpool(_admitted, database, request, operation)
            # 2. Input of a bounded size and a known shape.
            body = await _body(request, MAX_UPLOAD_BYTES if operation.upload else MAX_JSON_BYTES)
            args = _input(operation, request, body)
            writes, values = operation.method != "GET", request.path_params
            call = Call(database, base_url, caller, values, body, writes, ExitStack())
            response = await run_in_threadpool(_perform, operation, call, args)
            if call.warning:
                response.headers["Warning"] = f"299 - {json.dumps(call.warning)}"
        except HTTPException as error:
            response = _error(error.status_code, error.detail)
        except CommandError as error:
            response = _error(404 if isinstance(error, NotFoundError) else 400, str(error))
        except ClientDisconnect:
            response = _error(400, "the body was cut short; send it again.")
        except UNAVAILABLE as error:
            log.error("The database failed: %s", error)
            response = _error(503, "the database is busy or down; try again.")
        response.headers.update(_HEADERS)
        return response

    return Route(PREFIX + path, endpoint, methods=list(methods))


def _admitted(database: Database, request: Request, operation: Operation) -> Caller:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    with database.read() as tx:
        caller = authenticate(tx, token.strip()) if scheme.lower() == "bearer" else None
    if caller is None:
        raise HTTPException(401, "send a valid token as `Authorization: Bearer TOKEN`.")
    if caller.role not in ("admin", operation.role):
        raise HTTPException(403, f"this needs a token with the {operation.role} role; use one.")
    return caller


async def _body(request: Request, limit: int) -> bytes:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > limit:
            raise HTTPException(413, f"the body is over {limit // 2**20} MiB; send less at once.")
    return bytes(body)


def _input(operation: Operation, request: Request, body: bytes) -> Input:
    query = dict(request.query_params)
    if not all(value.isprintable() for value in request.path_params.values()):
        raise NotFoundError("nothing has that id; check the address.")
    if len(query) < len(request.query_params.multi_items()):
        raise CommandError("a query parameter is repeated; give each once.")
    if query and operation.takes_json:
        raise CommandError("this takes no query parameters; put its input in the JSON body.")
    try:
        if operation.takes_json:
            return operation.input.model_validate_json(body or b"{}", strict=True)
        return operation.input.model_validate(query)
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        place = ".".join(str(part)[:40] for part in first["loc"]) or "body"
        raise CommandError(f"{place}: {first['msg']}; see {PREFIX}/openapi.json.") from None


def _perform(operation: Operation, call: Call, args: Input) -> Response:
    with call.stack:
        result = operation.handle(*((call,) if operation.input is Input else (call, args)))
    if operation.answer is None:
        return Response(status_code=204)
    if isinstance(operation.answer, str):
        return StreamingResponse(result, media_type=operation.answer)
    return _json(result)


def _error(status: int, message: str) -> Response:
    response = _json({"error": ERRORS[status], "message": message}, status)
    response.headers.update(_ERROR_HEADERS.get(status, {}))
    return response


def _json(document: object, status: int = 200) -> Response:
    return Response(json.dumps(document, default=vars), status, media_type="application/json")
