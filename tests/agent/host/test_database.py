"""The reader's view of a database, against SQLite's own."""

import random
import sqlite3
from contextlib import closing

import pytest

from roster_agent.discover.homes import given_home
from roster_agent.host.files import database
from roster_agent.host.files.reader import Reader, UnreadableError
from roster_agent.host.files.reopened import ReopenedFile

ALL = "SELECT * FROM t ORDER BY k"


@pytest.fixture
def client(tmp_path):
    with closing(sqlite3.connect(tmp_path / "db", isolation_level=None)) as connection:
        connection.execute("PRAGMA synchronous = OFF")
        yield connection


def query(folder, sql=ALL):
    return Reader(given_home(str(folder))).query(str(folder / "db"), sql)


@pytest.mark.parametrize("as_on_windows", [False, True])
@pytest.mark.parametrize(("mode", "page"), [("WAL", 512), ("WAL", 65536), ("DELETE", 4096)])
def test_it_is_the_clients_view_at_every_step(tmp_path, client, mode, page, as_on_windows):
    client.executescript(
        f"PRAGMA page_size = {page}; PRAGMA journal_mode = {mode}; PRAGMA cache_size = 2;"
        "CREATE TABLE t(k PRIMARY KEY, v)"
    )
    chance, follower = random.Random(page), Reader(given_home(str(tmp_path)))
    if as_on_windows:
        follower._open_pages = lambda path: ReopenedFile(
            lambda: follower._open(path, 2**40)[0], ahead=0
        )
    put = "REPLACE INTO t VALUES (abs({}) % 30, zeroblob({}) || 'x')"
    for _ in range(120):
        write = put.format(chance.getrandbits(20), chance.choice([5, 900, 20_000]))
        upkeep = ["VACUUM", "PRAGMA wal_checkpoint", "PRAGMA wal_checkpoint(TRUNCATE)"]
        undone = f"BEGIN; UPDATE t SET v = hex(zeroblob(9000)); {write}; ROLLBACK"
        client.executescript(
            chance.choice([*[write] * 9, *upkeep, undone, "DELETE FROM t WHERE k % 3 = 0"])
        )
        expected = client.execute(ALL).fetchall()
        assert follower.query(str(tmp_path / "db"), ALL) == expected == query(tmp_path)


@pytest.mark.parametrize("cut", [True, False])
def test_a_half_written_commit_does_not_count(tmp_path, client, cut):
    client.executescript("PRAGMA journal_mode = WAL; CREATE TABLE t(k); INSERT INTO t VALUES (1)")
    follower = Reader(given_home(str(tmp_path)))
    follower.query(str(tmp_path / "db"), ALL)
    client.execute("UPDATE t SET k = 2")
    log = tmp_path / "db-wal"
    log.write_bytes(log.read_bytes()[:-100] + (b"" if cut else b"?" * 100))
    assert query(tmp_path) == [(1,)] == follower.query(str(tmp_path / "db"), ALL)


def test_a_huge_database_costs_a_few_pages_and_no_lock(tmp_path, client, monkeypatch):
    client.executescript("CREATE TABLE t(k); INSERT INTO t VALUES (1); PRAGMA journal_mode = WAL")
    with (tmp_path / "db").open("r+b") as file:
        file.truncate(3 * 2**30)
    client.executescript("INSERT INTO t VALUES (2); BEGIN EXCLUSIVE; INSERT INTO t VALUES (3)")
    amounts, read = [], database._read_at
    monkeypatch.setattr(database, "_read_at", lambda *at: amounts.append(at[2]) or read(*at))
    assert query(tmp_path) == [(1,), (2,)]
    assert 0 < sum(amounts) < 2**16


def test_a_query_can_open_no_other_file(tmp_path, client):
    client.execute("CREATE TABLE t(k)")
    with pytest.raises(UnreadableError):
        query(tmp_path, f"ATTACH '{tmp_path}/db' AS other; SELECT * FROM other.t")


def test_a_small_file_cannot_ask_for_much_memory_but_a_large_value_is_read(tmp_path, client):
    values = ", ".join(f"zeroblob(30000000) || '{number}'" for number in range(8))
    client.execute(f"CREATE VIEW t AS SELECT length(max({values})) AS k")
    with pytest.raises(UnreadableError, match="more than 128 MiB"):
        query(tmp_path)
    assert len(query(tmp_path, "SELECT zeroblob(30000000) || ''")[0][0]) == 30_000_000
