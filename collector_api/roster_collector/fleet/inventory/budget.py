"""How much tool text may be judged while others wait. Text that was judged before is free."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar

from roster_audit.triage import effort

# In characters read. Hostile text costs up to 7 s a million.
PER_REPORT = 150_000
PER_ASSESSMENT = 2_000_000
# What a text costs however short it is.
_OVERHEAD = 50

_left: ContextVar[int | None] = ContextVar("characters_left", default=None)


@contextmanager
def budget(characters: int) -> Iterator[None]:
    token = _left.set(characters)
    try:
        yield
    finally:
        _left.reset(token)


def afford(texts: Sequence[str]) -> bool:
    """Pay for judging all of these. Outside a `budget`, everything is affordable."""
    if _left.get() is None:
        return True
    # Their length is paid first, since finding their encodings is work too.
    length = sum(len(text) + _OVERHEAD for text in texts)
    return _pay(length) and _pay(max(0, sum(map(effort, texts)) - length))


def _pay(cost: int) -> bool:
    left = (_left.get() or 0) - cost
    if left >= 0:
        _left.set(left)
    return left >= 0
