import pytest
import sqlalchemy as sa

from roster_collector.store.database import UNAVAILABLE
from roster_collector.store.pipeline import Pipeline
from roster_collector.store.prepared import Prepared
from roster_collector.store.tables.core import leavers
from roster_collector.store.tables.devices import unassessed

ADD = Prepared(leavers.insert())
NAMED = Prepared(sa.select(leavers).where(leavers.c.email.in_(sa.bindparam("emails"))))

postgres_only = pytest.mark.parametrize("fleet", ["postgres"], indirect=True)


def test_one_of_a_group_fails_alone_and_each_sees_its_own_writes(fleet):
    database = fleet.database
    with database.grouped():
        with database.ingest() as tx:
            tx.run(ADD, email="100% é", left_at=1)
            assert tx.execute(sa.select(leavers.c.email)).scalars().all() == ["100% é"]
        with pytest.raises(sa.exc.IntegrityError), database.ingest() as tx:
            tx.run(ADD, email="undone", left_at=2)
            tx.run(ADD, email="100% é", left_at=2)
        with pytest.raises(KeyError), database.ingest() as tx:
            tx.run(ADD, email="abandoned", left_at=3)
            raise KeyError
        with database.ingest() as tx:
            tx.run(ADD, email="last", left_at=4)
    assert sorted(row.left_at for row in fleet.rows(leavers)) == [1, 4]


def test_a_group_takes_more_statements_and_bytes_than_any_buffer(fleet):
    emails = [f"{n:01000}" for n in range(600)]
    with fleet.database.grouped(), fleet.database.ingest() as tx:
        tx.execute_many(ADD, [{"email": email, "left_at": 1} for email in emails])
        assert len(tx.run_over(NAMED, "emails", emails)) == 600


@postgres_only
def test_a_failure_just_as_statements_are_to_be_forgotten_spoils_no_connection(fleet, monkeypatch):
    monkeypatch.setattr("roster_collector.store.pipeline.MAX_PREPARED", 2)
    database = fleet.database
    with database.grouped():
        with pytest.raises(sa.exc.IntegrityError), database.ingest() as tx:
            tx.execute_many(ADD, [{"email": "twice", "left_at": 1}] * 2)
        with database.ingest() as tx:
            tx.run(ADD, email="next", left_at=2)
    assert [row.email for row in fleet.rows(leavers)] == ["next"]


@postgres_only
@pytest.mark.parametrize("moment", ["in a transaction", "before the wait for the disk"])
def test_a_group_whose_connection_is_lost_fails_and_the_next_one_works(fleet, moment):
    database = fleet.database

    def cut(now, pid):
        if now == moment:
            with database.engine.connect() as other:
                other.execute(sa.select(sa.func.pg_terminate_backend(pid, 30_000)))

    with pytest.raises(UNAVAILABLE), database.grouped():
        with database.ingest() as tx:
            pid = tx.execute(sa.select(sa.func.pg_backend_pid())).scalar_one()
            tx.run(ADD, email="unanswered", left_at=1)
            cut("in a transaction", pid)
        cut("before the wait for the disk", pid)
    with database.grouped(), database.ingest() as tx:
        tx.run(ADD, email="next", left_at=2)
    assert "next" in [row.email for row in fleet.rows(leavers)]


@postgres_only
def test_what_is_asked_ahead_shares_a_round_trip(fleet, monkeypatch):
    trips, results = [], Pipeline._results
    monkeypatch.setattr(Pipeline, "_results", lambda self: trips.append(1) or results(self))
    with fleet.database.grouped(), fleet.database.ingest() as tx:
        tx.execute_many(ADD, [{"email": name, "left_at": 1} for name in "abc"])
        tx.ask(NAMED, emails=("b", "c"))
        assert tx.run(NAMED, emails=("a",)) == [("a", 1)]
        tx.insert_missing(unassessed, [{"device_id": "of another table"}])
        assert sorted(tx.run_over(NAMED, "emails", "cb")) == [("b", 1), ("c", 1)]
        assert len(trips) == 1


LOCK_ROWS = Prepared(sa.select(unassessed).with_for_update())
ALIASED = Prepared(sa.select(sa.exists(sa.select(leavers.alias().c.email)).label("any")))
AFTERWARDS = {
    "an insert": lambda tx: tx.run(ADD, email="own", left_at=1),
    "any other statement": lambda tx: tx.execute(leavers.delete().filter_by(email="nobody")),
    "a lock on servers": lambda tx: tx.lock_servers(["notes"]),
    "a lock on rows": lambda tx: tx.run(LOCK_ROWS),
}


@postgres_only
@pytest.mark.parametrize("what", AFTERWARDS)
def test_what_is_asked_ahead_is_read_again_after(fleet, what):
    with fleet.database.grouped(), fleet.database.ingest() as tx:
        tx.ask(ALIASED)
        assert tx.run(ALIASED) == [(False,)]
        with fleet.database.engine.begin() as other:
            other.execute(leavers.insert(), {"email": "another replica's", "left_at": 1})
        AFTERWARDS[what](tx)
        assert tx.run(ALIASED) == [(True,)]


@postgres_only
def test_what_is_asked_ahead_does_not_outlast_a_rollback(fleet):
    with fleet.database.grouped():
        with pytest.raises(KeyError), fleet.database.ingest() as tx:
            tx.run(ADD, email="undone", left_at=1)
            tx.ask(ALIASED)
            assert tx.run(ALIASED) == [(True,)]
            raise KeyError
        with fleet.database.read() as tx:
            assert tx.run(ALIASED) == [(False,)]
