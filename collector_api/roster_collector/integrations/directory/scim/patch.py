"""Apply a PATCH request to a user (RFC 7644, 3.5.2)."""

import copy
import re
from typing import Any

from roster_collector.integrations.directory.scim.filters import comparisons
from roster_collector.integrations.directory.scim.schema import (
    RESOURCE,
    Attribute,
    ScimError,
    unqualified,
)
from roster_collector.values import Document

MAX_OPERATIONS = 1000
_PATH = re.compile(r"(\w++)(?:\[([^\]]*+)\])?(?:\.(\w+))?")


def patched(user: Document, request: Document) -> Document:
    operations = lowered(request).get("operations")
    if not isinstance(operations, list) or not 0 < len(operations) <= MAX_OPERATIONS:
        raise ScimError(400, f"Send 1 to {MAX_OPERATIONS} Operations.", "invalidSyntax")
    user = copy.deepcopy(user)
    for operation in map(lowered, operations):
        # Entra sends Add, Replace and Remove.
        verb, path = str(operation.get("op")).lower(), operation.get("path")
        if verb not in ("add", "replace", "remove"):
            raise ScimError(400, "An op must be add, replace or remove.", "invalidSyntax")
        if verb != "remove" and "value" not in operation:
            raise ScimError(400, f"An operation to {verb} needs a value.", "invalidValue")
        if path:
            _apply(user, verb, str(path), operation.get("value"))
        elif verb == "remove":
            raise ScimError(400, "An operation to remove needs a path.", "noTarget")
        else:
            # Each key is a path: Okta sends `active` this way, and Entra `name.givenName`.
            for key, value in as_object(operation["value"]).items():
                _apply(user, verb, key, value)
    if not user.get("userName"):
        raise ScimError(400, "A user must keep a userName.", "mutability")
    return user


def lowered(value: Any) -> Document:
    """SCIM's names match in any letter case."""
    return {name.lower(): item for name, item in as_object(value).items()}


def as_object(value: Any) -> Document:
    if not isinstance(value, dict):
        raise ScimError(400, "Send a JSON object here.", "invalidSyntax")
    return value


def _apply(user: Document, verb: str, path: str, value: Any) -> None:
    path = unqualified(path.strip())
    # An extension, such as Entra's manager and department.
    if path.lower().startswith("urn:") or path == "schemas":
        return
    if not (match := _PATH.fullmatch(path)):
        raise ScimError(400, f"The path {path[:80]!r} is not valid.", "invalidPath")
    name, condition, part_name = match.groups()
    attribute = RESOURCE.part(name)
    part = attribute.part(part_name) if attribute and part_name else None
    if attribute is None or (part_name and part is None):
        return
    before = user.get(attribute.name)
    after: Any
    if attribute.many and (condition or part):
        after = _edit_items(attribute, before or [], condition, part, verb, value)
    elif part:
        after = (before or {}) | {part.name: None if verb == "remove" else value}
    else:
        after = _edit_whole(attribute, before, verb, value)
    user[attribute.name] = attribute.checked(after)


def _edit_whole(attribute: Attribute, before: Any, verb: str, value: Any) -> Any:
    if verb == "remove" or value is None:
        return None
    value = attribute.checked(value)
    if attribute.many:
        kept = before if before and verb == "add" else []
        return kept + [item for item in value or [] if item not in kept]
    return (before or {}) | (value or {}) if attribute.parts else value


def _edit_items(
    attribute: Attribute,
    items: list[Document],
    condition: str | None,
    part: Attribute | None,
    verb: str,
    value: Any,
) -> list[Document]:
    wanted = attribute.checked_item(dict(comparisons(condition))) if condition else {}
    if wanted is None:
        return items
    chosen = [
        item
        for item in items
        if all(str(item.get(key)).lower() == str(text).lower() for key, text in wanted.items())
    ]
    if verb == "remove" and part is None:
        return [item for item in items if item not in chosen]
    if not chosen and verb != "remove":
        # Entra sets `emails[type eq "work"].value` whether or not there is such an item.
        chosen = [wanted]
        items = [*items, wanted]
    change = {part.name: None if verb == "remove" else value} if part else value
    for item in chosen:
        item.update(change if part else attribute.checked_item(change) or {})
    return items
