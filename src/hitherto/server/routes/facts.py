"""Facts: exact values, with when they held."""

from collections.abc import Callable
from typing import Annotated

from pydantic import Field

from hitherto.api.memory import Memory
from hitherto.facts.timeline import Fact, Value
from hitherto.kinds import Evidence
from hitherto.server.access import SpaceMemory
from hitherto.server.idempotency import Once, first
from hitherto.server.routes import schemas
from hitherto.server.routes.common import Arguments, Id, Routes, Text, Time
from hitherto.server.routes.pagination import Cursor, Page, Paging

router = Routes("facts")


class StateFact(Arguments):
    subject: Text
    """The space's person is `user`."""
    attribute: Text
    value: Value
    valid_from: Time | None = None
    """Null for now."""
    pinned: bool = False
    """Keep it in every prompt."""
    expires: Time | None = None


class RetractFact(Arguments):
    subject: Text
    attribute: Text
    value: Value | None = None
    """Null for all of the attribute's values."""
    at: Time | None = None


class CorrectFact(Arguments):
    """What is null stays as it was."""

    id: Id
    value: Value | None = None
    valid_from: Time | None = None
    pinned: bool | None = None


class SearchFacts(Arguments):
    query: Text
    limit: Annotated[int, Field(ge=1, le=1000)] = 10


class Profile(schemas.Answer):
    facts: list[schemas.Fact]
    """Most important first."""
    remarks: list[Evidence]
    """What they have said of themselves, in messages that no fact came from."""


def _find_written(given: StateFact) -> Callable[[Memory, range], Fact]:
    return lambda memory, ids: first(
        fact for fact in memory.facts.history(given.subject, given.attribute) if ids[0] in fact.statement_ids
    )


@router.read("/facts", response_model=Page[schemas.Fact])
def facts_list(
    memory: SpaceMemory, page: Paging, subject: str | None = None, as_of: Time | None = None, after: Cursor = None
) -> Page[Fact]:
    """What holds now, or at another time."""
    return page.forwards(memory.facts.list(subject, as_of), after)


@router.read("/facts/get", response_model=schemas.Fact | None)
def facts_get(memory: SpaceMemory, subject: Text, attribute: Text, as_of: Time | None = None) -> Fact | None:
    """The value now or at another time, or null. Of several, the one that began to hold last."""
    return memory.facts.get(subject, attribute, as_of)


@router.read("/facts/history", response_model=Page[schemas.Fact])
def facts_history(
    memory: SpaceMemory, page: Paging, subject: str | None = None, attribute: str | None = None, after: Cursor = None
) -> Page[Fact]:
    """Every value, past ones included."""
    return page.forwards(memory.facts.history(subject, attribute), after)


@router.call("/facts/set", "agent", response_model=schemas.Fact)
def facts_set(given: StateFact, once: Once) -> Fact:
    """From `valid_from` on, this is the attribute's only value."""
    return once.adds(lambda memory: memory.facts.set(**dict(given)), _find_written(given))


@router.call("/facts/add", "agent", response_model=schemas.Fact)
def facts_add(given: StateFact, once: Once) -> Fact:
    """One more value, beside those that the attribute has."""
    return once.adds(lambda memory: memory.facts.add(**dict(given)), _find_written(given))


@router.call("/facts/retract", "agent", status_code=204)
def facts_retract(given: RetractFact, once: Once) -> None:
    """End a value. The history keeps it."""
    once.changes(lambda memory: memory.facts.retract(**dict(given)))


@router.call("/facts/correct", "agent", response_model=schemas.Fact)
def facts_correct(given: CorrectFact, once: Once) -> Fact:
    """Replace a fact that was a mistake. The history keeps the mistake."""
    return once.adds(
        lambda memory: memory.facts.correct(**dict(given)),
        lambda memory, ids: first(
            fact for fact in memory.facts.history() if any(id_ in ids for id_ in fact.statement_ids)
        ),
    )


@router.call("/facts/search", "reader", response_model=list[schemas.Fact])
def facts_search(given: SearchFacts, memory: SpaceMemory) -> list[Fact]:
    """The facts in force that share words or their meaning with the query, best first."""
    return memory.facts.search(**dict(given))


@router.read("/profile", response_model=Profile)
def profile(memory: SpaceMemory) -> object:
    """What is known of the space's person, with its sources."""
    return memory.profile()
