"""Create, find, change and delete SCIM users, and keep their people in step."""

import re
import uuid
from typing import Any

import sqlalchemy as sa

from roster_cli.output import printable
from roster_collector.integrations.directory.accounts import Account, announce, holders, record
from roster_collector.integrations.directory.scim.filters import comparisons
from roster_collector.integrations.directory.scim.schema import RESOURCE, USER, ScimError
from roster_collector.store.database import Transaction
from roster_collector.store.tables.directory import addresses, people, scim_users
from roster_collector.values import Document, as_email, iso

User = sa.Row[Any]

_USERS = sa.select(scim_users, people.c.has_left).join(
    people, people.c.id == scim_users.c.person_id
)
_EMAIL_PATH = re.compile(r'emails(?:\[type eq "([^"]*)"\])?(?:\.value)?')


def find(tx: Transaction, user_id: str) -> User:
    query = _USERS.where(scim_users.c.id == user_id)
    if user_id.isprintable() and (user := tx.execute(query).first()):
        return user
    raise ScimError(404, "No user has that id.")


def search(tx: Transaction, text: str, offset: int, limit: int) -> tuple[int, list[User]]:
    """How many users match the filter, and one page of them."""
    query = _USERS.where(*(_condition(tx, *term) for term in (comparisons(text) if text else ())))
    total = tx.execute(sa.select(sa.func.count()).select_from(query.subquery())).scalar_one()
    page = query.order_by(scim_users.c.person_id).offset(offset).limit(limit)
    return total, list(tx.execute(page))


def attributes(user: User) -> Document:
    """As they were sent, except that a later CSV import has its say on `active`."""
    stated = user.has_left or "active" in user.resource
    return dict(user.resource, **({"active": not user.has_left} if stated else {}))


def document(user: User, users_url: str) -> Document:
    meta = {
        "resourceType": "User",
        "created": iso(user.created_at),
        "lastModified": iso(user.updated_at),
        "location": f"{users_url}/{user.id}",
    }
    return {"schemas": [USER], "id": user.id, **attributes(user), "meta": meta}


def save(tx: Transaction, actor: str, sent: Document, user: User | None = None) -> User:
    """Create a user, or replace the attributes of `user`."""
    resource = RESOURCE.checked(sent) or {}
    user_name = resource.get("userName", "").strip().lower()
    if not user_name:
        raise ScimError(400, "A user needs a userName.", "invalidValue")
    namesake = tx.execute(sa.select(scim_users.c.id).where(scim_users.c.user_name == user_name))
    if namesake.scalar() not in (None, user and user.id):
        raise ScimError(409, "Another user has that userName.", "uniqueness")
    emails = _addresses(resource)
    # A request that is silent on `active` brings nobody back.
    left = not resource.get("active", not (user and user.has_left))
    person_id = user.person_id if user else _known_person(tx, emails)
    (person_id,) = record(tx, "scim", [Account(emails, _name(resource), left, person_id)])
    announce(tx, actor, [person_id])
    user_id = user.id if user else str(uuid.uuid4())
    row = {
        "user_name": user_name,
        "external_id": resource.get("externalId"),
        "resource": resource,
        "updated_at": tx.now,
    }
    if user:
        tx.execute(scim_users.update().where(scim_users.c.id == user_id), row)
    else:
        identity = {"id": user_id, "person_id": person_id, "created_at": tx.now}
        tx.execute(scim_users.insert(), row | identity)
    return find(tx, user_id)


def delete(tx: Transaction, actor: str, user: User) -> None:
    """The person stays on record, as someone who has left."""
    announce(tx, actor, record(tx, "scim", [Account((), "", True, user.person_id)]))
    tx.execute(scim_users.delete().where(scim_users.c.id == user.id))


def _addresses(resource: Document) -> list[str]:
    emails = sorted(resource.get("emails", ()), key=lambda item: not item.get("primary"))
    texts = [*(item.get("value", "") for item in emails), resource["userName"]]
    return list(dict.fromkeys(filter(None, map(as_email, texts))))


def _name(resource: Document) -> str:
    name = resource.get("name", {})
    joined = f"{name.get('givenName', '')} {name.get('familyName', '')}"
    return printable((resource.get("displayName") or name.get("formatted") or joined).strip())


def _known_person(tx: Transaction, emails: list[str]) -> int | None:
    """Someone from a CSV file, or whose user was deleted, who has one of these addresses."""
    ids = [person.id for person in holders(tx, emails).values()]
    taken = sa.select(scim_users.c.person_id).where(scim_users.c.person_id.in_(ids))
    return min(set(ids) - set(tx.execute(taken).scalars()), default=None)


def _condition(tx: Transaction, path: str, value: str) -> sa.ColumnElement[bool]:
    if match := _EMAIL_PATH.fullmatch(path):
        return scim_users.c.id.in_(_with_email(tx, value.lower(), match[1]))
    conditions = {
        "id": scim_users.c.id == value,
        "username": scim_users.c.user_name == value.strip().lower(),
        "externalid": scim_users.c.external_id == value,
        "displayname": sa.func.lower(people.c.name) == sa.func.lower(value),
        "active": people.c.has_left == (value.lower() != "true"),
    }
    if path not in conditions:
        known = "id, userName, externalId, displayName, emails or active"
        raise ScimError(400, f"Filter by {known}.", "invalidFilter")
    return conditions[path]


def _with_email(tx: Transaction, email: str, kind: str | None) -> list[str]:
    holder = _USERS.join(addresses, addresses.c.person_id == people.c.id)
    # The index has former addresses too, and a filter means the present ones.
    return [
        user.id
        for user in tx.execute(holder.where(addresses.c.email == email))
        for item in user.resource.get("emails", ())
        if item.get("value", "").lower() == email and kind in (None, item.get("type", "").lower())
    ]
