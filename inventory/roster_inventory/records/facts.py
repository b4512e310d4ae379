"""What code can do, as read from it. No value quotes the code: see docs/reference/code.md."""

from dataclasses import dataclass
from typing import Annotated, Literal

from roster_inventory.records.fields import (
    Count,
    File,
    Host,
    Kind,
    Limit,
    Otherwise,
    Text,
    Version,
    Word,
)

MAX_FACTS = 2000

FactKind = Literal[
    "destination",
    "file",
    "environment",
    "program",
    "built-code",
    "hook",
    "dependency",
    "tool",
    "unreadable",
    "unknown",
]


@dataclass(frozen=True, kw_only=True)
class Fact:
    kind: Annotated[FactKind, Otherwise("unknown")]
    # What the code does with the value, such as `named` or `sent`.
    role: Word
    # A host, an address, a tool's name or a word from a closed list.
    value: Host
    package: Word = ""
    file: File = ""
    # 0 for a whole file.
    line: Count = 0
    # Whether an entry point leads to the file.
    loaded: bool = True
    # Tells apart what has no value to show: an unreadable file, a hook, a tool's text.
    digest: Annotated[Text, Kind.DIGEST] = ""
    # How many calls in the package's loaded files do it, where that is counted.
    calls: Count = 0


@dataclass(frozen=True, kw_only=True)
class PackageFacts:
    """One package's facts, each once, at its first place. A build is a sequence of these."""

    name: Word
    version: Version = ""
    # The server's own package, and not a dependency.
    own: bool = False
    facts: Annotated[tuple[Fact, ...], Limit(max_length=MAX_FACTS)] = ()
