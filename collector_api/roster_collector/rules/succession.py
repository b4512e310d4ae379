"""What a server inherits when installs come to it from the one that scheme 1 took them for."""

import re
from dataclasses import replace
from typing import Any

from roster_collector.rules.model import Approval, Review
from roster_inventory.identity import loopback_as_localhost
from roster_inventory.records.install import Install
from roster_inventory.redaction.names import in_identity

_LOCAL = ("command:", "file:", "module:", "git:")
_DIGESTS = re.compile(r"(?<=<withheld):[0-9a-f]+")


def former_identity(install: Install) -> str:
    return in_identity(install.former_server or install.server)


def is_refinement(install: Install) -> bool:
    """Whether an honest agent could know one entry by both names. A device is not trusted to."""
    former, now = (_DIGESTS.sub("", each) for each in (former_identity(install), install.server))
    if former.startswith(_LOCAL) and now.startswith("pkg:"):
        return install.package is not None
    scheme, separator, rest = former.partition("://")
    stems = (former.partition("#")[0], scheme + separator + loopback_as_localhost(rest))
    return any(now == stem or now.startswith((f"{stem}#", f"{stem}?")) for stem in stems)


def is_same_choice(earlier: Install, install: Install) -> bool:
    """Whether two records from one laptop pick the same server. A version picks none."""
    if former_identity(earlier) != former_identity(install):
        return False
    return earlier.launch.digest == install.launch.digest or _words(earlier) == _words(install)


def _words(install: Install) -> list[str | None]:
    launch, specs = install.launch, install.target.split()
    # An entry that `fix` has since wrapped or pinned is still the same choice.
    line = [launch.command, *launch.args]
    line = line[line.index("--") + 1 :] if install.wrapped and "--" in line else line
    return [launch.url, launch.cwd, *(word for word in line if word not in specs)]


def inherited(heir: Review, former: Review, *, approved: bool, since: int, now: int) -> Review:
    """Blocks from before `since` were handed down already, and may have been lifted."""
    standing = {(block.version, block.digest) for block in heir.blocks}
    blocks = [b for b in former.blocks if b.at > since and (b.version, b.digest) not in standing]
    owned = heir if heir.owner else former
    return replace(
        heir,
        owner=owned.owner,
        owner_left=owned.owner_left,
        developer=heir.developer or (former.developer if approved else None),
        terms=heir.terms or former.terms,
        blocks=(*heir.blocks, *blocks),
        approval=_joined(heir.approval, former.approval if approved else None, now),
    )


def _joined(one: Approval | None, other: Approval | None, now: int) -> Approval | None:
    """What either covers, until the first ends. A baseline or a lapsed one adds nothing to more."""
    if one is None or other is None:
        return one or other
    ranks = [(each.expires_at > now, not each.baseline) for each in (one, other)]
    if ranks[0] != ranks[1]:
        return one if ranks[0] > ranks[1] else other
    first, second = sorted((one, other), key=lambda each: each.expires_at)
    return Approval(**_union(vars(first), vars(second)))


def _union(one: Any, other: Any) -> Any:
    if isinstance(one, dict):
        return other | {name: _union(one[name], other.get(name, one[name])) for name in one}
    return tuple(dict.fromkeys((*one, *other))) if isinstance(one, tuple) else one
