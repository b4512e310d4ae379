"""Build a large fleet quickly: some laptops really report, and the rest get copies of their rows.

A copy has its own key, name and person. Its first report's envelope is left empty.
"""

import gzip
import shutil
import sys
import time
from contextlib import closing

import sqlalchemy as sa

from benchmarks.laptops import MODELS, Sender
from roster_collector.admin.governance.survey import survey_due
from roster_collector.fleet.jobs.risk import assess
from roster_collector.ingest.enrolment import enrol
from roster_collector.ingest.facts import receive_facts
from roster_collector.ingest.reports import receive
from roster_collector.store.tables.core import (
    alerts,
    builds,
    device_keys,
    devices,
    events,
    evidence,
    installs,
    reports,
    servers,
    sightings,
)
from roster_collector.store.tables.devices import unassessed
from roster_collector.store.tables.facts import readers
from tests.support.fleet import Fleet

twins = sa.Table(
    "twins",
    sa.MetaData(),
    *(sa.Column(name, sa.Text) for name in ("id", "model", "public_key", "hostname", "person")),
    # What is added to the id of each of the model's installs.
    sa.Column("shift", sa.BigInteger),
    prefixes=["TEMPORARY"],
)


def deliver(laptop):
    """Hand its report, and then its facts, to the collector's own ingest code."""
    database, body = laptop.fleet.database, laptop.full_report()
    receive(database, gzip.decompress(body), body)
    for body in laptop.readings():
        receive_facts(database, gzip.decompress(body))


def first_day(fleet, number, *, lean=False):
    laptop = Sender(fleet, number, lean=lean)
    with fleet.database.grouped():
        enrol(fleet.database, laptop.enrolment(fleet.token), fleet.collector_key)
        deliver(laptop)
    return laptop


class Sqlite:
    """Databases by name, each in the folder of a collector."""

    def __init__(self, folder):
        self._folder = folder

    def url(self, name):
        return f"sqlite:///{self._folder / name}/roster.db"

    def environment(self, name):
        return {"MCP_ROSTER_DATA_DIR": str(self._folder / name)}

    def has(self, name):
        return (self._folder / name).exists()

    def make(self, name, like=None):
        shutil.rmtree(self._folder / name, ignore_errors=True)
        if like:
            shutil.copytree(self._folder / like, self._folder / name)
        (self._folder / name).mkdir(exist_ok=True)

    def keep(self, name, final):
        (self._folder / name).rename(self._folder / final)


class Replicated:
    """The same on a PostgreSQL server."""

    def __init__(self, server):
        self.server, self.url = server, server.url

    def environment(self, name):
        return {"MCP_ROSTER_DATABASE_URL": self.url(name)}

    def has(self, name):
        return self.server.execute(f"SELECT FROM pg_database WHERE datname = '{name}'") > 0

    def make(self, name, like="template1"):
        self.server.execute(f"DROP DATABASE IF EXISTS {name}")
        self.server.execute(f"CREATE DATABASE {name} TEMPLATE {like} STRATEGY FILE_COPY")

    def keep(self, name, final):
        self.server.execute("VACUUM ANALYZE", name)
        self.server.execute(f"ALTER DATABASE {name} RENAME TO {final}")


def seeded(store, size, *, lean=False):
    """The name of a database of that many laptops after their first day. It is built once."""
    name = f"{'lean' if lean else 'full'}_{size}"
    if store.has(name):
        return name
    store.make("partial", *([seeded(store, MODELS, lean=lean)] if size > MODELS else []))
    fleet = Fleet(store.url("partial"), int(time.time()))
    with closing(fleet.database):
        for number in range(size if size <= MODELS else 0):
            first_day(fleet, number, lean=lean)
            print(f"\rbuilding: {number + 1:,} of {size:,}", end="", file=sys.stderr)
        if size > MODELS:
            _copies(fleet, range(MODELS, size))
        print(file=sys.stderr)
        # Day one's background checks are no part of what a later report costs.
        while fleet.rows(unassessed):
            assess(fleet.database)
        if size <= MODELS:
            survey_due(fleet.database)
    store.keep("partial", name)
    return name


