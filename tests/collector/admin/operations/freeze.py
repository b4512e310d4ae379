"""At a release, `python -m tests.collector.admin.operations.freeze` freezes that release's formats.

Each sample is a folder in samples/, named for its schema version: the database as SQL, and the
next report of its laptop `ana`. Never change the sample of a released version.
"""

import sqlite3
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from roster_collector.store import migrations
from tests.support.company import WIKI, live_a_week
from tests.support.fleet import Fleet, npm

SAMPLES = Path(__file__).with_name("samples")
# In the past, so that a sample's age only ever grows.
FROZEN_AT = 1_750_000_000


def freeze(folder):
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory() as scratch:
        fleet = Fleet(f"sqlite:///{scratch}/roster.db", FROZEN_AT)
        ana = live_a_week(fleet)
        fleet.database.close()
        with closing(sqlite3.connect(f"{scratch}/roster.db")) as database:
            (folder / "database.sql").write_text("\n".join(database.iterdump()) + "\n", "utf-8")
    inventory = ana.inventory(npm("notes", build="swapped"), WIKI, npm("tickets", "2.0.0"))
    (folder / "report.json").write_bytes(ana.sign(inventory) + b"\n")


if __name__ == "__main__":
    freeze(SAMPLES / migrations.newest())
