"""Take one signed reading, and give the changes that waited for it their verdict."""

from itertools import chain

from roster_collector.fleet.alerts.reconciler import Reconciler
from roster_collector.fleet.inventory.installs import ask_remembered, remembered
from roster_collector.fleet.inventory.judging import PER_REPORT, CachingJudge
from roster_collector.fleet.inventory.readings import MAX_RIVALS, held, store_reading
from roster_collector.fleet.inventory.verdicts import apply_reading, rejudge, servers_with
from roster_collector.ingest.enrolment import admitted
from roster_collector.ingest.shares import charge, open_upload
from roster_collector.rules.fairness import Notifications
from roster_collector.rules.rate_limit import RateLimits
from roster_collector.store.database import Database, Transaction
from roster_inventory.records.reading import FACTS_TYPE, MAX_READING_BYTES, Reading, ReadingReceipt

# Base64 makes the body a third larger.
MAX_FACTS_BYTES = MAX_READING_BYTES * 3 // 2
# What a reading is charged however short it is, since weighing evidence again is work too.
_OVERHEAD = 50_000


def receive_facts(database: Database, body: bytes) -> ReadingReceipt:
    signer, reading, size = open_upload(database, body, "facts", FACTS_TYPE, Reading)
    with database.ingest() as tx:
        device = admitted(tx, signer.id, lock=True)
        limits = RateLimits(device.spent, tx.now)
        names = {reading.sha256, reading.former_sha256 or reading.sha256}
        servers = {name: ids for name in names if (ids := servers_with(tx, device.id, name))}
        tx.lock_servers(chain(*servers.values()))
        ask_remembered(tx, device.id)
        new, first = store_reading(tx, device.id, reading)
        rows = remembered(tx, device.id) if new else []
        owners = {row.id: row.user for row in rows}
        reconciler = Reconciler(tx, allowed=Notifications(limits, owners, reading.user))
        for name, server_ids in servers.items() if new else ():
            theirs = [row for row in rows if row.server_id in server_ids]
            apply_reading(reconciler, device, theirs, name, CachingJudge(PER_REPORT))
            for cited in _news_to(tx, reading, name) if first else ():
                rejudge(reconciler, server_ids, cited)
        charge(tx, device, limits, "facts", reading.user, size + _OVERHEAD)
    return ReadingReceipt(new=new)


def _news_to(tx: Transaction, reading: Reading, sha256: str) -> set[str]:
    """The digests whose evidence on other laptops a reading that is new to the fleet can move."""
    found, tree = held(tx, sha256), reading.dependencies_sha256 or ""
    if sum(each.dependencies == tree for each in found) > MAX_RIVALS:
        return set()
    # A rollout brings many trees, and must not weigh every laptop's evidence again for each.
    if tree and any(each.dependencies not in ("", tree) for each in found):
        return {tree, reading.former_dependencies_sha256 or tree}
    return {sha256}
