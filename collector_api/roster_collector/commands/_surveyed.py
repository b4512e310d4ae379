"""For the commands that speak from a survey of every install."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from roster_collector.admin.governance.survey import survey_due
from roster_collector.fleet.jobs.timers import run_timers
from roster_collector.store.database import Transaction, open_database


@contextmanager
def surveyed() -> Iterator[Transaction]:
    with open_database() as database:
        run_timers(database)
        survey_due(database, eager=True, progress=_progress)
        with database.read() as tx:
            yield tx


def _progress(done: int, total: int) -> None:
    if done % 100 == 0:
        print(f"Surveyed {done:,} of {total:,} servers...", file=sys.stderr)
