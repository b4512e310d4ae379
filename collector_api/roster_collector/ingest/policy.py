"""Sign the policy, announce it in receipts, and hand it to the devices that ask."""

import hashlib
import logging
import threading
from dataclasses import replace
from typing import NamedTuple

import sqlalchemy as sa

from roster_cli.errors import CommandError
from roster_collector.admin.governance.listing import lights
from roster_collector.admin.review.policy import Terms, load_terms
from roster_collector.fleet.inventory.devices import update_device
from roster_collector.fleet.inventory.identities import published_aliases
from roster_collector.fleet.inventory.kin import kin_blocks
from roster_collector.fleet.inventory.schemes import for_every_wrapper
from roster_collector.fleet.inventory.servers import review
from roster_collector.ingest.enrolment import admitted, check_rate_limits
from roster_collector.ingest.mark import Marks
from roster_collector.ingest.refusals import refusing_bad_input
from roster_collector.rules.policy import reasons_of, rule_for
from roster_collector.rules.rate_limit import RateLimits
from roster_collector.store.database import Database, Transaction
from roster_collector.store.prepared import Prepared
from roster_collector.store.secrets import collector_key
from roster_collector.store.tables.calls import call_logs
from roster_collector.store.tables.core import decisions, servers
from roster_collector.store.tables.devices import policy_holders
from roster_collector.store.tables.settings import install_rules, policy_terms
from roster_inventory.codec import encode, parse
from roster_inventory.records.policy import POLICY_REQUEST_TYPE, POLICY_TYPE, Policy, PolicyRequest
from roster_signing.dsse import Envelope, sign, verified_payload
from roster_signing.keys import PublicKey

log = logging.getLogger(__name__)

# All that the policy is made of changes only by a logged decision. The newest one's id is not
# enough, since on PostgreSQL an adopted fingerprint may commit out of order.
REBUILD_SECONDS = 300
# Agents refuse a policy that is dated before theirs, so a replica whose clock is behind another's
# must not go on handing out one date.
REDATE_SECONDS = 3
_RECENT_POLICIES = 16
_FORGET = Prepared(
    policy_holders.delete().where(policy_holders.c.device_id == sa.bindparam("device"))
)
_HOLD = Prepared(policy_holders.insert())
# `fix` and `check` need to know of these.
_JUDGED = sa.or_(servers.c.expires_at.is_not(None), servers.c.has_block == sa.true())
_STATE = Prepared(
    sa.select(
        sa.select(sa.func.max(decisions.c.id)).scalar_subquery().label("revision"),
        (sa.exists(sa.select(policy_terms)) | sa.exists(sa.select(install_rules))).label("chosen"),
        (sa.exists(sa.select(call_logs)) | sa.exists().where(_JUDGED)).label("needed"),
        # Whoever holds a policy must hear when its last block is lifted.
        sa.exists(sa.select(policy_holders)).label("held"),
    )
)


class _Issue(NamedTuple):
    revision: int
    at: int
    terms: Terms
    policy: Policy


