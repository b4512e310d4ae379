"""Searches find what a page shows, and counts follow them."""

import re
from pathlib import Path

import pytest

import roster_collector
from roster_collector.admin.operations.retention import set_days
from roster_collector.admin.owners.requests import request_on_the_web
from roster_collector.admin.queries.wording import ACTIONS
from roster_collector.admin.review.leavers import set_left
from roster_collector.admin.review.terms import set_terms
from roster_collector.integrations.directory.people_export import import_people
from roster_collector.store.tables.calls import calls
from roster_collector.store.tables.directory import people
from roster_inventory.records.grants import Grant
from roster_inventory.records.install import Finding
from tests.support.commands import collector_command
from tests.support.console import Visitor
from tests.support.fleet import LEAD, launch, npm

sqlite_only = pytest.mark.parametrize("fleet", ["sqlite"], indirect=True)


@pytest.fixture
def admin(fleet):
    fleet.enrol("Zoë-mac", email="zoe@example.com").report(npm("notes", "1.4.2"))
    fleet.enrol("bo-pc", email="bo@example.org").report(npm("db", "2.0.0"), npm("mail", "3.0.0"))
    return Visitor(fleet, "admin")


def test_servers_and_alerts_are_found_by_who_has_them_and_counts_follow(admin):
    for text in ("ZOE-MAC", "zoë", "zoe@example.com", "1.4.2", "unreviewed notes"):
        page = admin.open("/servers", params={"q": text})
        assert "All 1 To review 1 Approved 0" in page.text, text
        assert "notes" in page.text and "1 in all" in page.text
    for text, count in {"ZOË": 3, "bo@example.org": 6, "medium": 6, "medium 1.4.2": 2}.items():
        assert f"Open {count} Snoozed 0" in admin.open("/alerts", params={"q": text}).text, text
    assert "Open 3 " in admin.open("/alerts?kind=new").text
    assert "All 2 " in admin.open("/devices").text
    page = admin.open("/devices?q=zoe")
    assert "All 1 " in page.text and "/devices/missing?q=zoe" in page.links


def test_the_queue_owners_and_grants_are_searched_by_what_they_show(fleet, admin):
    grant = Grant(user="dev", client="codex", store="/s", name="crm", scopes=("deals:write",))
    fleet.enrol("cy-pc", email="cy@example.com").report(grants=(grant,))
    fleet.own("mail", "gone@example.com")
    fleet.block("db", version="2.0.0")
    with fleet.database.write() as tx:
        request_on_the_web(tx, "dee@example.com", "wiki", "For onboarding")
        set_left(tx, LEAD, "gone@example.com", left=True)
    for path, text, shown in (
        ("/queue", "dee@example.com", "wiki"),
        ("/queue", "request onboarding", "wiki"),
        ("/queue", "high", "db is in use"),
        ("/queue", "left", "gone@example.com Left"),
        ("/servers", "left", "gone@example.com Left"),
        ("/servers", "partly blocked", "db"),
        ("/owners", "zoe", "1 server with no owner"),
        ("/grants", "cy@ deals:write", "crm"),
    ):
        page = admin.open(path, params={"q": text}).text
        assert shown in page and " 1 in all" in page, (path, text)
    page = admin.open("/owners?q=dee").text
    assert "For onboarding" in page and "No servers match" in page
    assert "No grants match" in admin.open("/grants?q=zoe").text


def test_names_are_found_in_any_case_and_accent(fleet):
    names = ["Café Noir", "Cafe\u0301s", "Cafe", "Søren Weiß", "Дмитрий", "100% (é)"]
    with fleet.database.write() as tx:
        rows = [{"email": f"{n}@example.com", "name": name} for n, name in enumerate(names)]
        tx.execute(people.insert().values(has_left=False, source="csv"), rows)
    admin = Visitor(fleet, "admin")
    wanted = {"cafe": 3, "CAFÉ": 3, "cafés": 1, "noir café": 1, "soren weiss": 1, "ДМИТРИЙ": 1}
    for text, count in (wanted | {"%": 1, "(E)": 1, "[\\": 0, ".*": 0}).items():
        assert f"All {count} " in admin.open("/people", params={"q": text}).text, text


