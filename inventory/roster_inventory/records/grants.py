"""An OAuth grant that a client keeps for a server. It never holds a token."""

from dataclasses import dataclass
from typing import Annotated

from roster_inventory.records.fields import (
    FEW,
    Count,
    Given,
    Identity,
    Name,
    Place,
    Prose,
    Word,
)


@dataclass(frozen=True, kw_only=True)
class Grant:
    user: Given
    client: Word
    store: Place
    name: Name
    # The server's identity. Empty where the store does not say, and no entry matches.
    server: Identity = ""
    identity_scheme: Count = 1
    former_server: Identity = ""
    # Set when it is certain that no entry uses a grant whose server is not known.
    abandoned: bool = False
    # Empty means unknown.
    scopes: Annotated[tuple[Prose, ...], FEW] = ()
    # Of the access token, rounded up to a day so that each refresh is not a new report.
    expires_at: Count | None = None
    lifetime_days: Count | None = None
    refreshable: bool = False
