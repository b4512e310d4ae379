"""Every long list comes in pages. Rows that change meanwhile do not shift the pages after."""

from collections.abc import Callable, Iterable
from typing import Annotated, Any, Generic, TypeVar

import sqlalchemy as sa
from pydantic import BaseModel, Field

from roster_cli.errors import CommandError
from roster_collector.store.database import Transaction
from roster_collector.values import Document
from roster_collector.web.api.operation import Input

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


class Page(BaseModel, Generic[Item]):
    items: list[Item]
    next: Annotated[str | None, Field(description="Null on the last page.")]


def page_by_id(
    tx: Transaction,
    args: Paged,
    query: sa.Select[Any],
    documents: Callable[[Transaction, sa.Select[Any]], Iterable[Document]],
) -> Document:
    column = query.selected_columns.id
    after = args.cursor if isinstance(column.type, sa.Text) else args.number
    query = query.where(column > after).order_by(column).limit(args.limit + 1)
    return page_of(args, list(documents(tx, query)))


def page_of(args: Paged, found: list[Document], cursor: object = None) -> Document:
    """`found` was asked for one more than the limit. The cursor defaults to the last id shown."""
    items, more = found[: args.limit], len(found) > args.limit
    return {"items": items, "next": str(cursor or items[-1]["id"]) if more else None}


def filtered(query: sa.Select[Any], **wanted: object) -> sa.Select[Any]:
    """Keep the rows whose named columns have these values. None asks nothing."""
    given = ((name, value) for name, value in wanted.items() if value is not None)
    return query.where(*(query.selected_columns[name] == value for name, value in given))
