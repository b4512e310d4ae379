"""Print for people or for programs. Text from laptops stays text."""

import json
import sys
from collections.abc import Iterable, Mapping, Sequence


def printable(text: str) -> str:
    """Spell out control and invisible characters, which could rewrite the terminal."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def print_json(document: object) -> None:
    """Print plain values or records. Indenting is slow, so only a person gets it."""
    print(json.dumps(document, default=vars, indent=2 if sys.stdout.isatty() else None))


def print_table(
    columns: Sequence[str],
    rows: Iterable[Sequence[object]],
    *,
    styles: Mapping[str, str] | None = None,
    unbroken: Sequence[str] = (),
) -> None:
    """`styles` colours the words that it names. `unbroken` columns, such as ids, never wrap."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    def cell(value: object) -> Text:
        text = Text("" if value is None else printable(str(value)))
        for word, style in (styles or {}).items():
            # First in a cell or in a list. In a sentence, "new" is only a word.
            text.highlight_regex(rf"(?:^|(?<=, )){word}(?![^ ,])", style)
        return text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for column in columns:
        table.add_column(column, overflow="fold", no_wrap=column in unbroken)
    for row in rows:
        table.add_row(*map(cell, row))
    # In a pipe a row stays one line, for grep.
    console = Console(width=None if sys.stdout.isatty() else 10_000)
    with console.capture() as capture:
        console.print(table)
    print("\n".join(line.rstrip() for line in capture.get().splitlines()))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
