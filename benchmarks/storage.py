"""Bytes per device per year: simulated laptops report for two years, under default retention.

python -m benchmarks.storage [--laptops N] [--postgres]
"""

import argparse
import gzip
import random
import sys
from contextlib import ExitStack
from tempfile import TemporaryDirectory

import sqlalchemy as sa

from benchmarks import population
from roster_collector.admin.operations.pruning import prune
from roster_collector.fleet.jobs.clock import trust_clock
from roster_collector.ingest.reports import receive
from tests.support.fleet import DAY, Fleet
from tests.support.postgres import Postgres

SIZES = {
    "sqlite": "SELECT tbl_name, sum(pgsize) FROM dbstat JOIN sqlite_master USING (name) GROUP BY 1",
    "postgresql": "SELECT relname, pg_total_relation_size(relid) FROM pg_stat_user_tables",
}


def sizes(database):
    with database.read() as tx:
        return dict(tx.execute(sa.text(SIZES[database.engine.name])).all())


def tidy(database):
    with database.write() as tx:
        trust_clock(tx)
    prune(database)
    if not database.is_sqlite:
        # Autovacuum goes by the real clock.
        with database.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as plain:
            plain.exec_driver_sql("VACUUM ANALYZE")


def measure(url, count):
    fleet, chance = Fleet(url), random.Random(1)
    database = fleet.database
    empty = sizes(database)
    laptops = [(fleet.enrol(f"laptop-{n}"), population.entries(n)) for n in range(count)]
    for day in range(2 * 365 + 1):
        with database.grouped():
            for laptop, held in laptops if day % 7 < 5 else ():
                population.ordinary_change(chance, held)
                body = laptop.sign(laptop.inventory(*map(population.install, held.values())))
                receive(database, body, gzip.compress(body, compresslevel=6))
        if day % 5 == 0:
            tidy(database)
            print(f"Day {day}", end="\r", file=sys.stderr)
        if day % 365 == 0:
            each = {name: (size - empty[name]) // count for name, size in sizes(database).items()}
            largest = sorted(each, key=each.get, reverse=True)[:5]
            parts = ", ".join(f"{name} {each[name]:,}" for name in largest)
            print(f"Day {day}: {sum(each.values()):,} bytes per device ({parts})", flush=True)
        fleet.now += DAY
    database.close()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--laptops", type=int, default=20)
    parser.add_argument("--postgres", action="store_true")
    args = parser.parse_args()
    with ExitStack() as stack:
        if args.postgres:
            measure(stack.enter_context(Postgres()).create(), args.laptops)
        else:
            measure(f"sqlite:///{stack.enter_context(TemporaryDirectory())}/r.db", args.laptops)
