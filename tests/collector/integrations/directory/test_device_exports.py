"""Jamf's and Intune's lists of devices."""

import json
from dataclasses import replace

import pytest

from roster_cli.errors import CommandError
from roster_collector.admin.queries.managed_devices import without_agent_documents
from roster_collector.integrations.directory.device_export import import_devices
from roster_collector.integrations.directory.people_export import import_people
from tests.support.api import api_client
from tests.support.commands import collector_command
from tests.support.console import Visitor
from tests.support.fleet import LEAD, npm

JAMF = (
    "Computer Name,Serial Number,Username,Email Address,Last Check-in\n"
    "Ana’s MacBook Pro,C02AAA,ana,Ana@example.com,2027-01-02\n"
    "Bo’s MacBook Air,C02BBB,bo@example.com,,2027-01-02\n"
    "Spare,C02CCC,,,\n"
)
INTUNE = "Device name,Serial number,OS,Primary user UPN,Primary user email address\n"


def load(fleet, text, **options):
    return import_devices(fleet.database, LEAD, text.encode(), **options)


def persons(fleet):
    return {device["hostname"]: device["person"] for device in fleet.devices()}


def missing(fleet, *search):
    with fleet.database.read() as tx:
        return [row["hostname"] for row in without_agent_documents(tx, *search)]


@pytest.mark.parametrize("export_first", [False, True])
def test_laptops_are_matched_by_serial_or_else_by_name(fleet, export_first):
    if export_first:
        load(fleet, JAMF)
    fleet.enrol("renamed", serial="c02aaa")
    fleet.enrol("Bos-MacBook-Air.local")
    fleet.enrol("spare", serial="C02ZZZ")
    if not export_first:
        load(fleet, JAMF)
    assert persons(fleet) == {
        "renamed": "ana@example.com",
        "Bos-MacBook-Air.local": "bo@example.com",
        "spare": None,
    }
    assert missing(fleet) == missing(fleet, "ccc") == ["Spare"]


def test_a_shared_name_counts_each_laptop_once_and_names_nobody(fleet):
    for name in ("twin", "TWIN.corp.example", "pc"):
        fleet.enrol(name, serial="Default string")
    rows = "twin,0,Windows,ana@example.com,\npc,S1,Windows,bo@example.com,\npc,S2,Windows,,\n"
    assert load(fleet, INTUNE + rows).without_agent == 1
    assert set(persons(fleet).values()) == {None}


def test_a_dot_in_a_name_is_not_a_domain(fleet):
    for name in ("ana.berg.local", "ana.diaz"):
        fleet.enrol(name)
    load(fleet, "hostname,email\nAna.Berg,berg@example.com\n")
    assert persons(fleet) == {"ana.berg.local": "berg@example.com", "ana.diaz": None}


def test_an_admin_wins_over_the_export_and_the_export_over_the_laptop(fleet):
    laptop = fleet.enrol("mac", serial="C02AAA", email="claimed@example.com")
    collector_command("device", "assign", "mac", "cy@example.com")
    load(fleet, JAMF)
    assert persons(fleet) == {"mac": "cy@example.com"}
    collector_command("device", "assign", "mac")
    laptop.report(npm("notes"))
    load(fleet, "Computer Name,Serial Number\nmac,C02AAA\n")
    assert persons(fleet) == {"mac": "ana@example.com"}
    load(fleet, "Computer Name,Serial Number\nSpare,C02CCC\n", complete=True)
    assert persons(fleet) == {"mac": "claimed@example.com"}


def test_an_export_shows_that_a_laptop_is_a_leavers(fleet):
    fleet.enrol("mac", serial="C02BBB").report(npm("notes"))
    fleet.own("notes")
    import_people(fleet.database, LEAD, b"email,status\nbo@example.com,left\n")
    assert "ownerless" not in fleet.kinds()
    load(fleet, JAMF)
    assert "ownerless" in fleet.kinds()


def test_two_mdms_add_up_without_phones_and_a_retired_laptop_has_no_agent(fleet, tmp_path):
    fleet.enrol("pc", serial="S1")
    load(fleet, JAMF)
    file = tmp_path / "intune.csv"
    file.write_text(
        INTUNE + "pc,S1,Windows,ana@example.com,\nphone,P1,iOS/iPadOS,ana@example.com,\n"
        "pc,S1,Windows,bo@example.com,\n"
    )
    told = collector_command("managed", "import", file, "--complete").stdout
    assert "1 laptop and skipped 1 mobile device; 3 without" in told and "line 4" in told
    assert persons(fleet) == {"pc": None}
    collector_command("device", "retire", "pc")
    assert len(json.loads(collector_command("managed", "missing", "--json").stdout)) == 4


@pytest.mark.parametrize("fleet", ["sqlite"], indirect=True)
def test_a_bad_export_changes_nothing(fleet):
    for row in ("Extra,C02DDD,cy,cy at example.com,\n", ",1.23457E+11,cy,,\n"):
        with pytest.raises(CommandError, match="line 5"):
            load(fleet, JAMF + row)
    assert missing(fleet) == []


def test_a_leavers_laptop_stays_theirs_until_the_export_names_another(fleet):
    fleet.enrol("ana", serial="C02AAA").report(npm("notes"))
    fleet.own("notes")
    load(fleet, JAMF)
    import_people(fleet.database, LEAD, b"email,status\nana@example.com,left")
    load(fleet, JAMF.replace("ana,Ana@example.com", ","))
    assert fleet.alert("ownerless")["reason"] == "installer-left"
    load(fleet, JAMF.replace("ana,Ana@", "cy,cy@"))
    assert "ownerless" not in fleet.kinds()


@pytest.mark.parametrize("serial", ["-1", "-1.0", "-99", "1", "NULL", "XXXXXXXX", "FFFFFFFFFF"])
def test_a_filler_is_no_serial_and_hides_no_laptop(fleet, serial):
    fleet.enrol("one", serial=serial)
    result = load(fleet, f"Device name,Serial number\none,{serial}\ntwo,{serial}\n")
    assert (result.listed, missing(fleet)) == (2, ["two"])


def test_a_renamed_laptop_finds_its_row_at_once(fleet):
    load(fleet, "hostname,email\nafter,ana@example.com\n")
    laptop = fleet.enrol("before")
    laptop.machine = replace(laptop.machine, hostname="after")
    laptop.report()
    assert (missing(fleet), persons(fleet)) == ([], {"after": "ana@example.com"})


def test_one_laptop_in_two_exports_is_one_row(fleet):
    load(fleet, "hostname,email\nSpare,\n")
    assert load(fleet, JAMF).without_agent == 3


def test_people_and_laptops_are_not_taken_for_each_other(fleet):
    with pytest.raises(CommandError, match="list of people"):
        load(fleet, "email,name,status\nana@example.com,Ana,active\n")
    with pytest.raises(CommandError, match="list of laptops"):
        import_people(fleet.database, LEAD, JAMF.encode(), complete=True)


def test_a_row_is_removed_by_command_console_or_api(fleet):
    load(fleet, JAMF)
    collector_command("managed", "remove", "spare")
    assert api_client(fleet).delete("/mdm/devices/C02BBB").status_code == 204
    assert "is forgotten" in Visitor(fleet, "admin").send("/devices/missing", "/remove").text
    assert missing(fleet) == []
