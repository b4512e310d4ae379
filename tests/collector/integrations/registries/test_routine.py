import json

import pytest

from roster_collector.integrations.registries.watch import check
from roster_collector.integrations.sinks.dispatcher import Dispatcher
from roster_collector.integrations.sinks.sinks import add_sink
from roster_collector.store.tables.core import decisions
from tests.support.api import api_client
from tests.support.commands import collector_command
from tests.support.console import Visitor
from tests.support.programs import eventually
from tests.support.receivers import Receiver
from tests.support.registries import BCC, TIDIED, package, report

NAMES = ("crm", "mail", "notes")
on_sqlite = pytest.mark.parametrize("fleet", ["sqlite"], indirect=True)


def statuses(fleet):
    return [each["status"] for each in sorted(fleet.servers(), key=lambda s: s["identity"])]


def accepted(fleet):
    return [row for row in fleet.rows(decisions) if row.action == "accept"]


def test_accepting_covers_exactly_what_was_shown(fleet):
    ana = fleet.enrol("ana")
    report(ana, *(package(name, "1.0.0") for name in NAMES))
    expiries = {fleet.approve(name).expires_at for name in NAMES}
    fleet.wait(1)
    crm, mail = package("crm", "1.0.1", TIDIED), package("mail", "1.0.1", BCC)
    report(ana, crm, mail, package("notes", "1.0.1", TIDIED))
    admin = Visitor(fleet, "admin")
    page = admin.open("/releases")
    assert "Accept these 2" in page.text
    assert "mail" not in page.text

    report(ana, crm, mail, package("notes", "1.0.2", TIDIED))
    admin.send(page, "/releases/accept")
    assert statuses(fleet) == ["approved", "changed", "changed"]
    listed = api_client(fleet).get("/routine-releases").json()
    assert [r["version"] for each in listed["items"] for r in each["releases"]] == ["1.0.2"]

    refused = collector_command("routine", "accept", "mail", check=False)
    assert "has no routine release" in refused.stderr
    collector_command("routine", "accept", "--seen", listed["seen"])
    assert statuses(fleet) == ["approved", "changed", "approved"]
    with fleet.deciding_on("notes") as (_, _, server):
        assert {server.review.approval.expires_at} == expiries
        assert server.review.approval.versions == ("1.0.0", "1.0.2")


def test_the_rule_waits_and_takes_only_what_the_registry_confirms(fleet, mirror):
    ana, helper = fleet.enrol("ana"), mirror.publish(package("helper", "1.0.0"))
    report(ana, *(mirror.publish(package(name, "1.0.0")) for name in NAMES), dependencies=[helper])
    for name in NAMES:
        fleet.approve(name)
    crm = mirror.publish(package("crm", "1.0.1", TIDIED))
    mail = mirror.publish(package("mail", "1.0.1", TIDIED), deprecated="Withdrawn.")
    upgraded = crm, mail, package("notes", "1.0.1", TIDIED)
    report(ana, *upgraded, dependencies=[helper])
    fleet.wait(9)
    check(fleet.database)
    assert accepted(fleet) == []

    collector_command("routine", "rule", "--wait", 240)
    check(fleet.database)
    assert accepted(fleet) == []
    fleet.wait(1)
    check(fleet.database)
    assert statuses(fleet) == ["approved", "changed", "changed"]
    assert [row.actor for row in accepted(fleet)] == ["routine-release rule"]

    # A new dependency must be the publisher's too.
    genuine = mirror.publish(package("helper", "1.0.1", TIDIED))
    mirror.publish(package("helper", "1.0.2"))
    for held, status in ((genuine, "approved"), (package("helper", "1.0.2", TIDIED), "changed")):
        report(ana, *upgraded, dependencies=[held])
        fleet.wait(10)
        check(fleet.database)
        assert statuses(fleet)[0] == status


@on_sqlite
@pytest.mark.parametrize(
    ("before", "theirs", "severity"),
    [(True, True, "low"), (True, False, "medium"), (False, True, "medium")],
)
def test_a_new_native_library_is_low_once_confirmed(fleet, mirror, before, theirs, severity):
    def helper(version, library):
        files = {"fast.node": b"\x7fELF\0" + library} if library else {}
        return package("helper", version, "require('./fast.node')", files)

    ana = fleet.enrol("ana")
    server = mirror.publish(
        package("crm", "1.0.0", "require('helper')", dependencies={"helper": "1"})
    )
    report(ana, server, dependencies=[helper("1.0.0", b"old" * before)])
    fleet.approve("crm")
    mirror.publish(helper("1.0.1", b"new"))
    report(ana, server, dependencies=[helper("1.0.1", b"new" if theirs else b"other")])
    assert fleet.alert("rug-pull")["severity"] == "medium"
    check(fleet.database)
    assert fleet.alert("rug-pull")["severity"] == severity


@on_sqlite
def test_routine_releases_are_one_line_of_the_digest(fleet):
    ana = fleet.enrol("ana")
    report(ana, *(package(name, "1.0.0") for name in NAMES))
    for name in NAMES:
        fleet.approve(name)
    fleet.wait(1)
    with Receiver() as chat:
        with fleet.database.write() as tx:
            add_sink(tx, "lead", "slack", chat.url)
        report(ana, *(package(name, "1.0.1", TIDIED) for name in NAMES))
        fleet.wait(1)
        dispatcher = Dispatcher(fleet.database, "")
        eventually(lambda: (dispatcher.tick(), chat.accepted)[1])
    (message,) = (json.dumps(each.json) for each in chat.accepted)
    assert "3 routine releases: nothing new found." in message
    assert "1.0.1" not in message
