"""People from CSV exports, and what follows when they leave."""

import csv
import io
import itertools
import json
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from roster_cli.errors import CommandError
from roster_collector.admin.queries.people import count_people, people_documents
from roster_collector.admin.queries.servers import suggested_owner
from roster_collector.integrations.directory.people_export import import_people
from roster_collector.integrations.directory.sheets import Sheet
from roster_collector.store.tables.core import leavers
from roster_collector.store.tables.directory import addresses, people
from tests.support.commands import collector_command
from tests.support.fleet import LEAD, npm

PLAIN = "email,name,status\nana@example.com,Ana Núñez,active\nBo@Example.com,Bo Berg,left\n"
EXPORTS = {
    "google": "First Name [Required],Last Name [Required],Email Address [Required],"
    "Status [READ ONLY],Recovery Email,Manager Email\n"
    "Ana,Núñez,ana@example.com,Active,ana@home.example,\n"
    "Bo,Berg,bo@example.com,Suspended,,ana@example.com\n",
    "okta report": "User,Login,Status,Activation date\n"
    "Ana Núñez,ana@example.com,Locked out,2024-01-02\nBo Berg,bo@example.com,DEPROVISIONED,\n",
    "okta profile": "user.login,user.email,user.firstName,user.lastName,user.status\n"
    "ana,ana@example.com,Ana,Núñez,PASSWORD_EXPIRED\nbo,bo@example.com,Bo,Berg,SUSPENDED\n",
    "entra": "userPrincipalName,displayName,mail,state,accountEnabled\n"
    "ana@example.com,Ana Núñez,,Texas,True\nbo@example.com,Bo Berg,bo@example.com,,False\n",
    "flag": "primaryEmail,name.fullName,suspended\n"
    "ana@example.com,Ana Núñez,FALSCH\nbo@example.com,Bo Berg,WAHR\n",
    "title": "Staff, March\n\n" + PLAIN + ",,\n\n",
    "semicolons": "sep=;\n" + PLAIN.replace(",", " ; ").replace("\n", "\r\n"),
    "joined": PLAIN + PLAIN,
}
FILES = {name: text.encode() for name, text in EXPORTS.items()} | {
    encoding: PLAIN.replace(",", "\t").encode(encoding)
    for encoding in ("utf-8-sig", "utf-16", "cp1252")
}


def load(fleet, text, **options):
    return import_people(fleet.database, LEAD, text.encode(), **options)


def gone(fleet):
    return [row.email for row in fleet.rows(leavers)]


@pytest.mark.parametrize("fleet", ["sqlite"], indirect=True)
def test_every_export_gives_the_same_people(fleet):
    for name, data in FILES.items():
        import_people(fleet.database, LEAD, data)
        with fleet.database.write() as tx:
            found = [(p["email"], p["name"], p["status"]) for p in people_documents(tx)]
            for table in (addresses, people, leavers):
                tx.execute(table.delete())
        assert found == [
            ("ana@example.com", "Ana Núñez", "active"),
            ("bo@example.com", "Bo Berg", "left"),
        ], name


@pytest.mark.parametrize("fleet", ["sqlite"], indirect=True)
def test_a_bad_file_names_its_line_and_changes_nothing(fleet):
    for text, cause in (
        (PLAIN + "cy@example.com,Cy,sabbatical?\n", "line 4: the status 'sabbatical\\?'"),
        (PLAIN + '\ndi@example.com,"Di\nDay",left\ncy,Cy,left\n', "line 7: 'cy' is not an email"),
        (PLAIN + "cy@example.com,Cy\n", "line 4: no status"),
        (PLAIN + ",Cy,left\n", "line 4: no email"),
        (PLAIN + "cy@example.com,Cy,active,left\n", "line 4: more cells"),
        (PLAIN + 'cy@example.com,"Cy,left\ndi@example.com,Di,left\n', "line 4: a quotation"),
        (PLAIN + "BO@example.com,Bo,active\n", "line 4: .* another status on line 3"),
        (PLAIN + f"cy@example.com,{'y' * 400},left\n", "line 4: a cell is over"),
        ("email,status,Status\nana@example.com,left,active\n", "twice"),
        ("email\nana@example.com\n", "no Status"),
        ("ana@example.com,left\n", "no header"),
        ("email,status\n", "no rows"),
        ("", "no header"),
        ("PK\x03\x04", "save it as CSV"),
    ):
        with pytest.raises(CommandError, match=cause):
            load(fleet, text)
    assert fleet.rows(people) == gone(fleet) == []


def test_a_leavers_servers_are_ownerless_at_once_under_any_address(fleet):
    fleet.enrol("bo-mac", email="bberg@corp.example").report(npm("installed"))
    fleet.enrol("ana-mac", email="ana@example.com").report(npm("owned"))
    fleet.own("installed", "ana@example.com")
    fleet.own("owned", "Bo@example.com")
    entra = "userPrincipalName,mail,accountEnabled\nBBerg@corp.example,bo@example.com,{}\n"
    load(fleet, entra.format("True"))
    assert fleet.alerts("ownerless") == []

    assert load(fleet, "email,status\nBO@EXAMPLE.COM,left\n").left == ["bo@example.com"]
    assert len(fleet.alerts("ownerless")) == 2
    assert load(fleet, entra.format("True")).returned == ["bo@example.com"]
    assert fleet.alerts("ownerless") == []


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("fleet", ["sqlite"], indirect=True)
def test_a_closed_account_does_not_take_its_address_from_an_open_one(fleet, order):
    rows = ["bo.old@corp.example,bo@example.com,False", "bo@corp.example,bo@example.com,True"]
    for _ in range(2):
        load(fleet, "\n".join(["userPrincipalName,mail,accountEnabled", *rows[::order]]))
        assert gone(fleet) == ["bo.old@corp.example"]
    load(fleet, f"userPrincipalName,mail,accountEnabled\n{rows[0]}")
    assert gone(fleet) == ["bo.old@corp.example"]
    assert len(fleet.rows(people)) == 2


