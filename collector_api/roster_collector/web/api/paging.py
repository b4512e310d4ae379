"""Every long list comes in pages. Rows that change meanwhile do not shift the pages after."""

from collections.abc import Iterable, Sequence
from typing import Annotated, Any, Generic, TypeVar

from pydantic import BaseModel, Field

from roster_cli.errors import CommandError
from roster_collector.admin.queries.selection import Row, Selection
from roster_collector.admin.review.subjects import find_device, find_server
from roster_collector.store.database import Transaction
from roster_collector.values import Document
from roster_collector.web.api.operation import Input, Text

Item = TypeVar("Item")


class Paged(Input):
    limit: Annotated[int, Field(ge=1, le=500)] = 100
    cursor: Annotated[
        str, Field(pattern=r"^[0-9a-f]{0,32}$", description="The `next` of the page before.")
    ] = ""

    @property
    def number(self) -> int:
        """The cursor of a list whose ids are numbers."""
        if self.cursor and not (self.cursor.isdigit() and len(self.cursor) <= 18):
            raise CommandError("that cursor is not from this list; pass on its `next` unchanged.")
        return int(self.cursor or 0)


class PagedAbout(Paged):
    server: Text | None = None
    device: Text | None = None

    def ids(self, tx: Transaction) -> dict[str, Any]:
        """The ids of the server and the device, for a filter record."""
        return {
            "server": self.server and find_server(tx, self.server).id,
            "device": self.device and find_device(tx, self.device).id,
        }


class Page(BaseModel, Generic[Item]):
    items: list[Item]
    next: Annotated[str | None, Field(description="Null on the last page.")]


def next_rows(args: Paged, found: Selection) -> Sequence[Row]:
    """The rows after the cursor, by id, for `page_of`."""
    return found.after(args.cursor if found.has_text_ids else args.number, args.limit + 1)


def page_of(args: Paged, documents: Iterable[Document], cursor: object = None) -> Document:
    """It takes one more than the limit, if any. The cursor defaults to the last id shown."""
    found = list(documents)
    items, more = found[: args.limit], len(found) > args.limit
    return {"items": items, "next": str(cursor or items[-1]["id"]) if more else None}