def _copies(fleet, numbers):
    """The models were the first to report, and have not changed since."""
    made, models = ([Sender(fleet, n) for n in each] for each in (numbers, range(MODELS)))
    if fleet.database.is_sqlite:
        with fleet.database.read() as tx:
            for setting in ("journal_mode = OFF", "cache_size = -500000"):
                tx.execute(sa.text(f"PRAGMA {setting}"))
    with fleet.database.write() as tx:
        last = sa.select(sa.func.max(installs.c.id))
        stride = tx.execute(last).scalar_one()
        twins.create(tx.connection)
        rows = [
            {"id": each.id, "model": models[n % MODELS].id, "public_key": each.key.public.hex}
            | {"hostname": each.machine.hostname, "person": each.machine.email}
            | {"shift": stride * (n // MODELS)}
            for n, each in zip(numbers, made, strict=True)
        ]
        tx.execute(twins.insert(), rows)
        if not fleet.database.is_sqlite:
            tx.execute(sa.text("ANALYZE twins"))
        _count_copies(tx)
        _copy_rows(tx)
        twins.drop(tx.connection)
        if not fleet.database.is_sqlite:
            tx.execute(sa.select(sa.func.setval("installs_id_seq", last.scalar_subquery())))


def _copy_rows(tx):
    own = {"device_id": twins.c.id, "reader": twins.c.id, "reported_person": twins.c.person}
    own |= {name: twins.c[name] for name in ("public_key", "hostname", "person")}
    own["envelope"] = sa.literal(b"")
    tables = (device_keys, reports, installs, sightings, evidence, events)
    for whose in (devices.c.id, readers.c.reader, *(table.c.device_id for table in tables)):
        table = whose.table
        print(f"\rcopying: {table.name:20}", end="", file=sys.stderr)
        # SQLite would hold every new row in memory if it read the table that it writes.
        tx.execute(sa.text(f"CREATE TEMPORARY TABLE model AS SELECT * FROM {table.name}"))
        tx.execute(sa.text(f"CREATE INDEX of_model ON model ({whose.name})"))
        if tx.connection.dialect.name == "postgresql":
            tx.execute(sa.text("ANALYZE model"))
        model = sa.table("model", *(sa.column(c.name, c.type) for c in table.c))
        values = {c.name: own.get(c.name, c) for c in model.c if c.name != "id"}
        if table in (devices, installs):
            values["id"] = twins.c.id if table is devices else model.c.id + twins.c.shift
        if "install_id" in values:
            values["install_id"] = model.c.install_id + twins.c.shift
        query = sa.select(*values.values())
        query = query.join_from(twins, model, twins.c.model == model.c[whose.name])
        if table is events:
            # An alert opens once, however many laptops it holds.
            query = query.where(~model.c.type.startswith("alert."))
        tx.execute(table.insert().from_select(values, query))
        tx.execute(sa.text("DROP TABLE model"))


def _count_copies(tx):
    for counters, named_by, counted in (
        ([servers.c.devices], installs.c.server_id, twins.c.id.distinct()),
        ([builds.c.devices, builds.c.peak], installs.c.build_id, twins.c.id.distinct()),
        ([alerts.c.held], evidence.c.alert_id, twins.c.id),
    ):
        source, table = named_by.table, counters[0].table
        query = sa.select(named_by.label("row"), sa.func.count(counted).label("more"))
        query = query.join_from(source, twins, twins.c.model == source.c.device_id)
        rows = [row._asdict() for row in tx.execute(query.group_by(named_by))]
        grown = table.update().values({c: c + sa.bindparam("more") for c in counters})
        tx.execute(grown.where(table.c.id == sa.bindparam("row")), rows)
