"""Bytes per device per year: simulated laptops report for two years, under default retention.

python -m benchmarks.storage [--laptops N] [--postgres] [--lean]
"""

import argparse
import random
import sys
from contextlib import ExitStack
from tempfile import TemporaryDirectory

import sqlalchemy as sa

from benchmarks.seeding import deliver, first_day
from roster_collector.admin.operations.pruning import prune
from roster_collector.fleet.jobs.clock import trust_clock
from tests.support.fleet import DAY, Fleet
from tests.support.postgres import Postgres

SIZES = {
    "sqlite": "SELECT tbl_name, sum(pgsize) FROM dbstat JOIN sqlite_master USING (name) GROUP BY 1",
    "postgresql": "SELECT relname, pg_total_relation_size(relid) FROM pg_stat_user_tables",
}
# These grow with the code that the fleet has, and not with the number of laptops that have it.
SHARED = (
    *("fact_sets", "readings", "reading_parts", "dependency_lists", "server_dependencies"),
    *("tool_lists", "digest_links", "servers", "builds", "alerts"),
)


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


def tell(day, grown, count):
    each = {name: size // count for name, size in grown.items() if name not in SHARED}
    largest = sorted(each, key=each.get, reverse=True)[:5]
    parts = ", ".join(f"{name} {each[name]:,}" for name in largest)
    shared = sum(grown[name] for name in SHARED)
    print(
        f"Day {day}: {sum(each.values()):,} bytes per device ({parts}), {shared:,} shared",
        flush=True,
    )


def measure(url, count, lean):
    fleet, chance = Fleet(url), random.Random(1)
    database = fleet.database
    empty = sizes(database)
    laptops = [first_day(fleet, n, lean=lean) for n in range(count)]
    for day in range(2 * 365 + 1):
        with database.grouped():
            for laptop in laptops if day and day % 7 < 5 else ():
                laptop.change(chance)
                deliver(laptop)
        if day % 5 == 0:
            tidy(database)
            print(f"Day {day}", end="\r", file=sys.stderr)
        if day % 365 == 0:
            tell(day, {name: size - empty[name] for name, size in sizes(database).items()}, count)
        fleet.now += DAY
    database.close()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--laptops", type=int, default=20)
    parser.add_argument("--postgres", action="store_true")
    parser.add_argument("--lean", action="store_true", help="no dependency lists and no facts")
    args = parser.parse_args()
    with ExitStack() as stack:
        if args.postgres:
            url = stack.enter_context(Postgres()).create()
        else:
            url = f"sqlite:///{stack.enter_context(TemporaryDirectory())}/r.db"
        measure(url, args.laptops, args.lean)
