"""Read a CSV file as a vendor exports it or a spreadsheet saves it."""

import csv
import io
import math
import re
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import TypeVar

from charset_normalizer import from_bytes

from roster_cli.errors import CommandError
from roster_cli.output import printable
from roster_collector.values import as_email, word

MAX_BYTES = 64 * 1024 * 1024
MAX_ROWS = 500_000
MAX_CELL = 320
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_HEADER_WITHIN = 50
_SHOWN_FAULTS = 5
# Google's headers end in a note, such as [READ ONLY].
_NOTE = re.compile(r"[\[(].*", re.DOTALL)

T = TypeVar("T")


class RowError(Exception):
    """What is wrong with one row."""


@dataclass(frozen=True)
class Row:
    line: int
    # By the header's `word`. Only the columns that were asked for.
    cells: dict[str, str]

    def first(self, columns: Collection[str]) -> str:
        return next(filter(None, map(self.cells.get, columns)), "")

    def addresses(self, emails: Collection[str], logins: Collection[str]) -> list[str]:
        """A login need not be an address, but what stands in an email column must."""
        found = []
        for column in (*emails, *logins):
            text = self.cells.get(column, "")
            if email := as_email(text.removeprefix("mailto:")):
                found.append(email)
            elif text and column in emails:
                raise RowError(f"{text[:80]!r} is not an email address")
        return list(dict.fromkeys(found))


class Sheet:
    """The header is the first row that names one of `keys`; `about` tells a person of them."""

    def __init__(
        self, data: bytes, keys: Collection[str], others: Collection[str], about: str
    ) -> None:
        self._text, self._known = _text(data), {*keys, *others}
        headers = [
            (-len(self._known.intersection(header)), line, separator, header)
            for separator in ",;\t|"
            for line, header in self._headers(separator)
            if not set(keys).isdisjoint(header)
        ]
        if not headers:
            raise CommandError(f"the file has no header row that names {about}; add one.")
        _, self._header_line, self._separator, self._header = min(headers)
        self.columns = self._known.intersection(self._header)
        if twice := sorted(name for name in self.columns if self._header.count(name) > 1):
            raise CommandError(
                f"line {self._header_line} names the column {twice[0]!r} twice; remove one."
            )

    def read(self, parse: Callable[[Row], T]) -> list[T]:
        """Every row parsed, or one error that names the bad lines."""
        places = {name: self._header.index(name) for name in self.columns}
        parsed, faults = [], []
        for line, cells in self._records(self._separator):
            # Exports that were joined end to end repeat the header.
            if line <= self._header_line or not any(cells) or self._is_header(cells, places):
                continue
            try:
                parsed.append(parse(self._row(line, cells, places)))
            except RowError as error:
                faults.append(f"line {line}: {error}")
            if len(parsed) + len(faults) > MAX_ROWS:
                raise CommandError(f"the file has over {MAX_ROWS:,} rows; split it.")
        if faults:
            more = len(faults) - _SHOWN_FAULTS
            told = "; ".join(faults[:_SHOWN_FAULTS]) + (f"; and {more:,} more" if more > 0 else "")
            raise CommandError(f"{told}. Nothing was changed; correct the file and try again.")
        if not parsed:
            raise CommandError("the file has a header but no rows; export it again.")
        return parsed

    def _row(self, line: int, cells: list[str], places: dict[str, int]) -> Row:
        if any(cells[len(self._header) :]):
            raise RowError(f"more cells than the header has (quote any {self._separator!r})")
        found = {name: cells[at] if at < len(cells) else "" for name, at in places.items()}
        if any(len(cell) > MAX_CELL for cell in found.values()):
            raise RowError(f"a cell is over {MAX_CELL} characters long")
        return Row(line, {name: printable(" ".join(cell.split())) for name, cell in found.items()})

    def _is_header(self, cells: list[str], places: dict[str, int]) -> bool:
        return all(at < len(cells) and _column(cells[at]) == name for name, at in places.items())

    def _headers(self, separator: str) -> Iterator[tuple[int, list[str]]]:
        # Under the wrong separator, good quoting looks broken.
        with suppress(CommandError):
            for line, cells in islice(self._records(separator), _HEADER_WITHIN):
                yield line, list(map(_column, cells))

    def _records(self, separator: str) -> Iterator[tuple[int, list[str]]]:
        lines = io.StringIO(self._text, newline="")
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
        line = 1
        try:
            for cells in reader:
                yield line, [cell.strip() for cell in cells]
                line = reader.line_num + 1
        except csv.Error:
            raise CommandError(
                f"line {line}: a quotation mark is out of place, or a cell is too long. "
                "Nothing was changed; correct the file and try again."
            ) from None


def _column(header: str) -> str:
    return word(_NOTE.sub("", header))


def _text(data: bytes) -> str:
    if len(data) > MAX_BYTES:
        raise CommandError(f"the file is over {MAX_BYTES >> 20} MiB; export fewer columns.")
    if data.startswith(b"PK\x03\x04"):
        raise CommandError("this is a zip file or a workbook; unzip it, or save it as CSV.")
    # The first encoding that fits. Given a longer sample, it guesses from the look of the text,
    # and takes a few Russian or Chinese names in UTF-8 for Windows-1252.
    reading = from_bytes(
        data,
        cp_isolation=_ENCODINGS,
        steps=1,
        chunk_size=1,
        threshold=math.inf,
        preemptive_behaviour=False,
    ).best()
    if reading is None:
        raise CommandError("the file's encoding is unknown; save it as CSV UTF-8.")
    return str(reading)
