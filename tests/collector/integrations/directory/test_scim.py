"""SCIM as Okta and Entra speak it, and as an independent client checks it."""

import itertools
from types import SimpleNamespace

import pytest
from scim2_client.engines.httpx2 import SyncSCIMClient
from scim2_tester import Status, check_server
from starlette.testclient import TestClient

from roster_collector.admin.access.tokens import create_api_token
from roster_collector.integrations.directory.people_export import import_people
from roster_collector.store.tables.core import decisions, leavers
from roster_collector.store.tables.directory import people, scim_users
from roster_collector.web.app import create_app
from roster_collector.web.scim import scim_routes
from tests.support.fleet import LEAD, npm

ENTERPRISE = "urn:ietf:params:scim:schemas:extension:enterprise:2.0:User"
BO = {
    "schemas": ["urn:ietf:params:scim:schemas:core:2.0:User"],
    "userName": "BBerg@corp.example",
    "externalId": "00u1",
    "name": {"givenName": "Bo", "familyName": "Berg"},
    "emails": [{"primary": True, "value": "Bo@example.com", "type": "work"}],
    "active": True,
}
BOTH = ["bberg@corp.example", "bo@example.com"]


def bearer(fleet, role):
    with fleet.database.write() as tx:
        made = create_api_token(tx, LEAD, "idp", role, holder=None)
    return {"Authorization": f"Bearer {made['token']}"}


@pytest.fixture
def scim(fleet):
    app = create_app(scim_routes(fleet.database))
    with TestClient(app, "http://testserver/scim/v2", headers=bearer(fleet, "scim")) as client:
        yield client


def create(scim, **fields):
    answer = scim.post("/Users", json=BO | fields)
    assert answer.status_code == 201, answer.text
    return f"/Users/{answer.json()['id']}"


def patch(scim, user, *operations):
    return scim.patch(user, json={"Operations": operations})


def found(scim, text):
    return scim.get("/Users", params={"filter": text}).json()["totalResults"]


def gone(fleet):
    return [row.email for row in fleet.rows(leavers)]


@pytest.mark.parametrize("fleet", ["sqlite"], indirect=True)
def test_an_independent_client_finds_no_fault(scim):
    results = check_server(SyncSCIMClient(scim), seed=1)
    passed = [result for result in results if result.status == Status.SUCCESS]
    assert [(result.title, result.reason) for result in results if result not in passed] == []
    assert {"object_deletion", "check_replace_attribute"} <= {result.title for result in passed}


def test_okta_provisions_and_deactivates(fleet, scim):
    assert scim.get("/Groups", params={"startIndex": 1, "count": 100}).json()["Resources"] == []
    assert found(scim, 'userName eq "bberg@corp.example"') == 0
    user = create(scim, password="made-up-by-okta", groups=[], locale="en-US")
    assert "made-up" not in repr(fleet.rows(scim_users)) + scim.get(user).text
    assert scim.post("/Users", json=BO | {"userName": "bberg@CORP.example"}).status_code == 409
    fleet.enrol("ana-mac").report(npm("notes"))
    fleet.own("notes", "bo@example.com")

    answer = patch(scim, user, {"op": "replace", "value": {"active": False}})
    assert answer.headers["content-type"] == "application/scim+json"
    assert answer.json()["active"] is False
    assert "ownerless" in fleet.kinds()
    assert fleet.rows(decisions)[-1].actor == "token:idp"
    scim.put(user, json=answer.json() | {"active": True})
    assert "ownerless" not in fleet.kinds()
    scim.put(user, json=BO | {"active": False})
    assert gone(fleet) == BOTH


def test_entra_updates_disables_and_deletes(fleet, scim):
    user = create(scim, emails=[], **{ENTERPRISE: {"manager": "00u2"}})
    changed = patch(
        scim,
        user,
        {"op": "Add", "path": 'emails[type eq "work"].value', "value": "Typo@example.com"},
        {"op": "Replace", "path": 'emails[type eq "work"].value', "value": "Bo@example.com"},
        {"op": "Add", "path": f"{ENTERPRISE}:manager", "value": "00u3"},
        {"op": "Replace", "path": 'addresses[type eq "work"].locality', "value": "Oslo"},
        {"op": "replace", "value": {"name.givenName": "Bosse", f"{ENTERPRISE}:department": "IT"}},
    ).json()
    assert changed["emails"] == [{"type": "work", "value": "Bo@example.com"}]
    assert changed["name"] == {"givenName": "Bosse", "familyName": "Berg"}
    assert found(scim, 'emails[type eq "work"].value eq "bo@example.com"') == 1
    assert found(scim, 'emails[type eq "home"].value eq "bo@example.com"') == 0
    assert found(scim, 'externalId eq 00u1 and USERNAME Eq "bberg@corp.example"') == 1

    # A soft delete puts the object's id before the name. Laptops still use the old one.
    patch(
        scim,
        user,
        {"op": "Replace", "path": "userName", "value": "00u1bberg@corp.example"},
        {"op": "Replace", "path": "active", "value": "False"},
    )
    assert gone(fleet) == ["00u1bberg@corp.example", *BOTH]
    assert found(scim, 'externalId eq "00u1"') == 1
    patch(scim, user, {"op": "Replace", "path": "active", "value": "True"})
    assert gone(fleet) == []
    assert scim.delete(user).status_code == 204
    assert (scim.get(user).status_code, len(gone(fleet))) == (404, 3)
    assert create(scim) != user
    assert (gone(fleet), len(fleet.rows(people))) == ([], 1)


