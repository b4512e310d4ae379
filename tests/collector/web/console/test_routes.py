"""Walk the route table. Every form and answer gets the same guards."""

import re
from types import SimpleNamespace

import pytest

from roster_collector.store.database import Database
from roster_collector.store.tables.core import decisions
from roster_collector.web.console.routes import console_routes
from tests.support.console import URL, Visitor
from tests.support.fleet import npm

pytestmark = pytest.mark.parametrize("fleet", ["sqlite"], indirect=True)


def routes(fleet):
    found = console_routes(fleet.database, URL)
    return sorted(f"{method} {r.path}" for r in found for method in r.methods - {"HEAD"})


def ask(visitor, route, data=None, **options):
    method, path = route.split()
    path, data = re.sub("{.*?}", "1", path), data if method == "POST" else None
    return visitor.client.request(method, path, data=data, follow_redirects=False, **options)


def token(visitor):
    return {"csrf": visitor.open("/account").values("csrf")[0]}


def is_refused(answer):
    return answer.status_code == 403 or answer.headers.get("location", "").startswith("/sign-in")


def test_each_role_can_send_its_own_forms(fleet):
    """The walk of the whole app's routes shows the refusals, and that pages open."""
    forms = {r for r in routes(fleet) if r.startswith("POST ") and not r.startswith("POST /sign-")}
    own = {"owner": {"POST /mine/claim"}, "read-only": {"POST /account/password"}, "admin": forms}
    for role, allowed in own.items():
        visitor = Visitor(fleet, role, f"{role}@example.com")
        form, log = token(visitor), fleet.rows(decisions)
        assert [route for route in allowed if is_refused(ask(visitor, route, form))] == []
        assert fleet.rows(decisions) == log


def test_a_database_that_is_down_is_said_to_be(fleet, tmp_path):
    database = Database(f"sqlite:///{tmp_path}/roster.db")
    admin = Visitor(SimpleNamespace(database=database), "admin")
    database.close()
    (tmp_path / "roster.db").unlink()
    page = admin.open("/alerts")
    assert (page.status, "database is busy" in page.text) == (503, True)
    database.close()


def test_every_form_needs_its_own_token_and_our_origin(fleet):
    admin, other = Visitor(fleet, "admin"), Visitor(fleet, "admin")
    own, borrowed = token(admin), token(other)
    attempts = [({"a": "b"}, URL), (borrowed, URL), (own, "https://evil.example"), (own, "null")]
    answers = {
        ask(admin, route, form, headers={"Origin": origin}).status_code
        for route in routes(fleet)
        if route.startswith("POST ")
        for form, origin in attempts
    }
    assert answers == {403}
    foreign = Visitor(fleet).client.post("/sign-in", headers={"Origin": "https://evil.example"})
    assert "set-cookie" not in foreign.headers


def test_a_foreign_host_gets_nowhere(fleet):
    admin = Visitor(fleet, "admin")
    answers = {ask(admin, r, headers={"Host": "evil.example"}).status_code for r in routes(fleet)}
    assert answers == {421}
    for host in ("roster.example.com:8443", "localhost"):
        assert admin.open("/", headers={"Host": host}).status == 421
    local = Visitor(fleet, url="http://127.0.0.1:8470")
    assert local.open("/sign-in", headers={"Host": "localhost:8470"}).status == 200
    assert local.open("/sign-in", headers={"Host": "rebound.example:8470"}).status == 421


def test_every_answer_carries_the_strict_policy(fleet):
    admin = Visitor(fleet, "admin")
    for route in routes(fleet):
        headers = ask(admin, route).headers
        policy = headers["content-security-policy"]
        assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy
        assert set(re.findall(r" ([^ ;]+)(?:;|$)", policy)) == {"'none'", "'self'"}
        assert headers["cache-control"] == "no-store"


def test_bodies_are_bounded_and_malformed_ones_refused(fleet):
    post = Visitor(fleet).client.post
    assert post("/sign-in", content=b"a" * 300_000).status_code == 413
    assert post("/sign-in", content=iter([b"a=b"])).status_code == 411
    for kind in ("multipart/form-data", "multipart/form-data; boundary=x"):
        assert post("/sign-in", content=b"junk", headers={"Content-Type": kind}).status_code == 400


def test_no_typed_value_breaks_a_form(fleet):
    ana = fleet.enrol("ana")
    ana.report(npm("db"))
    admin = Visitor(fleet, "admin")
    names = "reason days seen email version digest named role kind url token sink name label"
    subjects = {"server": "db", "device": "ana", "alert": "1"} | token(admin)
    for route in routes(fleet):
        if route.startswith("POST /") and not route.startswith(("POST /sign-", "POST /account")):
            named = route.replace("{id}", "db" if "servers" in route else "ana")
            for value in ("\0", "nan", "9" * 5000):
                answer = ask(admin, named, dict.fromkeys(names.split(), value) | subjects)
                assert answer.status_code in (303, 400, 404), route
