"""The routes under /scim/v2. Each needs an API token with the role scim or admin."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from roster_collector.admin.access.tokens import authenticate
from roster_collector.integrations.directory.scim import schema, users
from roster_collector.integrations.directory.scim.patch import as_object, lowered, patched
from roster_collector.integrations.directory.scim.schema import ScimError
from roster_collector.store.database import UNAVAILABLE, Database, Transaction
from roster_collector.values import Document

PREFIX = "/scim/v2"
MAX_BODY_BYTES = 256 * 1024
_METHODS = ["GET", "POST", "PUT", "PATCH", "DELETE"]
_ERROR_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "30"}}


class _Answer(JSONResponse):
    media_type = "application/scim+json"


@dataclass(frozen=True)
class _Call:
    tx: Transaction
    actor: str
    id: str
    # With names in lower case.
    options: Document
    body: Document
    users_url: str

    def shown(self, user: users.User) -> Document:
        return _trimmed(users.document(user, self.users_url), self.options)


_Handler = Callable[[_Call], Response]


def scim_routes(database: Database) -> list[Route]:
    table: dict[str, dict[str, _Handler]] = {
        "/Users": {"GET": _list, "POST": _create},
        "/Users/.search": {"POST": _list},
        "/.search": {"POST": _list},
        "/Users/{id}": {"GET": _get, "PUT": _replace, "PATCH": _patch, "DELETE": _delete},
        # Okta's connection test asks for groups.
        "/Groups": {"GET": lambda _: _listing([], 0)},
        "/ServiceProviderConfig": {"GET": lambda _: _Answer(schema.SERVICE_PROVIDER_CONFIG)},
        "/ResourceTypes": {"GET": lambda _: _listing([schema.USER_TYPE], 1)},
        "/ResourceTypes/{id}": {"GET": lambda call: _only(call, schema.USER_TYPE)},
        "/Schemas": {"GET": lambda _: _listing([schema.USER_SCHEMA], 1)},
        "/Schemas/{id}": {"GET": lambda call: _only(call, schema.USER_SCHEMA)},
        "/{rest:path}": {},
    }
    return [_route(database, path, handlers) for path, handlers in table.items()]


def _route(database: Database, path: str, handlers: dict[str, _Handler]) -> Route:
    def answer(request: Request, actor: str, body: Document) -> Response:
        handle = handlers[request.method]
        searching = handle is _list and request.method == "POST"
        options = lowered(body if searching else dict(request.query_params))
        users_url = f"{str(request.base_url).rstrip('/')}{PREFIX}/Users"
        with database.read() if request.method == "GET" or searching else database.write() as tx:
            user_id = request.path_params.get("id", "")
            return handle(_Call(tx, actor, user_id, options, body, users_url))

    async def endpoint(request: Request) -> Response:
        try:
            actor = await run_in_threadpool(_actor, database, request)
            if not handlers:
                raise ScimError(404, "This service has users alone, under /Users.")
            if request.method not in handlers:
                raise ScimError(405, f"Use {' or '.join(handlers)} here.")
            body = await _body(request) if request.method.startswith("P") else {}
            return await run_in_threadpool(answer, request, actor, body)
        except ScimError as error:
            return _refusal(error)
        except ClientDisconnect:
            return Response(status_code=400)
        except UNAVAILABLE:
            return _refusal(ScimError(503, "The collector's database is busy or down."))

    return Route(PREFIX + path, endpoint, methods=_METHODS)


def _actor(database: Database, request: Request) -> str:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    with database.read() as tx:
        caller = authenticate(tx, token.strip()) if scheme.lower() == "bearer" else None
    if caller is None:
        raise ScimError(401, "Send a bearer token from `api-token create NAME --role scim`.")
    if caller.role not in ("scim", "admin"):
        raise ScimError(403, "This token may only read; create one with the role scim.")
    return caller.actor


async def _body(request: Request) -> Document:
    data = bytearray()
    async for chunk in request.stream():
        data += chunk
        if len(data) > MAX_BODY_BYTES:
            raise ScimError(413, f"Send at most {MAX_BODY_BYTES:,} bytes.")
    try:
        return as_object(json.loads(data))
    except (ValueError, RecursionError):
        raise ScimError(400, "The body is not valid JSON.", "invalidSyntax") from None


def _refusal(error: ScimError) -> Response:
    told = {"status": str(error.status), "detail": str(error)}
    kind = {"scimType": error.kind} if error.kind else {}
    document = {"schemas": [f"{schema.MESSAGES}:Error"], **told, **kind}
    return _Answer(document, error.status, _ERROR_HEADERS.get(error.status))


def _list(call: _Call) -> Response:
    start = _number(call.options.get("startindex", 1), 1, 2**31)
    count = _number(call.options.get("count", schema.MAX_RESULTS), 0, schema.MAX_RESULTS)
    total, page = users.search(call.tx, str(call.options.get("filter") or ""), start - 1, count)
    return _listing([call.shown(user) for user in page], total, start)


def _create(call: _Call) -> Response:
    user = users.save(call.tx, call.actor, call.body)
    return _Answer(call.shown(user), 201, {"Location": f"{call.users_url}/{user.id}"})


def _get(call: _Call) -> Response:
    return _Answer(call.shown(users.find(call.tx, call.id)))


def _replace(call: _Call) -> Response:
    user = users.find(call.tx, call.id)
    return _Answer(call.shown(users.save(call.tx, call.actor, call.body, user)))


def _patch(call: _Call) -> Response:
    user = users.find(call.tx, call.id)
    changed = patched(users.attributes(user), call.body)
    return _Answer(call.shown(users.save(call.tx, call.actor, changed, user)))


def _delete(call: _Call) -> Response:
    users.delete(call.tx, call.actor, users.find(call.tx, call.id))
    return Response(status_code=204)


def _only(call: _Call, document: Document) -> Response:
    if call.id != document["id"]:
        raise ScimError(404, f"There is only {document['id']}.")
    return _Answer(document)


def _listing(resources: list[Document], total: int, start: int = 1) -> Response:
    counts = {"totalResults": total, "startIndex": start, "itemsPerPage": len(resources)}
    return _Answer(
        {"schemas": [f"{schema.MESSAGES}:ListResponse"], **counts, "Resources": resources}
    )


def _number(value: Any, least: int, most: int) -> int:
    try:
        return min(max(int(str(value)), least), most)
    except ValueError:
        raise ScimError(400, "startIndex and count are whole numbers.", "invalidValue") from None


def _trimmed(user: Document, options: Document) -> Document:
    """RFC 7644, 3.9."""
    for option, keep in (("attributes", True), ("excludedattributes", False)):
        if asked := options.get(option):
            names = asked if isinstance(asked, list) else str(asked).split(",")
            paths = {schema.unqualified(str(name).strip()).lower() for name in names}
            user = {"schemas": user["schemas"], "id": user["id"]} | _chosen(user, paths, keep)
    return user


def _chosen(value: Any, paths: set[str], keep: bool, prefix: str = "") -> Any:
    if isinstance(value, list):
        return list(filter(None, (_chosen(item, paths, keep, prefix) for item in value)))
    if not isinstance(value, dict):
        return None if keep else value
    found = {}
    for name, item in value.items():
        path = prefix + name.lower()
        if path in paths:
            found[name] = item if keep else None
        else:
            found[name] = _chosen(item, paths, keep, f"{path}.")
    return {name: item for name, item in found.items() if item not in (None, [], {})}
