"""Every route refuses a missing or lesser credential.

The routes come from the app, and who gets in comes from the table in the manual.
"""

import re
from fnmatch import fnmatchcase

import pytest
from starlette.routing import Mount
from starlette.testclient import TestClient

from roster_agent.discover.places import alternatives
from roster_collector.admin.access.accounts import ADMIN, OWNER, READER, ROLES, save_account
from roster_collector.admin.access.sessions import derive, end_session, start_session
from roster_collector.admin.access.tokens import revoke_api_token
from roster_collector.store.tables.core import metadata
from roster_collector.web.app import create_app, people_routes
from roster_collector.web.devices.routes import device_routes
from roster_inventory.codec import serialize
from roster_inventory.records.calls import CALLS_ROUTE, CALLS_TYPE
from roster_inventory.records.enforcement import ENFORCEMENT_ROUTE, ENFORCEMENT_TYPE
from roster_inventory.records.policy import MARK_ROUTE, POLICY_REQUEST_TYPE, POLICY_ROUTE
from roster_inventory.records.reading import FACTS_ROUTE, FACTS_TYPE
from roster_inventory.records.report import (
    ENROLL_ROUTE,
    REPORT_ROUTE,
    ROTATE_ROUTE,
    ROTATION_TYPE,
    Rotation,
)
from roster_inventory.records.requests import REQUESTS_ROUTE, REQUESTS_TYPE
from roster_signing import dsse
from roster_signing.keys import SigningKey
from tests.support.api import BASE_URL, api_token, bearer
from tests.support.fleet import LEAD, Laptop, npm
from tests.support.programs import ROOT

PAGE = (ROOT / "docs/reference/access.md").read_text()
TABLE = [
    (pattern, who.split(", "))
    for routes, who in re.findall(r"(?m)^\| [^|]+ \| (`[^|]+`) \| ([^|]+) \|$", PAGE)
    for written in re.findall("`(.+?)`", routes)
    for pattern in alternatives(written)
]


def allowed(route):
    """The credentials that get in. Every other must be refused."""
    rows = [who for pattern, who in TABLE if fnmatchcase(route, pattern)]
    assert rows, f"{route} is missing from the table in docs/reference/access.md"
    return {f"{name} session" if name in ROLES else name for name in rows[0]}


def walk(routes, prefix=""):
    for route in routes:
        if isinstance(route, Mount) and route.routes:
            yield from walk(route.routes, prefix + route.path)
        else:
            for method in sorted((getattr(route, "methods", None) or {"GET", "POST"}) - {"HEAD"}):
                yield f"{method} {prefix}{route.path}"


@pytest.fixture
def client(fleet):
    app = create_app([*device_routes(fleet.database), *people_routes(fleet.database, BASE_URL)])
    with TestClient(app, base_url=BASE_URL, follow_redirects=False) as client:
        yield client


@pytest.fixture
def credentials(fleet):
    """Each one's headers, and for a session the form token that its own pages would hold."""
    tokens = {"expired": api_token(fleet, "admin", days=1), "revoked": api_token(fleet, "admin")}
    fleet.wait(2)
    tokens |= {role: api_token(fleet, role) for role in ("admin", "read", "scim")}
    tokens |= {"enrolment": {"token": fleet.token}, "made-up": {"token": "mra_0_0"}}
    with fleet.database.write() as tx:
        revoke_api_token(tx, LEAD, tokens["revoked"]["id"])
        cookies = {OWNER: start_session(tx, "owner@example.com", "oidc", OWNER)}
        for name, role in ((ADMIN, ADMIN), (READER, READER), ("ended", ADMIN)):
            cookies[name] = start_session(
                tx, save_account(tx, LEAD, f"{name}@x.test", role), "link"
            )
        end_session(tx, cookies["ended"])
    found = {f"{name} token": (bearer(made["token"]), "") for name, made in tokens.items()}
    for name, value in cookies.items():
        found[f"{name} session"] = {"Cookie": f"roster-8470-session={value}"}, derive(value, "csrf")
    return found | {"nothing": ({}, "")}


