"""Remembering, searching, and opening what is found."""

from typing import Annotated, Any

from fastapi import Query
from pydantic import Field

from hitherto.api.thread import Summary
from hitherto.log import Entry
from hitherto.recall import Episode, Hit
from hitherto.server.access import SpaceMemory
from hitherto.server.receipts import Once, first_logged
from hitherto.server.routes import shapes
from hitherto.server.routes.common import Arguments, PathId, Routes, Text, Time
from hitherto.server.routes.pages import Cursor, Page, Paging

router = Routes("recall")


class Remember(Arguments):
    text: Text
    at: Time | None = None


class Recall(Arguments):
    query: Text
    limit: Annotated[int, Field(ge=1, le=1000)] | None = 10
    """Null, with a budget, fills the budget."""
    budget: shapes.Budget | None = None
    since: Time | None = None
    until: Time | None = None
    thread: str | None = None
    speaker: str | None = None
    role: str | None = None
    metadata: dict[str, Any] | None = None


class Recalled(shapes.Answer):
    hits: list[Hit]
    degraded: str | None
    """Why the search could not use everything that it normally does."""


class Brief(Arguments):
    query: str | list[shapes.Message]
    """A question, or the recent messages."""
    budget: shapes.Budget = 4000
    core: bool = True


class Briefing(shapes.Answer):
    text: str


class Scene(shapes.Answer):
    entry_id: int
    thread: str | None
    run_id: int | None
    entries: list[shapes.Entry]


@router.call("/remember", "agent", response_model=shapes.Entry)
def remember(given: Remember, once: Once) -> Entry:
    """Keep a note outside any conversation."""
    return once.adds(lambda memory: memory.remember(**dict(given)), first_logged)


@router.call("/recall", "reader")
def recall(given: Recall, memory: SpaceMemory) -> Recalled:
    """The passages that best answer the query, best first. A POST, to keep the query out of proxies' logs."""
    hits = memory.recall(**dict(given))
    return Recalled(hits=hits, degraded=hits.degraded)


@router.call("/brief", "reader")
def brief(given: Brief, memory: SpaceMemory) -> Briefing:
    """The memory block alone, for a caller that keeps its own history."""
    return Briefing(text=memory.brief(**dict(given)))


@router.read("/entries/{id}", response_model=shapes.Entry)
def entry(id: PathId, memory: SpaceMemory) -> Entry:
    return memory.entry(id)


@router.read("/entries/{id}/episode", response_model=Scene)
def episode(id: PathId, memory: SpaceMemory, turns: Annotated[int | None, Query(ge=0, le=500)] = None) -> Episode:
    """The entry's run and how it turned out, or `turns` on each side of it."""
    return memory.episode(id, turns=turns)


@router.read("/summaries/{id}")
def summary(id: PathId, memory: SpaceMemory) -> Summary:
    return memory.summary(id)


@router.read("/summaries/{id}/expand", response_model=Page[shapes.Entry])
def expand(id: PathId, memory: SpaceMemory, page: Paging, after: Cursor = None) -> Page[Entry]:
    """The entries that a summary stands for."""
    return page.forwards(memory.expand(id), after)
