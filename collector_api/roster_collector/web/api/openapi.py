"""The table of operations, and the OpenAPI document that is made from it.

`make docs` writes the copy in the docs.
"""

import inspect
from functools import cache
from typing import Any

from pydantic import BaseModel, TypeAdapter
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaMode

from roster_collector.values import Document
from roster_collector.web.api.operation import PREFIX, Call, Operation
from roster_collector.web.api.resources import (
    access,
    advisories,
    alerts,
    approvals,
    bulk,
    calls,
    devices,
    governance,
    history,
    incidents,
    owners,
    people,
    queue,
    registries,
    servers,
    sinks,
    terms,
)

ERRORS = {
    400: "bad-request",
    401: "unauthenticated",
    403: "forbidden",
    404: "not-found",
    413: "too-large",
    503: "unavailable",
}
_TEXT = {"type": "string"}


class Error(BaseModel):
    error: str
    message: str


class _Schemas(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def normalize_name(self, name: str) -> str:
        return super().normalize_name(name).replace("_", "")


def get_openapi(_: Call) -> Document:
    """This document."""
    return openapi_document()


_RESOURCES = (
    queue,
    servers,
    approvals,
    terms,
    alerts,
    devices,
    bulk,
    calls,
    people,
    history,
    incidents,
    advisories,
    registries,
    sinks,
    owners,
    governance,
    access,
)
OPERATIONS = [
    *(operation for module in _RESOURCES for operation in module.OPERATIONS),
    Operation("GET", "/openapi.json", get_openapi, dict[str, Any]),
]


@cache
def openapi_document() -> Document:
    types = [Error, *(op.input for op in OPERATIONS if op.takes_json)]
    types += [op.answer for op in OPERATIONS if not isinstance(op.answer, str | None)]
    mode: JsonSchemaMode = "validation"
    found, shared = TypeAdapter.json_schemas(
        [(kind, mode, TypeAdapter(kind)) for kind in dict.fromkeys(types)],
        ref_template="#/components/schemas/{model}",
        schema_generator=_Schemas,
    )
    schemas = {kind: schema for (kind, _), schema in found.items()}
    paths: dict[str, Document] = {}
    for operation in OPERATIONS:
        entry = _entry(operation, schemas) | _request(operation, schemas)
        paths.setdefault(PREFIX + operation.path, {})[operation.method.lower()] = entry
    refusal = {
        "description": "`error` names the kind of refusal, and `message` says what to do.",
        "content": {"application/json": {"schema": schemas[Error]}},
    }
    return {
        "openapi": "3.1.0",
        "info": {"title": "mcp-roster", "version": "1"},
        "security": [{"token": []}],
        "paths": paths,
        "components": {
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
            "responses": {"Refusal": refusal},
            "schemas": shared["$defs"],
        },
    }


def _entry(operation: Operation, schemas: dict[Any, Document]) -> Document:
    summary, _, more = (inspect.getdoc(operation.handle) or "").partition("\n\n")
    answers: Document = {"204": {"description": "Done."}}
    if isinstance(operation.answer, str):
        answers = {"200": {"description": "A file.", "content": {operation.answer: {}}}}
    elif operation.answer is not None:
        content = {"application/json": {"schema": schemas[operation.answer]}}
        answers = {"200": {"description": "Done.", "content": content}}
    refusal = {"$ref": "#/components/responses/Refusal"}
    return {
        "operationId": operation.handle.__name__,
        "tags": [operation.path.split("/")[1].removesuffix(".json")],
        "summary": summary,
        "description": " ".join([*more.split(), f"Needs the {operation.role} role."]),
        "responses": answers | {"4XX": refusal, "503": refusal},
    }


def _request(operation: Operation, schemas: dict[Any, Document]) -> Document:
    parameters: list[Document] = [
        {"name": name, "in": "path", "required": True, "schema": _TEXT | {"minLength": 1}}
        for name in operation.path_names
    ]
    own = operation.input.model_json_schema(schema_generator=_Schemas)
    request: Document = {}
    if operation.takes_json:
        content = {"application/json": {"schema": schemas[operation.input]}}
        request["requestBody"] = {"required": "required" in own, "content": content}
    else:
        parameters += [_in_query(name, schema) for name, schema in own["properties"].items()]
    if operation.upload:
        content = {operation.upload: {"schema": _TEXT | {"format": "binary"}}}
        request["requestBody"] = {"required": True, "content": content}
    return request | ({"parameters": parameters} if parameters else {})


def _in_query(name: str, schema: Document) -> Document:
    # A query has no null: a parameter is given or left out.
    given = schema.pop("anyOf", [{}])[0] | {k: v for k, v in schema.items() if v is not None}
    about = {"description": given.pop("description")} if "description" in given else {}
    return {"name": name, "in": "query", **about, "schema": given}
