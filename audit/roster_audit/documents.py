"""Files that a reviewer writes by hand: TOML, of a known shape."""

import json
import tomllib
from dataclasses import fields
from typing import Any, TypeVar

from roster_audit.evidence import quote
from roster_inventory.codec import InvalidRecordError, parse
from roster_inventory.text import decode

MAX_BYTES = 64 * 1024
Record = TypeVar("Record")


class InvalidDocumentError(ValueError):
    """The message says what to correct."""


def read_toml(data: bytes, limit: int = MAX_BYTES) -> dict[str, Any]:
    if len(data) > limit:
        raise InvalidDocumentError(f"it is larger than {limit // 1024} KB")
    try:
        return tomllib.loads(decode(data))
    except (ValueError, RecursionError) as error:
        raise InvalidDocumentError(f"it is not TOML: {error}") from None


def read_table(data: bytes) -> dict[str, Any]:
    """The file's keys, less its `version`."""
    table = read_toml(data)
    if table.pop("version", 1) != 1:
        raise InvalidDocumentError("this release reads only `version = 1`")
    return table


def as_record(kind: type[Record], table: object) -> Record:
    """A misspelt key is refused, or it would quietly lift a restriction."""
    names = [field.name for field in fields(kind)]  # type: ignore[arg-type]
    if isinstance(table, dict) and (unknown := sorted(table.keys() - set(names))):
        raise InvalidDocumentError(f"`{quote(unknown[0], 40)}` is not one of {', '.join(names)}")
    try:
        return parse(kind, json.dumps(table, default=str))
    except InvalidRecordError as error:
        raise InvalidDocumentError(str(error)) from None
