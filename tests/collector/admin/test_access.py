"""Nobody keeps access that was taken away."""

import json
import re
from contextlib import closing

import pytest
import sqlalchemy as sa
from starlette.testclient import TestClient

from roster_collector.admin.access.accounts import remove_account, save_account
from roster_collector.admin.access.passwords import hash_password, set_password
from roster_collector.admin.access.single_sign_on import Person, admit, reset
from roster_collector.admin.access.tokens import api_token_documents, create_api_token
from roster_collector.admin.owners.addressing import holder_of, new_link
from roster_collector.admin.review.devices import revoke
from roster_collector.admin.review.leavers import set_left
from roster_collector.fleet.inventory.devices import load_device
from roster_collector.integrations.mail.settings import set_server
from roster_collector.store import migrations
from roster_collector.store.database import Database
from roster_collector.values import NotFoundError
from roster_collector.web.app import create_app, people_routes
from tests.support.api import api_token, bearer
from tests.support.console import URL, Visitor
from tests.support.fleet import LEAD, npm

ANA = "ana@example.com"
ENDINGS = {
    "removed": lambda tx: remove_account(tx, LEAD, ANA),
    "left": lambda tx: set_left(tx, LEAD, ANA, left=True),
    "demoted": lambda tx: save_account(tx, LEAD, ANA, "read-only"),
}
sqlite_only = pytest.mark.parametrize("fleet", ["sqlite"], indirect=True)


def api(fleet, token):
    app = create_app(people_routes(fleet.database, URL))
    return TestClient(app, base_url=URL, headers=bearer(token))


def made_by(visitor, role):
    page = visitor.send("/settings", "/api/add", name=f"{role}-script", role=role)
    return re.search(r"mra_\w{57}", page.text)[0]


@pytest.mark.parametrize("ending", ENDINGS)
def test_what_an_admin_handed_out_stops_with_them_until_another_takes_it_over(fleet, ending):
    ana, lead = Visitor(fleet, "admin", ANA), Visitor(fleet, "admin")
    hers, scim = api(fleet, made_by(ana, "admin")), api(fleet, made_by(ana, "scim"))
    child = hers.post("/api/v1/api-tokens", json={"name": "child", "role": "admin"}).json()
    link = hers.post(f"/api/v1/accounts/{LEAD}/link").json()["url"]
    others = api(fleet, made_by(lead, "admin"))
    with fleet.database.write() as tx:
        ENDINGS[ending](tx)
        set_left(tx, LEAD, ANA, left=False)
    assert hers.get("/api/v1/servers").status_code == 401
    assert api(fleet, child["token"]).get("/api/v1/servers").status_code == 401
    assert scim.get("/scim/v2/Users").status_code == 401
    assert "used or too old" in Visitor(fleet).open(link).text
    assert fleet.alert("token-stopped")["severity"] == "high"

    listed = {one["name"]: one for one in others.get("/api/v1/api-tokens").json()}
    assert (listed["child"]["state"], listed["child"]["holder"]) == ("stopped", ANA)
    lead.send("/settings", "/api/take", token=listed["scim-script"]["id"])
    assert scim.get("/scim/v2/Users").status_code == 200
    assert fleet.alert("token-stopped")["severity"] == "low"


@pytest.mark.parametrize(("has_account", "state"), [(False, "stopped"), (True, "valid")])
def test_freeing_an_address_stops_the_tokens_that_its_groups_allowed(fleet, has_account, state):
    with fleet.database.write() as tx:
        if has_account:
            save_account(tx, LEAD, ANA, "admin")
        admit(tx, Person(email=ANA, provider="ours", subject="ana", role="admin"))
        create_api_token(tx, ANA, "hers", "admin", holder=ANA)
        reset(tx, LEAD, ANA)
        assert [each["state"] for each in api_token_documents(tx)] == [state]


