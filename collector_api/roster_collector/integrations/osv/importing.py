"""Import OSV records: read them all first, so that a bad file changes nothing."""

import json
import tempfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice

from roster_cli.errors import CommandError
from roster_collector.fleet.alerts.decision_log import log_decision
from roster_collector.fleet.inventory.advisories import news, save
from roster_collector.fleet.jobs.advisories import flag_fleet
from roster_collector.integrations.osv.records import NotOsvError, Record, read_osv
from roster_collector.integrations.osv.sources import MAX_DOCUMENT_BYTES, Source
from roster_collector.store.database import Database

MAX_RECORDS = 5_000_000
# Records stored in one transaction, which holds the write lock for some tens of milliseconds.
_BATCH = 500
_NAMED_PROBLEMS = 10

# Told the stage, and how many records it has done.
Progress = Callable[[str, int], None]


@dataclass
class Imported:
    records: int = 0
    changed: int = 0
    # Withdrawn, or with no version of a package in an ecosystem that we match.
    inert: int = 0
    # How many of the fleet's servers gained, lost or had a change to an advisory.
    servers: int = 0
    skipped: int = 0
    problems: list[str] = field(default_factory=list)


def import_advisories(
    database: Database,
    actor: str,
    sources: Iterable[Source],
    *,
    skip_bad: bool = False,
    progress: Progress = lambda *_: None,
) -> Imported:
    result = Imported()
    with tempfile.TemporaryFile("w+") as spool:
        for record in _records(sources, result, skip_bad):
            result.records += 1
            result.inert += not record.packages
            if result.records > MAX_RECORDS:
                raise CommandError(f"that is over {MAX_RECORDS:,} records; import it in parts.")
            spool.write(json.dumps(record) + "\n")
            if result.records % _BATCH == 0:
                progress("Read", result.records)
        if not result.records:
            raise CommandError("no OSV record is there; give .json files, or an archive of them.")
        spool.seek(0)
        for done in range(0, result.records, _BATCH):
            batch = [json.loads(line) for line in islice(spool, _BATCH)]
            # Most of a daily archive is known already, and finding that out needs no lock.
            with database.read() as tx:
                fresh = news(tx, batch)
            if fresh:
                with database.write() as tx:
                    result.changed += save(tx, [item for item in batch if item[0] in fresh])
            progress("Stored", done + len(batch))
    result.servers = flag_fleet(database)
    if result.changed:
        with database.write() as tx:
            log_decision(tx, actor, "advisory-import", changed=result.changed)
    return result


def _records(sources: Iterable[Source], result: Imported, skip_bad: bool) -> Iterator[Record]:
    for name, data in sources:
        try:
            if len(data) > MAX_DOCUMENT_BYTES:
                raise NotOsvError(f"it is over {MAX_DOCUMENT_BYTES // 2**20} MiB")
            yield from read_osv(data)
        except NotOsvError as error:
            problem = f"{name} is not an OSV record ({error})"
            if not skip_bad:
                raise CommandError(
                    f"{problem}, so nothing was imported; correct it, or leave it out."
                ) from None
            result.skipped += 1
            result.problems = [*result.problems, problem][:_NAMED_PROBLEMS]
