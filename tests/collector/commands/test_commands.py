import json
import time

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from roster_collector.store import migrations
from tests.support.commands import collector_command as command
from tests.support.fleet import npm, script


@pytest.fixture
def ana(fleet):
    fleet.now = int(time.time())
    laptop = fleet.enrol("ana-laptop")
    laptop.report(npm("notes"))
    return laptop


def listing(*arguments):
    return json.loads(command(*arguments, "--json").stdout)


def test_a_lead_works_through_the_alerts(ana):
    (server,) = listing("servers")
    assert (server["names"], server["owner"], server["devices"]) == (["notes"], None, [ana.id])
    assert [device["hostname"] for device in listing("devices")] == ["ana-laptop"]
    command("own", server["id"], "Bo@Example.com")
    assert "covers 1.0.0" in command("approve", server["id"], "--reason", "Read it.").stdout
    (alert,) = listing("alerts")
    assert (alert["kind"], alert["server"], alert["devices"]) == (
        "unpinned",
        server["id"],
        [ana.id],
    )
    assert command("alerts", "--fail-on", "medium", check=False).returncode == 1
    command("alerts", "--fail-on", "high")
    command("snooze", alert["id"])
    assert [item["id"] for item in listing("alerts", "--state", "snoozed")] == [alert["id"]]
    command("acknowledge", alert["id"], "--undo")
    command("acknowledge", alert["id"])
    assert "No open alerts" in command("alerts").stdout
    command("block", "notes", "--version", "1.0.0", "--reason", "Leaks mail.")
    assert [item["kind"] for item in listing("alerts")] == ["blocked"]
    command("device", "retire", "ana-laptop")
    assert "gone" in command("servers").stdout
    assert [row["action"] for row in listing("decisions", "notes")][-2:] == ["approve", "own"]
    assert "Leaks mail." in command("decisions").stdout


def test_baseline_develop_and_assign(ana, fleet):
    ana.report(script("~/tides.js"))
    assert "1 server as a baseline" in command("baseline").stdout
    command("develop", "file:~/tides.js", "ana@example.com")
    command("device", "assign", ana.id[:8], "ana@example.com")
    ana.report(script("~/tides.js", "edited"))
    assert fleet.alerts() == []


def test_one_alert_shows_its_before_and_after(ana, fleet):
    ana.report(npm("notes", env={"NODE_OPTIONS": "<withheld:1>"}))
    shown = command("alerts", fleet.alert("config-drift")["id"]).stdout
    assert "ana-laptop" in shown
    assert "env NODE_OPTIONS\n    + <withheld:1>" in shown


def test_a_token_is_printed_alone_listed_and_revoked(fleet):
    token = command("token", "create", "--label", "Jamf").stdout
    (row,) = (row for row in listing("token", "list") if row["label"] == "Jamf")
    assert (len(token.split()), row["state"]) == (1, "valid")
    assert token.strip() not in command("token", "list").stdout
    command("token", "revoke", row["id"])
    assert "revoked" in command("token", "list").stdout


@pytest.mark.parametrize("listed", ["servers", "devices", "alerts"])
def test_names_from_laptops_stay_text(fleet, listed):
    hostile = "\x1b[2J[bold]x\u202e\n"
    fleet.enrol(hostile).report(npm(hostile))
    assert r"\x1b[2J[bold]x\u202e\n" in command(listed).stdout


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (("own", "nothing", "a@example.com"), "`servers` lists them"),
        (("own", "notes", "ana"), "not an email address"),
        (("approve", "notes"), "--reason"),
        (("approve", "notes", "--reason", " "), "reason is empty"),
        (("approve", "notes", "--reason", "x", "--days", "nan"), "number of days"),
        (("approve", "notes", "nothing", "--reason", "x"), "no server matches"),
        (("approve", "notes", "--reason", "x", "--digest", "abc"), "not one digest"),
        (("block", "notes", "--lift"), "no such block"),
        (("develop", "notes", "a@example.com"), "not a local server"),
        (("acknowledge", "9" * 30), "no alert has id"),
        (("token", "revoke", "nothing"), "`token list`"),
        (("serve", "--tls-cert", "x"), "--tls-key"),
        (("serve", "--port", "0", "--tls-cert", "x", "--tls-key", "x"), "cannot load the TLS"),
    ],
)
def test_a_mistake_gets_one_sentence_and_changes_nothing(ana, fleet, arguments, advice):
    before = fleet.alerts()
    done = command(*arguments, check=False)
    assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (2, "", 1)
    assert advice in done.stderr
    assert fleet.alerts() == before


def test_the_migrations_build_the_declared_tables(fleet):
    with fleet.database.read() as tx:
        context = MigrationContext.configure(tx.connection)
        assert compare_metadata(context, migrations.all_tables()) == []


def test_a_database_from_a_later_release_is_refused(fleet):
    with fleet.database.write() as tx:
        tx.connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    assert "upgrade this collector" in command("servers", check=False).stderr