@sqlite_only
def test_a_namesake_who_gets_a_leavers_address_does_not_let_the_leaver_back_in(fleet):
    password = "correct horse battery"
    scim = api(fleet, api_token(fleet, "scim")["token"])
    first = scim.post("/scim/v2/Users", json={"userName": ANA, "externalId": "1"}).json()
    with fleet.database.write() as tx:
        save_account(tx, LEAD, ANA, "admin")
        set_password(tx, LEAD, ANA, hash_password(password))
        set_server(tx, LEAD, "smtp://127.0.0.1:25", "roster@example.com", console_url=URL)
        mailed = f"/answer/{new_link(tx, ANA)}"
    ana = Visitor(fleet)
    assert ana.open(mailed).status == 200
    scim.delete(f"/scim/v2/Users/{first['id']}")
    assert ana.open(mailed).status == 404
    assert scim.post("/scim/v2/Users", json={"userName": ANA, "externalId": "2"}).is_success
    assert ana.open(mailed).status == 404
    assert ana.send("/sign-in", "/sign-in", email=ANA, password=password).status == 401


@sqlite_only
def test_freeing_an_address_ends_the_links_that_were_mailed_to_it(fleet):
    with fleet.database.write() as tx:
        admit(tx, Person(email=ANA, provider="ours", subject="ana", role="owner"))
        set_server(tx, LEAD, "smtp://127.0.0.1:25", "roster@example.com", console_url=URL)
        token = new_link(tx, ANA)
        assert holder_of(tx, token) == ANA
        reset(tx, LEAD, ANA)
        with pytest.raises(NotFoundError):
            holder_of(tx, token)


def test_an_upgrade_stops_the_tokens_of_those_who_had_already_gone(tmp_path):
    url = f"sqlite:///{tmp_path}/roster.db"
    log = [
        (ANA, "api-token-create", "hers", {"token": "a"}),
        ("token:hers", "api-token-create", "child", {"token": "b"}),
        (LEAD, "api-token-create", "his", {"token": "c"}),
        ("cli:root", "api-token-create", "ops", {"token": "d"}),
        (LEAD, "user-remove", "", {"account": ANA}),
    ]
    engine = sa.create_engine(url)
    with engine.begin() as connection:
        migrations.upgrade(connection, "0010")
        for actor, action, name, detail in log:
            connection.exec_driver_sql(
                "INSERT INTO decisions (at, actor, action, reason, detail) VALUES (1, ?, ?, ?, ?)",
                (actor, action, name, json.dumps(detail)),
            )
            if name:
                row = (detail["token"], name, name, "admin", actor, 1, 2**33, None)
                connection.exec_driver_sql("INSERT INTO api_tokens VALUES (?,?,?,?,?,?,?,?)", row)
    engine.dispose()
    with closing(Database(url)) as database, database.read() as tx:
        states = [(one["holder"], one["state"]) for one in api_token_documents(tx)]
    assert states == [(ANA, "stopped"), (ANA, "stopped"), (LEAD, "valid"), (None, "valid")]


@sqlite_only
def test_read_only_learns_of_no_account_or_token_and_claims_nothing(fleet):
    fleet.enrol("bo", email="bo@example.com").report(npm("notes"))
    made = api_token(fleet, "read")
    admin, reader = Visitor(fleet, "admin", ANA), Visitor(fleet, "read-only", "bo@example.com")
    token = api(fleet, made["token"])
    seen = [reader.open(path).text for path in ("/decisions", "/decisions?q=script", "/settings")]
    seen += [token.get(f"/api/v1/{path}").text for path in ("decisions", "events")]
    for secret in (ANA, made["id"], made["name"]):
        assert secret in admin.open("/decisions").text and secret not in " ".join(seen)

    fields = {"csrf": reader.open("/account").values("csrf"), "server": fleet.servers()[0]["id"]}
    assert reader.client.post("/mine/claim", data=fields).status_code == 403


@sqlite_only
def test_an_unknown_enrolment_token_is_not_found(fleet):
    client = api(fleet, api_token(fleet, "admin")["token"])
    assert client.delete("/api/v1/enrolment-tokens/deadbeef").status_code == 404


@pytest.mark.parametrize(
    ("hostname", "serial", "alerts"),
    [("renamed", "c02aaa", 1), ("Ana.local", None, 1), ("ana", "C02BBB", 0), ("bo", None, 0)],
)
def test_a_revoked_laptop_that_enrols_again_is_an_alert(fleet, hostname, serial, alerts):
    ana = fleet.enrol("ana", serial="C02AAA")
    with fleet.database.write() as tx:
        revoke(tx, LEAD, load_device(tx, ana.id))
    fleet.enrol(hostname, serial=serial).report(npm("notes"))
    assert [alert["severity"] for alert in fleet.alerts("device-returned")] == ["high"] * alerts
