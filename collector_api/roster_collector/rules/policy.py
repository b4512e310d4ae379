"""From a server's review to what wrappers need to know of it. Pure."""

import re
from collections.abc import Iterable

from roster_collector.rules.model import Approval, Block, Review
from roster_collector.rules.tools import REPEAT
from roster_inventory.records.calls import WRAPPER_SOURCE
from roster_inventory.records.policy import ServerRule

_TOOL = "tool "
_MAX_REASON = 500
_IMAGE_PIN = re.compile(r"sha256:([0-9a-f]{64})$")


def reasons_of(blocks: Iterable[Block]) -> tuple[tuple[str | None, str | None, str], ...]:
    return tuple((block.version, block.digest, block.reason[:_MAX_REASON]) for block in blocks)


def rule_for(review: Review) -> ServerRule:
    """Every user of every laptop can read it, so its only free text is why a server is blocked."""
    approval = review.approval or Approval(reason="", by="", at=0, expires_at=0)
    tools: dict[str, set[str]] = {}
    for source, members in approval.tools.items():
        # Clients reshape what they cache, so only the wrapper's own digests can match.
        comparable = source.startswith(WRAPPER_SOURCE)
        for listed, digests in members.items():
            member = listed.partition(" of ")[2] if listed.startswith(REPEAT) else listed
            if member.startswith(_TOOL):
                known = tools.setdefault(member.removeprefix(_TOOL), set())
                known.update(digests if comparable else ())
    # An image's pin is its digest, which the engine checks even where nobody can read its store.
    images = [pin[1] for version in review.versions if (pin := _IMAGE_PIN.search(version))]
    return ServerRule(
        owned=review.owner is not None and not review.owner_left,
        blocks=tuple((block.version, block.digest) for block in review.blocks),
        block_reasons=reasons_of(review.blocks),
        approved_until=approval.expires_at,
        versions=review.versions,
        digests=(*(fingerprint.sha256 for fingerprint in approval.fingerprints), *images),
        dependencies=approval.dependency_sets,
        named=approval.named,
        tools={name: tuple(sorted(digests)) for name, digests in tools.items()},
    )