class Publisher:
    def __init__(self, database: Database) -> None:
        self._database, self._key = database, collector_key(database)
        self._lock = threading.Lock()
        self._issue: _Issue | None = None
        self.marks = Marks(database)
        # By each recent policy's digest, a digest of each of its rules.
        self._recent: dict[str, dict[str, bytes]] = {}
        # By the new policy's digest and revision, and the digest that is held: when, and what.
        self._signed: dict[tuple[str, int, str], tuple[int, bytes]] = {}

    def announced(self) -> str | None:
        """The digest for receipts. A fleet that has no wrapper and no decision is spared it."""
        with self._database.read() as tx:
            (state,) = tx.run(_STATE)
            if not (state.chosen or state.needed or state.held):
                return None
            try:
                return self._current(tx, state.revision or 0).policy.digest
            except CommandError:
                # Rules that cannot be read must not stop the fleet's reports.
                log.exception("The policy cannot be made; devices keep the one that they have.")
                return None

    def hand_over(self, body: bytes) -> bytes:
        with refusing_bad_input(), self._database.read() as tx:
            envelope = Envelope.from_json(body)
            signer = admitted(tx, envelope.signatures[0].keyid)
            check_rate_limits(RateLimits(signer.spent, tx.now))
            payload = verified_payload(envelope, PublicKey(signer.public_key), POLICY_REQUEST_TYPE)
            request = parse(PolicyRequest, payload)
            issue, read_at = self._current(tx, tx.run(_STATE)[0].revision or 0), tx.now
        with self._database.ingest() as tx:
            limits = RateLimits(admitted(tx, signer.id, lock=True).spent, tx.now)
            limits.spend("reports")
            update_device(tx, signer.id, spent=limits.stored())
            held: dict[str, object] = {
                "mode": issue.terms.mode,
                "rate": issue.terms.rate,
                "fetched_at": tx.now,
            }
            held["enforced"] = " ".join(issue.terms.enforced) if request.enforces_singly else None
            tx.execute_many(_FORGET, [{"device": signer.id}])
            tx.execute_many(_HOLD, [held | {"device_id": signer.id}])
        return self._envelope(issue.policy, request.holds, read_at)

    def _envelope(self, policy: Policy, holds: str, now: int) -> bytes:
        """Only the changes, if this replica knows what is held: after a block, the fleet asks."""
        with self._lock:
            old, new = self._recent.get(holds), self._recent.get(policy.digest)
            key = policy.digest, policy.revision, holds if old is not None else ""
            self._signed = {
                k: v for k, v in self._signed.items() if abs(now - v[0]) <= REDATE_SECONDS
            }
            if key not in self._signed:
                if old is not None and new is not None:
                    changed = {k: v for k, v in policy.servers.items() if old.get(k) != new[k]}
                    removed = tuple(sorted(old.keys() - new.keys()))
                    policy = replace(policy, base=holds, servers=changed, removed=removed)
                payload = encode(replace(policy, issued_at=now))
                self._signed[key] = now, sign(POLICY_TYPE, payload, self._key).to_json()
            return self._signed[key][1]

    def _current(self, tx: Transaction, revision: int) -> _Issue:
        with self._lock:
            last = self._issue
            if not last or last.revision != revision or abs(tx.now - last.at) > REBUILD_SECONDS:
                last = self._issue = self._build(tx, revision)
            return last

    def _build(self, tx: Transaction, revision: int) -> _Issue:
        decided = sa.select(*servers.c["id", "identity", "package", "review"]).where(
            servers.c.review != "{}"
        )
        rows = tx.execute(decided.order_by(servers.c.id)).all()
        terms = load_terms(tx)
        listed = lights(tx)
        rules = {r.id: replace(rule_for(review(r.review)), **listed.get(r.id, {})) for r in rows}
        for its_id, blocks in kin_blocks(tx, rows).items():
            reaching = ((block.version, block.digest) for block in blocks)
            rules[its_id] = replace(
                rules[its_id],
                blocks=(*rules[its_id].blocks, *reaching),
                block_reasons=(*rules[its_id].block_reasons, *reasons_of(blocks)),
            )
        rules = for_every_wrapper(tx, rules)
        former, aliases = published_aliases(tx, rules)
        # Old agents' wrappers know no aliases.
        rules |= {alias: rules[its_id] for alias, its_id in former.items()}
        policy = Policy(servers=rules, aliases=aliases, mark=self.marks.within(tx), **vars(terms))
        digest = hashlib.sha256(encode(policy)).hexdigest()[:32]
        self._recent.pop(digest, None)
        self._recent = dict(list(self._recent.items())[-_RECENT_POLICIES:])
        self._recent[digest] = {k: hashlib.sha256(encode(v)).digest() for k, v in rules.items()}
        return _Issue(revision, tx.now, terms, replace(policy, revision=revision, digest=digest))