def is_refused(client, route, headers, csrf):
    method, path = route.split()
    client.cookies.clear()
    form = None if method == "GET" else {"csrf": csrf}
    response = client.request(method, re.sub(r"{.*?}", "1", path), headers=headers, data=form)
    if "device key" in allowed(route):
        return response.json().get("error") == "malformed"
    target = response.headers.get("location", "")
    sent_away = target.startswith("/sign-in") or (route, target) == ("GET /", "/mine")
    return response.status_code in (401, 403) or sent_away


def everything(fleet):
    # Using a credential may note when it was last used.
    return [fleet.rows(table) for table in metadata.sorted_tables if "sessions" not in table.name]


@pytest.mark.parametrize("fleet", ["sqlite"], indirect=True)
def test_every_route_refuses_a_missing_or_lesser_credential(fleet, client, credentials):
    routes = set(walk(client.app.routes))
    routes = {route for route in routes if "anyone" not in allowed(route)}
    assert any(" /scim/" in route for route in routes)
    before = everything(fleet)
    let_in = [
        (route, name)
        for route in sorted(routes)
        for name, credential in credentials.items()
        if name not in allowed(route) and not is_refused(client, route, *credential)
    ]
    assert not let_in, "\n".join(map(str, let_in))
    assert everything(fleet) == before

    # The refusals above mean something only if the same requests pass with the right credential.
    harmless = [route for route in routes if route.startswith("GET ")]
    kept_out = [
        (route, name)
        for route in (*harmless, "POST /api/v1/servers/{server}/block", "POST /mine/claim")
        for name in allowed(route)
        if is_refused(client, route, *credentials[name])
    ]
    assert not kept_out, "\n".join(map(str, kept_out))
    headers, csrf = credentials[f"{READER} session"]
    assert client.post("/sign-out", headers=headers, data={"csrf": csrf}).status_code == 303


def test_device_routes_take_only_their_own_credential(fleet, client):
    ana, stranger = fleet.enrol("ana"), Laptop(fleet, "stranger")
    admin = api_token(fleet, "admin")["token"]
    key = SigningKey.generate()
    rotation = serialize(Rotation(device_id=ana.id, public_key=key.public.hex))
    unenrolled = stranger.sign(stranger.inventory(npm("db")))
    stranger.id = ana.id
    bodies = {
        ENROLL_ROUTE: [stranger.enrolment(token) for token in ("", admin)],
        REPORT_ROUTE: [unenrolled, stranger.sign(stranger.inventory(npm("db")))],
        ROTATE_ROUTE: [dsse.sign(ROTATION_TYPE, rotation, key).to_json()],
        CALLS_ROUTE: [dsse.sign(CALLS_TYPE, b"{}", key, keyid=ana.id).to_json()],
        FACTS_ROUTE: [dsse.sign(FACTS_TYPE, b"{}", key, keyid=ana.id).to_json()],
        POLICY_ROUTE: [dsse.sign(POLICY_REQUEST_TYPE, b"{}", key, keyid=ana.id).to_json()],
        ENFORCEMENT_ROUTE: [dsse.sign(ENFORCEMENT_TYPE, b"{}", key, keyid=ana.id).to_json()],
        REQUESTS_ROUTE: [dsse.sign(REQUESTS_TYPE, b"{}", key, keyid=ana.id).to_json()],
    }
    routes = {f"GET {MARK_ROUTE}", *(f"POST {path}" for path in bodies)}
    assert routes == set(walk(device_routes(fleet.database)))
    before = everything(fleet)
    for path, sent in bodies.items():
        for body in sent:
            assert client.post(path, content=body, headers=bearer(admin)).status_code == 401
    assert everything(fleet) == before
