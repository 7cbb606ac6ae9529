"""Pagination. A cursor is an id or a name, so new rows do not shift the pages."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Annotated, Generic, Protocol, TypeVar
from urllib.parse import urlencode

from fastapi import Depends, Query, Request
from pydantic import BaseModel, Field

from hitherto.server.routes.common import MAX_ID


class HasId(Protocol):
    @property
    def id(self) -> int: ...


T = TypeVar("T")
Shown = TypeVar("Shown")
Row = TypeVar("Row", bound=HasId)

Cursor = Annotated[int | None, Query(ge=0, le=MAX_ID, description="An id, itself left out. `next` fills it in.")]
Offset = Annotated[int, Query(ge=0, le=MAX_ID, description="How many to skip. `next` fills it in.")]


class Page(BaseModel, Generic[T]):
    items: list[T]
    next: str | None = Field(description="The path and query of the next page, or null on the last.")


@dataclass(frozen=True)
class Pager:
    request: Request
    limit: int

    def forwards(self, rows: Iterable[Row], after: int | None) -> Page[Row]:
        items = sorted((row for row in rows if row.id > (after or 0)), key=lambda row: row.id)
        return self._page(items[: self.limit], len(items) > self.limit and {"after": items[self.limit - 1].id})

    def backwards(self, rows: Sequence[Row]) -> Page[Row]:
        """The last of `rows`, which are oldest first. The next page is the one before them."""
        return self._page(rows[-self.limit :], len(rows) > self.limit and {"before": rows[-self.limit].id})

    def window(
        self, read: Callable[..., Sequence[Row]], before: int | None, after: int | None, latest: bool
    ) -> Page[Row]:
        """Page through a call that takes `before`, `after`, `limit` and `latest`, so that only one page is read."""
        latest = latest or (before is not None and after is None)
        rows = read(before=before, after=after, limit=self.limit + 1, latest=latest)
        return self.backwards(rows) if latest else self.forwards(rows, after)

    def newest_first(self, rows: Sequence[Row]) -> Page[Row]:
        return self._page(rows[: self.limit], len(rows) > self.limit and {"before": rows[self.limit - 1].id})

    def counted(self, rows: Sequence[T], after: int | None, show: Callable[[T], Shown]) -> Page[Shown]:
        """Page by position, through a list whose rows have no ids and that only grows at its end."""
        end = (after or 0) + self.limit
        return self._page([show(row) for row in rows[after:end]], len(rows) > end and {"after": end})

    def skipping(self, rows: Sequence[T], offset: int) -> Page[T]:
        """For rows that were read from `offset` on, with at least one more than the limit if there are more."""
        return self._page(rows[: self.limit], len(rows) > self.limit and {"offset": offset + self.limit})

    def names(self, names: Iterable[str], after: str) -> Page[str]:
        items = sorted(name for name in names if name > after)
        return self._page(items[: self.limit], len(items) > self.limit and {"after": items[self.limit - 1]})

    def _page(self, items: Sequence[T], cursor: dict[str, object] | bool) -> Page[T]:
        if not isinstance(cursor, dict):
            return Page(items=list(items), next=None)
        path = self.request.scope["raw_path"].decode(errors="replace")
        return Page(items=list(items), next=f"{path}?{urlencode({**self.request.query_params, **cursor})}")


async def _pager(request: Request, limit: Annotated[int, Query(ge=1, le=1000)] = 100) -> Pager:
    return Pager(request, limit)


Paging = Annotated[Pager, Depends(_pager)]
