"""Facts: exact values, with when they held."""

from collections.abc import Callable

from hitherto.api.memory import Memory
from hitherto.facts.timeline import Fact, Value
from hitherto.server.access import SpaceMemory
from hitherto.server.idempotency import Once, first
from hitherto.server.routes import schemas
from hitherto.server.routes.common import SPACE, Arguments, Routes, Text, Time
from hitherto.server.routes.pagination import Cursor, Page, Paging

router = Routes("facts", SPACE + "/facts")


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


def _find_written(given: StateFact) -> Callable[[Memory, range], Fact]:
    return lambda memory, ids: first(
        fact for fact in memory.facts.history(given.subject, given.attribute) if ids[0] in fact.statement_ids
    )


@router.read("", response_model=Page[schemas.Fact])
def facts_list(
    memory: SpaceMemory, page: Paging, subject: str | None = None, as_of: Time | None = None, after: Cursor = None
) -> Page[Fact]:
    """What holds now, or at another time."""
    return page.forwards(memory.facts.list(subject, as_of), after)


@router.read("/get", response_model=schemas.Fact | None)
def facts_get(memory: SpaceMemory, subject: Text, attribute: Text, as_of: Time | None = None) -> Fact | None:
    """The value now or at another time, or null. Of several, the one that began to hold last."""
    return memory.facts.get(subject, attribute, as_of)


@router.read("/history", response_model=Page[schemas.Fact])
def facts_history(
    memory: SpaceMemory, page: Paging, subject: str | None = None, attribute: str | None = None, after: Cursor = None
) -> Page[Fact]:
    """Every value, past ones included."""
    return page.forwards(memory.facts.history(subject, attribute), after)


@router.call("/set", "agent", response_model=schemas.Fact)
def facts_set(given: StateFact, once: Once) -> Fact:
    """From `valid_from` on, this is the attribute's only value."""
    return once.adds(lambda memory: memory.facts.set(**dict(given)), _find_written(given))


@router.call("/add", "agent", response_model=schemas.Fact)
def facts_add(given: StateFact, once: Once) -> Fact:
    """One more value, beside those that the attribute has."""
    return once.adds(lambda memory: memory.facts.add(**dict(given)), _find_written(given))


@router.call("/retract", "agent", status_code=204)
def facts_retract(given: RetractFact, once: Once) -> None:
    """End a value. The history keeps it."""
    once.changes(lambda memory: memory.facts.retract(**dict(given)))
