"""Background work, each job on a thread of its own, so that a slow one delays no other."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from roster_collector.admin.governance.survey import survey_due
from roster_collector.admin.operations.pruning import prune_when_due
from roster_collector.fleet.jobs.clock_repair import reschedule
from roster_collector.fleet.jobs.risk import assess
from roster_collector.fleet.jobs.timers import run_timers
from roster_collector.integrations.mail import job as mail
from roster_collector.integrations.osv.feed import fetch_when_due
from roster_collector.integrations.probes import probe_when_due
from roster_collector.integrations.registries.watch import watch_when_due
from roster_collector.integrations.sinks.dispatcher import TICK_SECONDS, Dispatcher
from roster_collector.store.database import Database
from roster_collector.web.metrics import JOB_DONE, JOB_FAILURES

log = logging.getLogger(__name__)

Job = Callable[[], object]


def jobs(database: Database, base_url: str) -> dict[str, tuple[Job, float]]:
    """Each job, with the seconds between its runs."""
    return {
        "timers": (lambda: run_timers(database), 10),
        "advisories": (lambda: fetch_when_due(database), 30),
        "sinks": (Dispatcher(database, base_url).tick, TICK_SECONDS),
        "mail": (mail.MailJob(database, base_url).tick, mail.TICK_SECONDS),
        "risk": (lambda: assess(database), 5),
        "survey": (lambda: survey_due(database), 10),
        "probes": (lambda: probe_when_due(database), 10),
        "registries": (lambda: watch_when_due(database), 5),
        "schedules": (lambda: _reschedule(database), 60),
        "pruning": (lambda: prune_when_due(database), 300),
    }


def _reschedule(database: Database) -> None:
    with database.write() as tx:
        reschedule(tx)


@contextmanager
def running(work: dict[str, tuple[Job, float]]) -> Iterator[None]:
    stop = threading.Event()
    threads = [
        threading.Thread(target=_repeat, args=(name, *job, stop), daemon=True)
        for name, job in work.items()
    ]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stop.set()
        for thread in threads:
            # Every job works in transactions, so one that is cut off loses nothing.
            thread.join(timeout=2)


def _repeat(name: str, job: Job, seconds: float, stop: threading.Event) -> None:
    failures = JOB_FAILURES.labels(name)
    while not stop.is_set():
        try:
            job()
            JOB_DONE.labels(name).set_to_current_time()
        except Exception:
            failures.inc()
            log.exception("Background work failed; it will be tried again.", extra={"task": name})
            stop.wait(5)
        stop.wait(seconds)
