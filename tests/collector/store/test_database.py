"""The database's address as admins mistype it, and queries longer than a database takes."""

import sqlite3

import pytest
import sqlalchemy as sa

from roster_collector.fleet.inventory.installs import load_tracked
from roster_collector.store.database import Database, database_url
from roster_collector.store.tables.core import installs
from tests.support.commands import collector_command
from tests.support.fleet import Fleet, npm


@pytest.mark.parametrize(
    "rest", ["roster:hunter2/roster", "roster:p@hunter2@127.0.0.1:1/roster", "a:hunter2@[::1]:x/a"]
)
def test_an_unreadable_address_is_refused_without_its_password(monkeypatch, rest):
    monkeypatch.setenv("MCP_ROSTER_DATABASE_URL", f"postgresql://{rest}")
    refused = collector_command("servers", check=False)
    assert refused.returncode == 2
    assert "percent-encode" in refused.stderr
    assert "hunter2" not in refused.stderr


def test_an_address_may_list_several_hosts(postgres):
    url = sa.make_url(postgres.create())
    place = f"{url.host}:{url.port}"
    listed = url._replace(host=None, port=None).update_query_dict({"host": (place, place)})
    Database(listed).close()


def test_more_ids_can_be_asked_for_than_sqlite_takes_at_once():
    fleet = Fleet(database_url())
    fleet.enrol("ana").report(npm("notes-mcp"))
    (row,) = fleet.rows(installs)
    with fleet.database.read() as tx:
        sqlite = tx.connection.connection.driver_connection
        sqlite.setlimit(sqlite3.SQLITE_LIMIT_VARIABLE_NUMBER, 32_766)
        assert list(load_tracked(tx, range(40_000, -1, -1))) == [row.id]