def test_only_a_complete_file_speaks_of_people_whom_it_omits(fleet, tmp_path):
    fleet.enrol("di-mac", email="di@example.com")
    load(fleet, "email,status\nana@example.com,active\ncy@example.com,active\n")
    file = tmp_path / "staff.csv"
    file.write_text("email,status\nana@example.com,active\n")
    collector_command("people", "import", file)
    trial = collector_command("people", "import", file, "--complete", "--dry-run")
    assert "Left: cy@example.com, di@example.com" in trial.stdout
    assert gone(fleet) == []
    collector_command("people", "import", file, "--complete")
    listed = json.loads(collector_command("people", "list", "--status", "left", "--json").stdout)
    assert [person["email"] for person in listed] == gone(fleet) != []


def test_the_suggested_owner_is_the_first_active_installer(fleet):
    def suggested():
        with fleet.deciding_on("notes") as (tx, _, server):
            return suggested_owner(tx, server.id)

    fleet.enrol("kiosk").report(npm("notes"))
    assert suggested() is None
    for name in ("bo", "cy", "ana"):
        fleet.enrol(name, email=f"{name}@example.com").report(npm("notes"))
    assert suggested() == "bo@example.com"
    load(fleet, f"{PLAIN}cy@example.com,Cy,active\n")
    assert suggested() == "cy@example.com"


def test_people_are_searched_and_paged_with_those_in_no_directory(fleet):
    load(fleet, PLAIN)
    fleet.enrol("cy-mac", email="cy@example.com").report(npm("notes"))
    fleet.own("notes", "ana@example.com")
    with fleet.database.read() as tx:

        def page(*arguments, **options):
            found = people_documents(tx, *arguments, **options)
            return [(p["email"][:2], p["status"], p["devices"], p["owns"]) for p in found]

        assert page(limit=1) == [("an", "active", 0, 1)]
        assert page(offset=2) == page("", "unlisted") == [("cy", "unlisted", 1, 0)]
        assert page("BERG") == page("bo@") == [("bo", "left", 0, 0)]
        assert page("%") == page("\0") == []
        assert (count_people(tx), count_people(tx, "", "left")) == (3, 1)


def test_rare_characters_in_utf8_are_not_taken_for_another_encoding():
    sheet = Sheet(PLAIN.replace("Ana Núñez", "钾擂唬苛" * 3).encode(), ["email"], ["name"], "Email")
    assert sheet.read(lambda row: row.cells["name"])[0] == "钾擂唬苛" * 3


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    names=st.lists(st.text('abé李钾擂唬Ж,;|"', min_size=1), min_size=1, max_size=5),
    separator=st.sampled_from(",;\t|"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_what_a_spreadsheet_writes_is_read_back(names, separator, quoting, encoding):
    text = io.StringIO()
    rows = [("Name", "Email"), *((name, "a@example.com") for name in names)]
    csv.writer(text, delimiter=separator, quoting=quoting).writerows(rows)
    sheet = Sheet(text.getvalue().encode(encoding), ["email"], ["name"], "Email")
    assert sheet.read(lambda row: row.cells["name"]) == names


@pytest.mark.parametrize("fleet", ["sqlite"], indirect=True)
@pytest.mark.parametrize("name", ["Иван", "李雷", "Zoë charset=cp1252"])
def test_a_little_utf8_is_never_taken_for_another_encoding(fleet, name):
    load(fleet, f"\nemail,name\na0@x.com,{name}\na1@x.com,{name}\n", complete=True)
    with fleet.database.read() as tx:
        assert [person["name"] for person in people_documents(tx)] == [name, name]


def test_a_report_gets_in_while_a_long_import_runs(fleet, monkeypatch):
    ana, imported = fleet.enrol("ana"), []

    def rest(_):
        ana.report(npm(f"notes-{len(imported)}"))
        imported.append(len(fleet.rows(people)))

    ticks = itertools.count(step=0.2)
    clock = SimpleNamespace(monotonic=lambda: next(ticks), sleep=rest)
    monkeypatch.setattr("roster_collector.store.database.time", clock)
    rows = "".join(f"p{n}@example.com,active\n" for n in range(500))
    assert load(fleet, f"email,status\n{rows}", dry_run=True).added == 500
    assert set(imported) == {0}
    load(fleet, f"email,status\n{rows}")
    assert sorted(set(imported)) == [0, 200, 400, 500]


def test_those_who_leave_or_return_are_imported_a_few_at_a_time(fleet, monkeypatch):
    gone, ticks = [], itertools.count(step=0.2)
    clock = SimpleNamespace(
        monotonic=lambda: next(ticks), sleep=lambda _: gone.append(len(fleet.rows(leavers)))
    )
    monkeypatch.setattr("roster_collector.store.database.time", clock)
    for status, steps in (("left", [0, 5, 10, 12]), ("left", [12]), ("active", [12, 7, 2, 0])):
        gone.clear()
        load(fleet, "email,status\n" + "".join(f"p{n}@example.com,{status}\n" for n in range(12)))
        assert list(dict.fromkeys(gone)) == steps
