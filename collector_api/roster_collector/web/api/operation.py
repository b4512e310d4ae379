"""What an operation is. Its one row gives its route, its guard and its OpenAPI entry."""

import re
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Annotated, Any, get_type_hints

from pydantic import BaseModel, ConfigDict, Field

from roster_collector.admin.access.tokens import Caller, Role
from roster_collector.store.database import Database, Transaction
from roster_collector.values import MAX_DAYS, MAX_REASON

PREFIX = "/api/v1"
MAX_JSON_BYTES = 2**20
MAX_UPLOAD_BYTES = 64 * 2**20

# PostgreSQL refuses NUL, even in a comparison.
_NO_NUL = r"^[^\x00]*$"
Text = Annotated[str, Field(max_length=500, pattern=_NO_NUL)]
Reason = Annotated[str, Field(max_length=MAX_REASON, pattern=_NO_NUL, description="For the log.")]
Days = Annotated[float, Field(gt=0, le=MAX_DAYS)]
Seen = Annotated[
    Annotated[int, Field(ge=0, le=2**53)] | None,
    Field(description="The `seen` of what you read. The decision covers no later evidence."),
]


class Input(BaseModel):
    # A misspelt filter must not quietly list everything.
    model_config = ConfigDict(extra="forbid")


@dataclass
class Call:
    """One admitted request."""

    database: Database
    base_url: str
    caller: Caller
    path: Mapping[str, str]
    body: bytes
    writes: bool
    stack: ExitStack
    # For an answer that has no body to say it in.
    warning: str | None = None

    @property
    def actor(self) -> str:
        return self.caller.actor

    @cached_property
    def tx(self) -> Transaction:
        """Begun on first use, and committed when the operation returns."""
        return self.stack.enter_context(
            (self.database.write if self.writes else self.database.read)()
        )


@dataclass(frozen=True)
class Operation:
    method: str
    path: str
    # Takes a `Call` and, if it has one, `args`: an `Input`. Its docstring describes the operation.
    handle: Callable[..., Any]
    # The type of its JSON, the media type of the text that it streams, or None for no content.
    answer: Any = None
    _: KW_ONLY
    # For an operation that takes a file as its body: the media type.
    upload: str | None = None
    # Whether even reading it needs an admin.
    private: bool = False

    @property
    def role(self) -> Role:
        return "read" if self.method == "GET" and not self.private else "admin"

    @cached_property
    def input(self) -> type[Input]:
        found: type[Input] = get_type_hints(self.handle).get("args", Input)
        return found

    @property
    def takes_json(self) -> bool:
        """Otherwise its input is in the query."""
        return self.method in ("POST", "PUT") and not self.upload and self.input is not Input

    @property
    def path_names(self) -> list[str]:
        return re.findall(r"{(\w+)}", self.path)