@sqlite_only
def test_the_pager_tells_the_place_and_the_total(fleet):
    fleet.enrol("ana").report(*(npm(f"s{number}", None) for number in range(52)))
    admin = Visitor(fleet, "admin")
    assert "1 to 50 of 52" in admin.open("/servers").text
    assert "51 to 52 of 52" in admin.open("/servers?page=2").text
    assert "1 to 50 of 52" in admin.open("/devices/unfingerprinted").text
    assert "1 to 50 of 52" in admin.open("/history?device=ana").text


def test_calls_are_searched(fleet):
    row = {"device_id": fleet.enrol("ana").id, "user": "dev", "client": "cursor", "server": "db"}
    row |= {"server_id": "1", "chain": "intact", "count": 1}
    row |= dict.fromkeys(("at", "received_at", "milliseconds", "missing"), 0)
    made = [("drop_table", "bo@example.com", "refused"), ("list_rows", None, "ok")]
    with fleet.database.write() as tx:
        for tool, person, outcome in made:
            tx.execute(
                calls.insert().values(**row, tool=tool, hash=tool, person=person, outcome=outcome)
            )
    admin = Visitor(fleet, "admin")
    for text in ("DROP", "bo@example.com", "Refused"):
        page = admin.open("/calls", params={"q": text})
        assert "drop_table" in page.text and "list_rows" not in page.text
    printed = collector_command("calls", "--search", "bo@ refused").stdout
    assert "drop_table" in printed and "list_rows" not in printed


def test_decisions_are_in_words_and_found_by_them(fleet):
    with fleet.database.write() as tx:
        set_days(tx, LEAD, {"reports": 30, "history": None})
    file = f"email,status\n{LEAD},active\n".encode()
    import_people(fleet.database, LEAD, file, complete=True)
    admin = Visitor(fleet, "admin")
    assert "reports kept for 30 days; history kept for ever" in admin.open("/decisions").text
    page = admin.open("/decisions?q=People+imported")
    assert "the file was the whole list" in page.text and "Retention" not in page.text


@sqlite_only
def test_terms_are_told_whole_whatever_their_words(fleet, admin):
    file = b'paths = []\n[scopes]\nuntil = "Why"\n[attested]\nby = "Bo"\nlogs_reach_siem = false\n'
    with fleet.deciding_on("db") as decision:
        set_terms(*decision, file)
    told = "paths: none; scopes: until (Why); by: Bo; logs reach siem: no"
    assert told in admin.open("/decisions").text
    fleet.block("db", version="2.0.0")
    printed = collector_command("decisions", "db").stdout
    assert re.search(r"block +db +covers version 2.0.0 +Not allowed", printed)


def test_every_action_has_words():
    source = "".join(
        p.read_text("utf-8") for p in Path(roster_collector.__file__).parent.rglob("*.py")
    )
    actions = set(re.findall(r'log_decision\(\s*[\w.]+,\s*[\w.]+,\s*"([\w-]+)"', source))
    assert len(actions) > 30 and actions - ACTIONS.keys() == set()


@sqlite_only
def test_a_headline_shows_the_change_and_withheld_values_are_explained(fleet):
    ana, args = fleet.enrol("ana"), ("-y", "db", *(f"--option-{number}" for number in range(9)))
    ana.report(npm("db", launch=launch(command="npx", args=args)))
    ana.report(npm("db", launch=launch(command="npx", args=(*args, "--allow-write"))))
    assert "--option-8 --allow-write" in fleet.alert("config-drift")["summary"]
    admin = Visitor(fleet, "admin")
    assert "never left the laptop" not in admin.open("/alerts").text
    ana.report(npm("db", launch=launch(command="npx", args=(*args, "<withheld:9bbe6f773b0f>"))))
    for path in ("/alerts", f"/alerts/{fleet.alert('config-drift')['id']}", f"/devices/{ana.id}"):
        assert "never left the laptop" in admin.open(path).text


@sqlite_only
def test_a_secret_is_not_buried_under_newer_routine_alerts(fleet):
    secret = Finding(check="inline-secret", severity="medium", summary="TOKEN holds a secret.")
    fleet.enrol("ana").report(npm("db", findings=(secret,)))
    fleet.now += 60
    fleet.enrol("bo").report(*(npm(f"s{number}") for number in range(8)))
    assert "TOKEN holds a secret." in Visitor(fleet, "admin").open("/").text
