"""An approval from before dependencies and late tools counted keeps what it had, and no more."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
import sqlalchemy as sa

from roster_collector.admin.review.subjects import find_server
from roster_collector.fleet.inventory.reassess import reassess_server
from roster_collector.store.tables.core import installs
from tests.support.commands import collector_command
from tests.support.fleet import DAY, sha

SAMPLE = Path(__file__).with_name("samples") / "0010/database.sql"
FROZEN_AT = 1_750_000_000
OF_NOTES = "server_id = (SELECT id FROM servers WHERE label = 'notes')"


def put_right(old):
    """Give the sample's swapped install the approved bytes, but dependencies of its own."""
    (review,) = old.execute("SELECT review FROM servers WHERE label = 'notes'").fetchone()
    (approved,) = json.loads(review)["approval"]["fingerprints"]
    for install_id, text in old.execute(f"SELECT id, tracked FROM installs WHERE {OF_NOTES}"):
        tracked = json.loads(text)
        code = tracked["install"]["artifact"]
        if code["sha256"] != approved["sha256"]:
            code.update(sha256=approved["sha256"], dependencies_sha256=sha("own"))
            update = "UPDATE installs SET tracked = ? WHERE id = ?"
            old.execute(update, (json.dumps(tracked), install_id))


def with_changed_dependencies(old):
    put_right(old)
    old.execute("UPDATE evidence SET reason = 'dependencies' WHERE kind = 'rug-pull'")


def with_acknowledged_dependencies(old):
    with_changed_dependencies(old)
    old.execute("UPDATE evidence SET state = 3, seen_at = seen_at + 1 WHERE kind = 'rug-pull'")


@pytest.mark.parametrize(
    ("story", "status"),
    [
        (lambda _: None, "changed"),
        (put_right, "approved"),
        (with_changed_dependencies, "changed"),
        (with_acknowledged_dependencies, "changed"),
    ],
)
def test_the_migration_judges_as_the_collector_does_and_opens_nothing(
    fleet, tmp_path, story, status
):
    with closing(sqlite3.connect(tmp_path / "old.db")) as old:
        old.executescript(SAMPLE.read_text("utf-8"))
        story(old)
        old.commit()
    collector_command("restore", tmp_path / "old.db", "--replace")
    fleet.now = FROZEN_AT + 7 * DAY

    def state():
        with fleet.database.read() as tx:
            marks = tx.execute(sa.select(installs.c.id, installs.c.unapproved)).all()
        return {s["label"]: s["status"] for s in fleet.servers()}, set(marks), fleet.alerts("new")

    migrated = state()
    assert migrated[0]["notes"] == status
    with fleet.database.write() as tx:
        for label in migrated[0]:
            reassess_server(tx, find_server(tx, label))
    assert state() == migrated
