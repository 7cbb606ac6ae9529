"""Remembering, searching, and opening what is found."""

from typing import Annotated, Any

from fastapi import Query
from pydantic import Field

from hitherto.api.thread import Summary
from hitherto.log import Entry
from hitherto.log.parts import Role
from hitherto.recall.search import episodes
from hitherto.server.access import SpaceMemory
from hitherto.server.idempotency import Once, first_logged
from hitherto.server.routes import schemas
from hitherto.server.routes.common import Arguments, PathId, Routes, Text, Time

router = Routes("recall")


class Remember(Arguments):
    text: Text
    at: Time | None = None


class Recall(Arguments):
    query: Text
    limit: Annotated[int, Field(ge=1, le=1000)] | None = 10
    """Null, with a budget, fills the budget."""
    budget: schemas.Budget | None = None
    """The most tokens that the hits' texts may take together."""
    since: Time | None = None
    """Inclusive."""
    until: Time | None = None
    """Exclusive, unless it is the same date as `since`."""
    thread: str | None = None
    speaker: str | None = None
    role: Role | None = None
    metadata: dict[str, Any] | None = None
    """Each key must have that value in the entry's metadata."""
    documents: bool = True
    """Documents are searched too, unless this is false or there is any filter but `metadata`."""


class Hits(schemas.Answer):
    hits: list[schemas.Hit]
    degraded: str | None
    """Why the search could not use everything that it normally does."""


class Brief(Arguments):
    query: str | list[schemas.Message]
    """A question, or the recent messages."""
    budget: schemas.Budget = 4000
    core: bool = True
    """Begin with the always-loaded tier."""


class Briefing(schemas.Answer):
    text: str


class Episode(schemas.Answer):
    entry_id: int
    thread: str | None
    run_id: int | None
    entries: list[schemas.Entry]


@router.call("/remember", "agent", response_model=schemas.Entry)
def remember(given: Remember, once: Once) -> Entry:
    """Keep a note outside any conversation."""
    return once.adds(lambda memory: memory.remember(**dict(given)), first_logged)


@router.call("/recall", "reader")
def recall(given: Recall, memory: SpaceMemory) -> Hits:
    """The passages that best answer the query, best first. A POST, to keep the query out of proxies' logs."""
    hits = memory.recall(**dict(given))
    return Hits.model_validate({"hits": hits, "degraded": hits.degraded})


@router.call("/brief", "reader")
def brief(given: Brief, memory: SpaceMemory) -> Briefing:
    """The memory block alone, for a caller that keeps its own history."""
    return Briefing(text=memory.brief(**dict(given)))


@router.read("/entries/{id}", response_model=schemas.Entry)
def entry(id: PathId, memory: SpaceMemory) -> Entry:
    """An entry in full, however it was clipped in a prompt."""
    return memory.entry(id)


@router.read("/entries/{id}/episode", response_model=Episode)
def episode(
    id: PathId, memory: SpaceMemory, turns: Annotated[int | None, Query(ge=0, le=500)] = None
) -> episodes.Episode:
    """The entry's run and how it turned out, or `turns` on each side of it."""
    return memory.episode(id, turns=turns)


@router.read("/summaries/{id}")
def summary(id: PathId, memory: SpaceMemory) -> Summary:
    """It stands for its thread's entries from `first_id` to `last_id`."""
    return memory.summary(id)
