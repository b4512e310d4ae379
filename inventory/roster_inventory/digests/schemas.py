"""A tool's definition, less the orders that mean nothing in a JSON Schema."""

import json
from typing import Any

_SETS = frozenset({"required", "enum", "type", "anyOf", "oneOf", "allOf"})
# Their keys are the tool's own words, and no keywords.
_BY_NAME = frozenset({"properties", "patternProperties", "$defs", "definitions"})
_SETS_BY_NAME = frozenset({"dependentRequired", "dependencies"})
# These hold values, in which an order is meant.
_VALUES = frozenset({"const", "default", "enum", "examples"})


def in_order(tool: dict[str, Any]) -> dict[str, Any]:
    return tool | {
        key: _schema(tool[key]) for key in ("inputSchema", "outputSchema") if key in tool
    }


def _schema(node: Any) -> Any:
    if isinstance(node, list):
        return [_schema(item) for item in node]
    if not isinstance(node, dict):
        return node
    return {key: _keyword(key, value) for key, value in node.items()}


def _keyword(key: str, value: Any) -> Any:
    if isinstance(value, dict) and key in _BY_NAME:
        return {name: _schema(item) for name, item in value.items()}
    if isinstance(value, dict) and key in _SETS_BY_NAME:
        return {name: _sorted(_schema(item)) for name, item in value.items()}
    value = value if key in _VALUES else _schema(value)
    return _sorted(value) if key in _SETS else value


def _sorted(value: Any) -> Any:
    if not isinstance(value, list):
        return value
    return sorted(value, key=lambda item: json.dumps(item, sort_keys=True))
