import sqlite3
import stat
import threading
from contextlib import ExitStack, closing

import pytest
import sqlalchemy as sa

from roster_cli.errors import CommandError
from roster_collector.admin.access.accounts import list_accounts, remove_account, save_account
from roster_collector.admin.access.passwords import set_password
from roster_collector.admin.access.tokens import (
    api_token_documents,
    create_api_token,
    list_tokens,
    revoke_api_token,
    revoke_token,
)
from roster_collector.admin.operations.backups import back_up, restore
from roster_collector.admin.review.devices import revoke
from roster_collector.fleet.inventory.devices import has_left, load_device
from roster_collector.integrations.directory.accounts import Account, announce, record
from roster_collector.store.database import Database, data_dir, database_url, open_database
from roster_collector.store.presence import serving
from roster_collector.store.tables.core import decisions, events
from roster_collector.store.tables.directory import people
from roster_collector.web.readiness import Readiness
from tests.support.commands import collector_command
from tests.support.company import contents, live_a_week, printed
from tests.support.fleet import LEAD, Fleet, npm

# A restore signs everyone out, and logs itself.
CHANGED_BY_RESTORE = ("sessions", "decisions", "events")
UNDO = "--undo-revocations"


def refused(*command):
    done = collector_command(*command, check=False)
    assert done.returncode == 2
    return done.stderr


@pytest.mark.parametrize("target", ["sqlite", "postgres"])
def test_a_backup_of_either_database_restores_to_either(
    fleet, target, postgres, tmp_path, monkeypatch
):
    ana, file = live_a_week(fleet), tmp_path / "week ?#1.db"
    collector_command("backup", file)
    assert list(tmp_path.iterdir()) == [file]
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    before, log = contents(fleet.database, but=CHANGED_BY_RESTORE), fleet.rows(decisions)

    monkeypatch.setenv("MCP_ROSTER_DATA_DIR", str(tmp_path / "new"))
    monkeypatch.setenv("MCP_ROSTER_DATABASE_URL", postgres.create() if target == "postgres" else "")
    assert "2 devices and 3 reports" in collector_command("restore", file).stdout
    with open_database() as database:
        assert contents(database, but=CHANGED_BY_RESTORE) == before
        assert contents(database)["sessions"] == []
        ana.fleet = Fleet(database, fleet.now)
        assert ana.fleet.rows(decisions)[: len(log)] == log
        assert ana.fleet.rows(decisions)[len(log)].action == "restore"
        ana.report(npm("tickets"))
        with pytest.raises(sa.exc.DatabaseError, match="append-only"), database.write() as tx:
            tx.execute(decisions.delete())
    assert printed("verify")["faults"] == []


def test_a_backup_is_one_moment_though_reports_keep_coming(fleet, tmp_path, monkeypatch):
    monkeypatch.setattr("roster_collector.admin.operations.backups._PAGES_AT_ONCE", 20)
    ana, sent = live_a_week(fleet), []

    def meanwhile(*_):
        assert len(sent) < 100, "the copy keeps starting again"
        sent.append(threading.Thread(target=ana.report, args=[npm(f"late-{len(sent)}")]))
        sent[-1].start()
        sent[-1].join()

    before = contents(fleet.database)
    back_up(fleet.database, tmp_path / "backup.db", meanwhile)
    assert len(sent) > 1
    with closing(Database(f"sqlite:///{tmp_path}/backup.db")) as copy:
        assert contents(copy) == before != contents(fleet.database)


