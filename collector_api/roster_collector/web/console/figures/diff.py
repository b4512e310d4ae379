"""Two versions of a package as a diff. Publishers choose the text, so the work is bounded."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from difflib import SequenceMatcher
from itertools import groupby

from roster_collector.fleet.inventory.sources import Sources, comparable
from roster_collector.rules.releases import Note
from roster_collector.web.console.figures.changes import Side, sides

CONTEXT = 3
# For a page of many files, and for a page of one.
MAX_DRAWN, MAX_ROWS, MAX_ROWS_OF_ONE = 20, 300, 5000
MAX_LISTED = 500
MAX_CHARACTERS = 16 * 2**20
_MAX_PIECES = 400_000
_WIDTH = 300
# Stretches that no unique line divides are matched line by line, up to this many pairs in all.
_MAX_PAIRS, _MAX_STRETCH = 2_000_000, 300
# A minified line is cut after each statement, so that one edit marks one statement.
_STATEMENT = re.compile(rf"[^;{{}}]{{1,{_WIDTH}}}[;{{}}]{{0,8}}|[;{{}}]{{1,8}}")


@dataclass(frozen=True)
class Row:
    # same, removed or added
    kind: str
    old_line: int | None
    new_line: int | None
    text: Side
    notes: Sequence[Note] = ()


@dataclass
class FileDiff:
    path: str
    # added, removed or changed
    state: str
    notes: Sequence[Note]
    # False for a file that is only listed on this page.
    is_drawn: bool = False
    is_binary: bool = False
    added: int = 0
    removed: int = 0
    hunks: list[list[Row]] = field(default_factory=list)
    rows_left_out: int = 0


def file_diffs(old: Sources, new: Sources, notes: Sequence[Note], only: str = "") -> list[FileDiff]:
    """The files that gained something come first, and then code before all else."""
    noted: dict[str, list[Note]] = {}
    for note in (note for note in notes if note.file and note.severity != "low"):
        noted.setdefault(comparable(note.file), []).append(note)
    places = {path: place for place, path in enumerate(noted)}
    paths = [p for p in old.digests | new.digests if old.digests.get(p) != new.digests.get(p)]
    paths.sort(key=lambda p: (places.get(p, len(places)), not _is_code(p), p))
    found, room = [], MAX_CHARACTERS
    for place, path in enumerate(paths):
        state = (
            "added" if path not in old.digests else "changed" if path in new.digests else "removed"
        )
        found.append(diff := FileDiff(path, state, noted.get(path, ())))
        if path == only if only else place < MAX_DRAWN and room > 0:
            before, after = old.text(path), new.text(path)
            room -= len(before or "") + len(after or "")
            _draw(diff, before, after, MAX_ROWS_OF_ONE if only else MAX_ROWS)
    return sorted(found, key=lambda diff: diff.path != only)


def _is_code(path: str) -> bool:
    return bool(re.search(r"(?<!\.d)\.(?:[cm]?[jt]sx?|py|pth|sh)$", path))


def _draw(diff: FileDiff, before: str | None, after: str | None, limit: int) -> None:
    diff.is_drawn = True
    old, new = _pieces(before), _pieces(after)
    if old is None or new is None:
        diff.is_binary = True
        return
    steps = list(_steps([text for _, text in old], [text for _, text in new]))
    moved = [at for at, (i, j) in enumerate(steps) if i is None or j is None]
    diff.added = sum(steps[at][0] is None for at in moved)
    diff.removed = len(moved) - diff.added
    marks = _marks(diff.notes, steps, new)
    # However much else moved, a line that gained something is drawn.
    wanted = {
        at for each in (*marks, *moved[:limit]) for at in range(each - CONTEXT, each + CONTEXT + 1)
    }
    shown = sorted(at for at in wanted if 0 <= at < len(steps))
    diff.rows_left_out = sum(at not in wanted for at in moved)
    for _, run in groupby(enumerate(shown), lambda pair: pair[1] - pair[0]):
        rows = []
        for _, at in run:
            i, j = steps[at]
            left, right = (None, "") if i is None else old[i], (None, "") if j is None else new[j]
            kind = "added" if i is None else "removed" if j is None else "same"
            text = right[1] or left[1]
            rows.append(Row(kind, left[0], right[0], Side(text, "", ""), marks.get(at, ())))
        diff.hunks.append(_emphasised(rows))


def _marks(
    notes: Sequence[Note],
    steps: Sequence[tuple[int | None, int | None]],
    new: Sequence[tuple[int, str]],
) -> dict[int, list[Note]]:
    """A minified line has many pieces. A note goes to a new one that it quotes, if there is one."""
    lines: dict[int, list[tuple[int, bool, str]]] = {note.line: [] for note in notes}
    for at, (i, j) in enumerate(steps):
        if j is not None and new[j][0] in lines:
            lines[new[j][0]].append((at, i is None, new[j][1]))
    marks: dict[int, list[Note]] = {}
    for note in notes[:50]:
        if pieces := lines[note.line]:
            best = max(pieces, key=lambda p: (p[1], bool(note.value) and note.value in p[2]))
            marks.setdefault(best[0], []).append(note)
    return marks


def _pieces(text: str | None) -> list[tuple[int, str]] | None:
    """Each line with its number. None for what cannot be drawn."""
    if text is None or text.count("\n") > _MAX_PIECES:
        return None
    found: list[tuple[int, str]] = []
    for number, line in enumerate(text.removesuffix("\n").split("\n") if text else (), 1):
        line = line.removesuffix("\r")
        found += [(number, p) for p in (_STATEMENT.findall(line) if len(line) > _WIDTH else [line])]
    return found if len(found) <= _MAX_PIECES else None


def _steps(old: Sequence[str], new: Sequence[str]) -> Iterator[tuple[int | None, int | None]]:
    """Every line of both, in order, as its place in each. None where one lacks it."""
    i = j = 0
    for at, to in (*_matches(old, new), (len(old), len(new))):
        yield from ((each, None) for each in range(i, at))
        yield from ((None, each) for each in range(j, to))
        if at < len(old):
            yield at, to
        i, j = at + 1, to + 1


def _matches(old: Sequence[str], new: Sequence[str]) -> Iterator[tuple[int, int]]:
    """Patience diff: lines that are unique on both sides divide the work, which difflib ends."""
    i = j = 0
    budget = _MAX_PAIRS
    for at, to in (*_anchors(old, new), (len(old), len(new))):
        while i < at and j < to and old[i] == new[j]:
            yield i, j
            i, j = i + 1, j + 1
        tail = 0
        while i < at - tail and j < to - tail and old[at - tail - 1] == new[to - tail - 1]:
            tail += 1
        height, width = at - tail - i, to - tail - j
        if height and width and max(height, width) <= _MAX_STRETCH and budget > 0:
            budget -= height * width * min(height, width, 20)
            matcher = SequenceMatcher(None, old[i : at - tail], new[j : to - tail])
            for a, b, size in matcher.get_matching_blocks():
                yield from ((i + a + n, j + b + n) for n in range(size))
        yield from ((at - n, to - n) for n in range(tail, 0, -1))
        if at < len(old):
            yield at, to
        i, j = at + 1, to + 1


def _anchors(old: Sequence[str], new: Sequence[str]) -> list[tuple[int, int]]:
    """The longest run of unique lines that both sides have in one order."""
    left, right = Counter(old), Counter(new)
    places = {text: j for j, text in enumerate(new) if right[text] == 1}
    pairs = [(i, places[text]) for i, text in enumerate(old) if left[text] == 1 and text in places]
    tops: list[int] = []
    heights = []
    for _, j in pairs:
        heights.append(height := bisect_left(tops, j))
        tops[height : height + 1] = [j]
    run, wanted = [], len(tops) - 1
    for pair, height in zip(reversed(pairs), reversed(heights), strict=True):
        if height == wanted:
            run.append(pair)
            wanted -= 1
    return run[::-1]


def _emphasised(rows: list[Row]) -> list[Row]:
    """Where as many lines came as went, mark the words that differ in each pair."""
    marked: list[Row] = []
    for is_same, group in groupby(rows, lambda row: row.kind == "same"):
        run = list(group)
        gone, came = ([row for row in run if row.kind == kind] for kind in ("removed", "added"))
        if not is_same and len(gone) == len(came):
            pairs = [sides(a.text.head, b.text.head) for a, b in zip(gone, came, strict=True)]
            run = [replace(row, text=pair[0]) for row, pair in zip(gone, pairs, strict=True)]
            run += [replace(row, text=pair[1]) for row, pair in zip(came, pairs, strict=True)]
        marked += run
    return marked
