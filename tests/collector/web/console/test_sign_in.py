import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from roster_collector.admin.access import passwords
from roster_collector.admin.review.leavers import set_left
from roster_collector.store.tables.access import accounts, sessions, sign_in_links
from roster_collector.web.console.serving.site import local_path
from tests.support.commands import collector_command
from tests.support.console import COOKIE, URL, Visitor
from tests.support.fleet import LEAD

PASSWORD = "a long enough café phrase"
sqlite_only = pytest.mark.parametrize("fleet", ["sqlite"], indirect=True)


@pytest.fixture
def lead(fleet, monkeypatch):
    """An admin with a password, cheaply hashed: each hash names its own cost."""
    monkeypatch.setattr(passwords, "_COST", (16, 1, 1))
    monkeypatch.setattr("sys.stdin", io.StringIO(f"{PASSWORD}\r\n"))
    collector_command("user", "add", LEAD.upper(), "--role", "admin")
    collector_command("user", "password", LEAD)


def sign_in(visitor, password=PASSWORD, email=LEAD, at="/sign-in"):
    return visitor.send(at, "/sign-in", email=email, password=password)


def link(fleet, *arguments):
    made = collector_command("link", *arguments).stdout.strip()
    # The command has the real clock, and the console has the fleet's.
    fleet.now = max(row.expires_at for row in fleet.rows(sign_in_links)) - 15 * 60
    return made


def test_the_first_admin_needs_one_command_and_its_link_works_once(fleet):
    address = link(fleet)
    visitor = Visitor(fleet, url="http://127.0.0.1:8470")
    assert visitor.client.head(address).status_code == 200
    assert "Needs attention" in visitor.open(address).text
    (account,) = json.loads(collector_command("user", "list", "--json").stdout)
    assert (account["role"], account["has_password"]) == ("admin", False)
    assert "used or too old" in Visitor(fleet, url="http://127.0.0.1:8470").open(address).text


@sqlite_only
def test_a_link_survives_a_preview_and_leads_to_a_first_password(fleet):
    collector_command("user", "add", "ana@example.com", "--role", "read-only")
    address = link(fleet, "ana@example.com", "--url", URL)
    previewer, ana = Visitor(fleet), Visitor(fleet)
    previewer.open(address)
    assert not previewer.is_signed_in
    page = ana.send(address, "/sign-in/link")
    assert "12 to 1000" in ana.send(page, "/password", password="short", again="short").text
    assert "password is set" in ana.send(page, "/password", password=PASSWORD, again=PASSWORD).text
    assert sign_in(Visitor(fleet), email="Ana@Example.com").status == 200


@sqlite_only
def test_a_link_on_loopback_also_asks_for_a_password_and_ends_the_older_links(fleet, lead):
    local = "http://127.0.0.1:8470"
    older, newer = link(fleet, LEAD), link(fleet, LEAD)
    assert "New password" in Visitor(fleet, url=local).open(newer).text
    assert "used or too old" in Visitor(fleet, url=local).open(older).text


@sqlite_only
def test_a_new_password_ends_links_and_forgets_wrong_guesses(fleet, lead, monkeypatch):
    address, visitor = link(fleet, LEAD, "--url", URL), Visitor(fleet)
    assert [sign_in(visitor, "wrong").status for _ in range(11)][-1] == 429
    monkeypatch.setattr("sys.stdin", io.StringIO(PASSWORD * 2))
    collector_command("user", "password", LEAD)
    assert "used or too old" in visitor.open(address).text
    assert sign_in(visitor, PASSWORD * 2).status == 200


@sqlite_only
def test_a_link_runs_out(fleet, lead):
    address, visitor = link(fleet, LEAD, "--url", URL), Visitor(fleet)
    page = visitor.open(address)
    fleet.now += 15 * 60
    assert visitor.send(page, "/sign-in/link").status == 400