def test_only_a_sound_backup_and_the_flag_replace_a_database(fleet, tmp_path):
    ana, good, bad = live_a_week(fleet), tmp_path / "good.db", tmp_path / "bad.db"
    collector_command("backup", good)
    whole, then = good.read_bytes(), contents(fleet.database, but=CHANGED_BY_RESTORE)
    ana.report(npm("later"))
    now = contents(fleet.database)

    assert "left alone" in refused("backup", good)
    assert "no folder" in refused("backup", tmp_path / "missing" / "new.db")
    assert "--replace" in refused("restore", good)
    assert "no file" in refused("restore", bad, "--replace")
    torn = whole[:8192] + bytes(8192) + whole[16384:]
    for damaged in (b"", b"name,email\n" * 100, whole[: len(whole) // 2], torn):
        bad.write_bytes(damaged)
        assert "nothing has changed" in refused("restore", bad, "--replace")
    bad.write_bytes(whole)
    with closing(sqlite3.connect(bad)) as later, later:
        later.execute("UPDATE alembic_version SET version_num = '9999'")
    assert "upgrade this collector" in refused("restore", bad, "--replace")
    assert contents(fleet.database) == now

    collector_command("restore", good, "--replace")
    assert contents(fleet.database, but=CHANGED_BY_RESTORE) == then
    assert good.read_bytes() == whole


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
def test_a_restore_gives_way_to_a_collector_that_starts_meanwhile(kind, postgres, tmp_path):
    url, file = database_url() if kind == "sqlite" else postgres.create(), tmp_path / "backup.db"
    fleet = Fleet(url)
    back_up(fleet.database, file, lambda *_: None)
    fleet.enrol("ana")
    with closing(fleet.database), closing(Database(url)) as served, ExitStack() as running:

        def start(*_):
            running.enter_context(serving(served))
            Readiness(served).probe()

        with pytest.raises(CommandError, match="`serve` is running"):
            restore(fleet.database, file, "lead", start, replace=True)
        assert len(fleet.devices()) == 1


def test_a_restore_gives_back_no_access_unless_told_to(fleet, tmp_path):
    file, laptop = tmp_path / "backup.db", fleet.enrol("stolen")
    emails = gone, demoted, left, phished = [f"{name}@example.com" for name in "abcd"]

    def access():
        with fleet.database.read() as tx:
            return {
                "tokens": {each["name"]: each["state"] for each in api_token_documents(tx)},
                "enrols": [each.revoked_at is None for each in list_tokens(tx)],
                "accounts": [(a.email, a.role, a.password_hash) for a in list_accounts(tx)],
                "left": [has_left(tx, left), *tx.execute(sa.select(people.c.has_left)).scalars()],
                "device": load_device(tx, laptop.id).status,
            }

    with fleet.database.write() as tx:
        record(tx, "csv", [Account([left], "", False)])
        for email in emails:
            save_account(tx, LEAD, email, "admin")
            set_password(tx, LEAD, email, "old")
            leaked = create_api_token(tx, email, email, "admin", holder=email)
        create_api_token(tx, LEAD, "untouched", "admin", holder=None)
    back_up(fleet.database, file, lambda *_: None)
    then = access()
    with fleet.database.write() as tx:
        remove_account(tx, LEAD, gone)
        save_account(tx, LEAD, demoted, "read-only")
        announce(tx, LEAD, record(tx, "csv", [Account([left], "", True, 1)]))
        set_password(tx, LEAD, phished, "new")
        revoke_api_token(tx, LEAD, leaked["id"])
        revoke_token(tx, LEAD, list_tokens(tx)[0].id)
        revoke(tx, LEAD, load_device(tx, laptop.id))
    now = access()
    assert all(now[name] != then[name] for name in now)
    with fleet.database.write() as tx:
        save_account(tx, LEAD, "later@example.com", "admin")

    assert "stays revoked" in collector_command("restore", file, "--replace").stdout
    assert access() == now
    assert "revoke them" in collector_command("restore", file, "--replace", UNDO).stdout
    assert access() == then


def test_a_backup_of_the_wrong_folder_is_refused(tmp_path):
    assert "MCP_ROSTER_DATA_DIR" in refused("backup", tmp_path / "empty.db")
    assert list(tmp_path.iterdir()) == []


def test_one_command_moves_sqlite_to_postgres(postgres, monkeypatch):
    fleet, file = Fleet(database_url()), data_dir() / "roster.db"
    ana = live_a_week(fleet)
    last_event = fleet.rows(events)[-1].id
    with fleet.database.write() as tx:
        tx.execute(events.delete())
    before = contents(fleet.database)
    assert "MCP_ROSTER_DATABASE_URL" in refused("move-to-postgres")
    monkeypatch.setenv("MCP_ROSTER_DATABASE_URL", postgres.create())
    assert "stop `serve`" in refused("move-to-postgres")

    fleet.database.close()
    assert "every count matches" in collector_command("move-to-postgres").stdout
    assert [path.name for path in file.parent.iterdir()] == ["roster.db.moved"]
    with open_database() as database:
        assert contents(database) == before
        ana.fleet = Fleet(database, fleet.now)
        ana.report(npm("tickets"))
        assert ana.fleet.rows(events)[0].id == last_event + 1
        with pytest.raises(sa.exc.DatabaseError, match="append-only"), database.write() as tx:
            tx.execute(decisions.delete())
    assert printed("verify")["faults"] == []

    file.with_name("roster.db.moved").rename(file)
    assert "name an empty one" in refused("move-to-postgres")
    assert file.exists()
