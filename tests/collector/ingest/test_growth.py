"""What one laptop sends costs the same in a fleet of any size, counted in SQLite's own steps."""

import pytest

from roster_collector.fleet.jobs.risk import assess
from tests.support.fleet import npm, tools
from tests.support.readings import reading

(TOOLS,) = tools(add="Adds.")


def steps(fleet, name):
    """Of a new laptop's first report, a release, the facts of both and a heartbeat."""
    laptop, counted = fleet.enrol(name), []
    with fleet.database.grouped(), fleet.database.ingest() as tx:
        sqlite = tx.connection.connection.driver_connection
        sqlite.set_progress_handler(lambda: counted.append(1), 1)
        for version in ("1.0.0", "1.1.0"):
            laptop.report(notes := npm("notes", version))
            laptop.read(reading(notes, tools=TOOLS))
        laptop.heartbeat()
        assess(fleet.database)
        sqlite.set_progress_handler(None, 1)
    return len(counted)


@pytest.mark.parametrize("fleet", ["sqlite"], indirect=True)
def test_a_laptop_costs_no_more_in_a_larger_fleet(fleet):
    counts = [steps(fleet, f"laptop-{n}") for n in range(25)]
    assert counts[-1] - counts[4] < 20, counts
