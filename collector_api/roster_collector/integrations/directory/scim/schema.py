"""The attributes that are kept, and how the service describes itself.

Whatever else a provider sends is accepted and dropped, such as the password that Okta makes up.
"""

from dataclasses import dataclass
from typing import Any

from roster_collector.values import Document

CORE = "urn:ietf:params:scim:schemas:core:2.0"
MESSAGES = "urn:ietf:params:scim:api:messages:2.0"
USER = f"{CORE}:User"

MAX_RESULTS = 200
MAX_TEXT = 512
MAX_EMAILS = 100


class ScimError(Exception):
    def __init__(self, status: int, detail: str, kind: str | None = None) -> None:
        super().__init__(detail)
        self.status, self.kind = status, kind


@dataclass(frozen=True)
class Attribute:
    name: str
    description: str
    type: str = "string"
    parts: tuple["Attribute", ...] = ()
    many: bool = False

    def part(self, name: str) -> "Attribute | None":
        return next((part for part in self.parts if part.name.lower() == name.lower()), None)

    def checked(self, value: Any) -> Any:
        """The value as it is stored, or None where it says nothing."""
        if not self.many or value is None:
            return self.checked_item(value)
        items = value if isinstance(value, list) else [value]
        if len(items) > MAX_EMAILS:
            raise ScimError(400, f"Send at most {MAX_EMAILS} {self.name}.", "invalidValue")
        return list(filter(None, map(self.checked_item, items))) or None

    def checked_item(self, value: Any) -> Any:
        if value is None:
            return None
        if self.type == "complex" and isinstance(value, dict):
            known = ((self.part(name), item) for name, item in value.items())
            parts = {part.name: part.checked(item) for part, item in known if part}
            return {name: item for name, item in parts.items() if item is not None} or None
        # Entra sends "False".
        if self.type == "boolean" and str(value).lower() in ("true", "false"):
            return str(value).lower() == "true"
        if self.type == "string" and is_storable(value):
            return value
        wanted = f"text of up to {MAX_TEXT} characters" if self.type == "string" else self.type
        raise ScimError(400, f"The value of {self.name} must be {wanted}.", "invalidValue")

    def described(self) -> Document:
        is_key = self.name == "userName"
        return {
            "name": self.name,
            "description": self.description,
            "type": self.type,
            "multiValued": self.many,
            "required": is_key,
            "caseExact": False,
            "mutability": "readWrite",
            "returned": "default",
            "uniqueness": "server" if is_key else "none",
        } | ({"subAttributes": [part.described() for part in self.parts]} if self.parts else {})


_NAME = (
    Attribute("formatted", "The whole name."),
    Attribute("givenName", "The given name."),
    Attribute("familyName", "The family name."),
)
_EMAIL = (
    Attribute("value", "The address."),
    Attribute("type", "Such as work."),
    Attribute("primary", "Whether it is the one to show.", "boolean"),
)
_OWN = (
    Attribute("userName", "The sign-in name. It counts as an address if it is one."),
    Attribute("displayName", "The name to show."),
    Attribute("name", "The name in parts.", "complex", _NAME),
    Attribute("emails", "Every address of the person.", "complex", _EMAIL, many=True),
    Attribute("active", "False once the person has left.", "boolean"),
)
# Every resource has an externalId, so no schema lists it.
RESOURCE = Attribute("User", "A person.", "complex", (*_OWN, Attribute("externalId", "")))


def is_storable(value: object) -> bool:
    return (
        isinstance(value, str)
        and len(value) <= MAX_TEXT
        and not any(char == "\0" or "\ud800" <= char <= "\udfff" for char in value)
    )


def unqualified(path: str) -> str:
    return path[len(USER) + 1 :] if path.lower().startswith(f"{USER.lower()}:") else path


SERVICE_PROVIDER_CONFIG: Document = {
    "schemas": [f"{CORE}:ServiceProviderConfig"],
    "patch": {"supported": True},
    "bulk": {"supported": False, "maxOperations": 0, "maxPayloadSize": 0},
    "filter": {"supported": True, "maxResults": MAX_RESULTS},
    "changePassword": {"supported": False},
    "sort": {"supported": False},
    "etag": {"supported": False},
    "authenticationSchemes": [
        {
            "type": "oauthbearertoken",
            "name": "Bearer token",
            "description": "An API token with the role scim.",
        }
    ],
    "meta": {"resourceType": "ServiceProviderConfig"},
}
USER_TYPE: Document = {
    "schemas": [f"{CORE}:ResourceType"],
    "id": "User",
    "name": "User",
    "endpoint": "/Users",
    "schema": USER,
    "meta": {"resourceType": "ResourceType"},
}
USER_SCHEMA: Document = {
    "schemas": [f"{CORE}:Schema"],
    "id": USER,
    "name": "User",
    "description": RESOURCE.description,
    "attributes": [attribute.described() for attribute in _OWN],
    "meta": {"resourceType": "Schema"},
}
