"""Reports that a released agent sent name no predecessor, and are missed all the same."""

import sqlite3
import tarfile
import time
from contextlib import closing

import pytest

from roster_collector.admin.history.verification import device_ids, verify_device
from roster_collector.store.database import Database
from tests.upgrade.freeze import SAMPLES

ALL_BUT_NEWEST = (
    "DELETE FROM reports WHERE id NOT IN (SELECT max(id) FROM reports GROUP BY device_id)"
)


def faults(path):
    with closing(Database(f"sqlite:///{path}")) as database:
        with database.read() as tx:
            ids = device_ids(tx)
        return [fault.problem for one in ids for fault in verify_device(database, one).faults]


@pytest.mark.parametrize(
    ("upgraded", "days", "problem"),
    [(True, 0, "not yet pruned"), (False, 0, "no signed report backs"), (False, 91, None)],
    ids=["after the upgrade", "before it", "when pruning could have done it"],
)
def test_deleted_reports_are_missed(tmp_path, monkeypatch, upgraded, days, problem):
    with tarfile.open(min(SAMPLES.glob("*/files.tar.xz"))) as archive:
        archive.extractall(tmp_path, filter="data")
    path = tmp_path / "backup.db"
    with closing(sqlite3.connect(path, isolation_level=None)) as stored:
        (then,) = stored.execute("SELECT max(last_seen) FROM devices").fetchone()
        monkeypatch.setattr(time, "time", lambda: then + days * 86_400)
        if upgraded:
            assert faults(path) == []
        assert stored.execute(ALL_BUT_NEWEST).rowcount
    found = faults(path)
    assert problem in str(found) if problem else found == []