def test_a_suspension_from_a_file_outlasts_an_unrelated_update(fleet, scim):
    user = create(scim)
    import_people(fleet.database, LEAD, b"Login,Status\nbberg@corp.example,SUSPENDED\n")
    patch(scim, user, {"op": "replace", "path": "displayName", "value": "Bo B."})
    scim.put(user, json={"userName": BO["userName"]})
    assert gone(fleet) == BOTH


def test_someone_hired_again_is_not_marked_by_their_old_account(fleet, scim):
    old = create(scim, active=False)
    create(scim, userName="bo2@corp.example")
    scim.put(old, json=BO | {"active": False})
    scim.delete(old)
    assert gone(fleet) == ["bberg@corp.example"]


def test_pages_are_stable_and_start_at_one(scim):
    for number in range(5):
        create(scim, userName=f"user{number}", emails=[])
    page = scim.get("/Users", params={"startIndex": 4, "count": 10}).json()
    assert (page["totalResults"], page["startIndex"], page["itemsPerPage"]) == (5, 4, 2)
    assert [user["userName"] for user in page["Resources"]] == ["user3", "user4"]
    assert scim.get("/Users", params={"count": -1}).json()["Resources"] == []


def test_bad_requests_get_a_scim_error_and_change_nothing(fleet, scim):
    user = create(scim)
    before = scim.get(user).json()
    leave = {"op": "replace", "path": "active", "value": False}
    for answer, status in (
        (patch(scim, user, leave, {"op": "move", "path": "active"}), 400),
        (patch(scim, user, leave | {"value": "maybe"}), 400),
        (patch(scim, user, leave, {"op": "add", "path": "emails[", "value": 1}), 400),
        (patch(scim, user, leave, {"op": "add", "path": "displayName", "value": "\0"}), 400),
        (patch(scim, user, "leave"), 400),
        (scim.post("/Users", content=b'{"userName": "\\ud800"}'), 400),
        (scim.post("/Users", content=b"[" * 100_000), 400),
        (scim.post("/Users", content=b" " * 300_000), 413),
        (scim.get("/Users", params={"filter": 'userName co "b"'}), 400),
        (scim.get("/Users", params={"filter": 'userName eq "a" or userName eq "b"'}), 400),
        (scim.get("/Users", params={"count": "many"}), 400),
        (scim.get("/Users/%00"), 404),
        (scim.delete(user, headers={"Authorization": ""}), 401),
        (scim.delete(user, headers={"Authorization": f"Bearer {fleet.token}"}), 401),
        (scim.delete(user, headers=bearer(fleet, "read")), 403),
    ):
        assert (answer.status_code, answer.json()["status"]) == (status, str(status))
    assert (scim.get(user).json(), gone(fleet)) == (before, [])


@pytest.mark.parametrize("end", ["deactivated", "deleted", "left in the file"])
def test_someone_provisioned_while_an_import_runs_is_one_person(fleet, scim, monkeypatch, end):
    made, ticks = [], itertools.count(step=0.2)

    def rest(_):
        made[:] = made or [create(scim)]

    clock = SimpleNamespace(monotonic=lambda: next(ticks), sleep=rest)
    monkeypatch.setattr("roster_collector.store.database.time", clock)
    status = "left" if end == "left in the file" else "active"
    sheet = f"email,login,status\nbo@example.com,bberg@corp.example,{status}\n"
    result = import_people(fleet.database, LEAD, sheet.encode())
    if end == "deactivated":
        patch(scim, made[0], {"op": "replace", "value": {"active": False}})
    elif end == "deleted":
        scim.delete(made[0])
    assert gone(fleet) == BOTH
    assert (len(fleet.rows(people)), result.added) == (1, 0)
