"""What was read from one artifact and its dependencies. It travels once, apart from reports."""

from dataclasses import dataclass
from typing import Annotated

from roster_inventory.records.facts import PackageFacts
from roster_inventory.records.fields import Count, Digest, Given, Limit
from roster_inventory.records.tools import ToolList

FACTS_ROUTE = "/v1/facts"
FACTS_TYPE = "application/vnd.mcp-roster.facts.v1+json"
# Of a serialized reading. Real ones are under 1 MiB.
MAX_READING_BYTES = 4 * 2**20
MAX_PACKAGES = 6000
# The `source` of a tool list that was read from code, and that no running server has given.
FROM_CODE = "code"


@dataclass(frozen=True, kw_only=True)
class Reading:
    # The artifact's digests. Without the second, only its own files were read.
    sha256: Digest
    dependencies_sha256: Digest | None = None
    # The same by the earlier digest scheme, under which the collector may know these bytes.
    former_sha256: Digest | None = None
    former_dependencies_sha256: Digest | None = None
    # Another version of the analyser may find other facts in the same bytes.
    analyser: Count
    # The server's own comes first.
    packages: Annotated[tuple[PackageFacts, ...], Limit(min_length=1, max_length=MAX_PACKAGES)]
    tools: ToolList | None = None
    # Whose code it is, and so whose share of the device's limit it takes.
    user: Given = ""


@dataclass(frozen=True, kw_only=True)
class ReadingReceipt:
    # False for a resend.
    new: bool
