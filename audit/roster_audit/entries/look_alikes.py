"""Package names that are one slip away from a trusted one."""

from collections import defaultdict
from collections.abc import Mapping
from functools import lru_cache
from os.path import commonprefix

from roster_audit.tools.shadowing import skeleton
from roster_inventory.identity import package_name

# Imitated often enough to be compared with, whatever a team has approved. Not an endorsement.
_WELL_KNOWN = frozenset(
    {
        *(
            f"@modelcontextprotocol/server-{name}"
            for name in """brave-search everything filesystem github gitlab memory postgres
            puppeteer sequential-thinking slack""".split()  # noqa: SIM905
        ),
        *("mcp-server-fetch", "mcp-server-git", "mcp-server-time", "mcp-remote"),
        *("@playwright/mcp", "@upstash/context7-mcp", "chrome-devtools-mcp"),
    }
)
# Shorter names are one letter apart by chance.
_MIN_LENGTH = 6
_MAX_LENGTH = 214


@lru_cache(maxsize=4)
def imitated(names: frozenset[str], approved: frozenset[str]) -> Mapping[str, str]:
    """Those of the names that could be mistaken for a trusted one, each with that one."""
    index, found = _index(approved), {}
    for name in names - approved - _WELL_KNOWN:
        if _MIN_LENGTH <= len(name) <= _MAX_LENGTH:
            for other in sorted({other for key in _keys(name) for other in index.get(key, ())}):
                if _one_slip(name, other) or skeleton(name) == skeleton(other):
                    found[name] = other
    return found


def spelt_for(ecosystem: str, approved: frozenset[str]) -> frozenset[str]:
    """A team's list names no ecosystem, so each name also stands as this one spells it."""
    return approved | {package_name(ecosystem, name) for name in approved}


@lru_cache(maxsize=8)
def _index(approved: frozenset[str]) -> dict[str, list[str]]:
    index = defaultdict(list)
    for name in approved | _WELL_KNOWN:
        for key in _keys(name[:_MAX_LENGTH]):
            index[key].append(name)
    return index


def _keys(name: str) -> set[str]:
    """Names one slip apart share one of these, which spares comparing every pair."""
    return {name, skeleton(name), *(name[:cut] + name[cut + 1 :] for cut in range(len(name)))}


def _one_slip(one: str, other: str) -> bool:
    """A character added, dropped or changed, or two of them swapped."""
    if abs(len(one) - len(other)) > 1:
        return False
    shared = len(commonprefix([one, other]))  # noqa: RUF071
    one, other = one[shared:], other[shared:]
    swapped = one[:2] == other[1::-1] and one[2:] == other[2:]
    return swapped or one[1:] in (other, other[1:]) or one == other[1:]
