"""Tool definitions, as a client last saw them."""

from dataclasses import dataclass
from typing import Annotated

from roster_inventory.records.fields import (
    FEW,
    Digest,
    Document,
    Kind,
    Name,
    Word,
)


@dataclass(frozen=True, kw_only=True)
class Tool:
    name: Name
    # Of the whole definition before it was scrubbed or cut, less only the laptop's own values.
    sha256: Digest
    # What scheme 1 gives, where that differs. See `roster_inventory.digests`.
    former_sha256: Digest | None = None
    # An MCP tool object as JSON text, scrubbed of secrets.
    definition: Annotated[Document, Kind.DEFINITION]
    shortened: bool = False


@dataclass(frozen=True, kw_only=True)
class ToolList:
    """Clients reshape tools, so a list compares only with earlier ones from the same `source`."""

    source: Word
    tools: Annotated[tuple[Tool, ...], FEW] = ()
    instructions: Annotated[Document, Kind.PROSE] = ""
    # As a tool's, where that is not the digest of `instructions` as they stand here.
    instructions_sha256: Digest | None = None
    # What scheme 1 gives, if `instructions` has since had more withheld.
    former_instructions_sha256: Digest | None = None
