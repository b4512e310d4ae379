"""What the last walk of a home found. Between sweeps, a scan looks only there."""

from collections.abc import Callable, Iterator
from itertools import islice

from roster_agent.discover.documents import Documents
from roster_agent.discover.walk import walk
from roster_inventory.records.install import Gap

Marks = Callable[[set[str]], list[str]]


def marked_folders(
    documents: Documents, root: str, marks: Marks
) -> Iterator[tuple[str, list[str]]]:
    """As `walk`. A step is a folder, or the fields of a gap that was noted on the way."""
    steps = documents.last_walks.get(root)
    now = {
        step: marks(set(map(str.lower, documents.names(step))))
        for step in steps or ()
        if isinstance(step, str)
    }
    # A project that has gone may only have moved, and must not look removed until the sweep.
    if steps is None or not all(now.values()):
        yield from _walk_afresh(documents, root, marks)
        return
    documents.walks[root] = steps
    for step in steps:
        if isinstance(step, str):
            yield step, now[step]
        else:
            documents.gaps.setdefault(step["path"], Gap(**step))


def _walk_afresh(documents: Documents, root: str, marks: Marks) -> Iterator[tuple[str, list[str]]]:
    steps, folders = documents.walks.setdefault(root, []), walk(documents, root, marks)
    while True:
        known = len(documents.gaps)
        found = next(folders, None)
        steps.extend(map(vars, islice(documents.gaps.values(), known, None)))
        if found is None:
            return
        steps.append(found[0])
        yield found