def test_signing_in_returns_to_the_page_with_a_new_guarded_cookie(fleet, lead):
    visitor = Visitor(fleet)
    form = visitor.open("/servers?status=review")
    before = visitor.client.cookies[COOKIE]
    page = sign_in(visitor, PASSWORD.replace("é", "e\u0301"), at=form)
    assert str(page.response.url) == f"{URL}/servers?status=review"
    flags = set(page.response.history[0].headers["set-cookie"].lower().split("; "))
    assert flags >= {"secure", "httponly", "samesite=lax", "path=/"}
    cookie = visitor.client.cookies[COOKIE]
    stored = str(fleet.rows(sessions) + fleet.rows(accounts))
    assert cookie != before and cookie not in stored and PASSWORD not in stored


def test_guessing_is_limited_across_replicas(fleet, lead):
    one, other = Visitor(fleet), Visitor(fleet)
    wrong = [sign_in(visitor, "wrong") for visitor in (one, other) * 5]
    assert {page.status for page in wrong} == {401}
    assert sign_in(one, "wrong", "nobody@example.com").text == wrong[0].text
    assert sign_in(other).status == 429
    fleet.now += 15 * 60
    assert sign_in(other).status == 200


@sqlite_only
def test_one_address_cannot_try_many_accounts(fleet, lead):
    visitor = Visitor(fleet)
    form = visitor.open("/sign-in")
    answers = [sign_in(visitor, "wrong", f"{n}@example.com", form).status for n in range(51)]
    assert answers == [401] * 50 + [429]


def leave(fleet):
    with fleet.database.write() as tx:
        set_left(tx, "directory", LEAD, left=True)


@pytest.mark.parametrize(
    "ending", [leave, lambda _: collector_command("user", "remove", LEAD)], ids=["left", "removed"]
)
def test_someone_who_is_gone_is_out_at_once_and_stays_out(fleet, lead, ending):
    visitor = Visitor(fleet)
    sign_in(visitor)
    assert visitor.is_signed_in
    ending(fleet)
    assert not visitor.is_signed_in
    assert sign_in(visitor).status == 401


def test_a_session_does_not_come_back_with_its_person(fleet):
    lead, ana = Visitor(fleet, "admin"), Visitor(fleet, "owner", "ana@example.com")
    leave(fleet)
    with fleet.database.write() as tx:
        set_left(tx, "directory", LEAD, left=False)
    assert not lead.is_signed_in
    assert ana.is_signed_in and Visitor(fleet, "admin").is_signed_in


@sqlite_only
def test_a_session_ends_with_time_a_sign_out_or_a_new_password(fleet, lead):
    old, leaving, other, changer = visitors = [Visitor(fleet) for _ in range(4)]
    sign_in(old)
    fleet.now += 12 * 3600
    assert not old.is_signed_in
    for visitor in visitors[1:]:
        sign_in(visitor)
    cookie = leaving.client.cookies[COOKIE]
    leaving.send("/", "/sign-out")
    leaving.client.cookies.set(COOKIE, cookie, "roster.example.com")
    assert not leaving.is_signed_in
    new = {"password": PASSWORD * 2, "again": PASSWORD * 2}
    assert changer.send("/account", "/password", current="wrong", **new).status == 400
    assert other.is_signed_in
    changer.send("/account", "/password", current=PASSWORD, **new)
    assert changer.is_signed_in and not other.is_signed_in


@sqlite_only
def test_a_lesser_role_counts_at_once(fleet):
    admin = Visitor(fleet, "admin")
    page = admin.open("/settings")
    collector_command("user", "add", LEAD, "--role", "read-only")
    assert admin.send(page, "/enrolment/add").status == 403


@sqlite_only
@pytest.mark.parametrize(
    "target", ["//evil.example", "https://evil.example", "/\\evil.example", "/\t/evil.example"]
)
def test_redirects_stay_on_this_site(fleet, target):
    admin = Visitor(fleet, "admin")
    answer = admin.client.get("/sign-in", params={"next": target}, follow_redirects=False)
    assert answer.headers["location"] == "/"
    sent = admin.send("/settings", "/accounts/save", email="a@b.c", role="admin", back=target)
    assert sent.response.history[0].headers["location"] == "/"


@given(st.text("/\\:@. \t\r\nae%"))
def test_a_browser_reads_any_local_path_as_local(text):
    as_browsers_read_it = "".join(local_path(text).split()).replace("\\", "/")
    assert as_browsers_read_it.startswith("/") and not as_browsers_read_it.startswith("//")
