"""Runs, their decisions and their outcomes. A run's lease is in the store, so any server can continue it."""

from datetime import timedelta
from typing import Annotated, Any

from pydantic import Field

from hitherto.api.run import RunPrompts
from hitherto.log import Entry
from hitherto.log.runs import RunRecord
from hitherto.oversight.decisions import Decision
from hitherto.oversight.outcomes import Reaction, Source
from hitherto.server.access import CurrentCaller, SpaceMemory
from hitherto.server.idempotency import Once, first_logged, logged
from hitherto.server.routes import schemas
from hitherto.server.routes.common import Arguments, Id, PathId, Routes, Text
from hitherto.server.routes.pagination import Cursor, Page, Paging

router = Routes("runs")


class Observe(Arguments):
    seen: Any
    """Text or JSON."""
    ignore: list[str] = Field(default_factory=list)
    """Keys that do not count as a change."""
    identify: list[str] = Field(default_factory=list)
    """Keys that name the records of a list or a table, where the guess is wrong."""
    observer: Text | None = None
    """It is compared with the thread's last observation by the same observer."""


class Observed(schemas.Answer):
    changed: bool


class News(schemas.Answer):
    has_news: bool


class Decide(Arguments):
    what: Text
    because: Text
    expect: str = ""
    check_after: Annotated[float, Field(ge=0, le=36_500 * 86_400)] | None = None
    """Seconds until the decision comes back in the prompt to be checked."""
    condition: str = ""
    """Such as `queue < 100`: checked by code against the first observation once it is due."""


class LogError(Arguments):
    text: Text


class End(Arguments):
    interrupted: bool = False
    """True if the run did not finish its work."""


class Outcome(Arguments):
    run_ids: Annotated[list[Id], Field(min_length=1, max_length=1000)]
    """The runs of one task, which share the outcome's weight; or the entry of one reply."""
    score: Annotated[float, Field(ge=-1, le=1)] | Reaction
    source: Source = "metric"
    note: str = ""
    used: list[Id] | None = None
    """Narrows the credit to these lessons."""


class Resolve(Arguments):
    id: Id
    met: bool
    note: str = ""


@router.read("/runs/{id}", response_model=schemas.RunRecord)
def run_record(id: PathId, memory: SpaceMemory) -> RunRecord:
    """When the run started and ended, and how."""
    return memory.run(id).record()


@router.read("/runs/{id}/entries", response_model=Page[schemas.Entry])
def run_entries(id: PathId, memory: SpaceMemory, page: Paging, after: Cursor = None) -> Page[Entry]:
    """What the run logged, oldest first."""
    return page.forwards(memory.run(id).entries(), after)


@router.read("/runs/{id}/prompts")
def run_prompts(
    id: PathId, memory: SpaceMemory, page: Paging, format: schemas.Format = "openai", after: Cursor = None
) -> Page[schemas.Context]:
    """Each prompt that the run was given, with its explanation, less anything erased since. `after` counts prompts."""
    return page.counted(RunPrompts(memory.run(id)), after, lambda each: schemas.rendered(each, format, explain=True))


@router.read("/runs/{id}/has_news")
def run_has_news(id: PathId, memory: SpaceMemory) -> News:
    """Whether the model has anything to answer: a change, feedback, a decision newly due, or unfinished work."""
    return News(has_news=memory.run(id).has_news())


@router.call("/runs/{id}/add", "agent", response_model=list[schemas.Entry])
def run_add(id: PathId, given: schemas.Add, once: Once) -> list[Entry]:
    """Log messages, all or none."""
    return once.adds(lambda memory: memory.run(id).add(given.messages, given.usage, mode=given.mode), logged)


@router.call("/runs/{id}/observe", "agent")
def run_observe(id: PathId, given: Observe, once: Once) -> Observed:
    """Log the state of the world, and say whether it changed."""
    changed = once.adds(
        lambda memory: memory.run(id).observe(**dict(given)),
        lambda memory, ids: bool(first_logged(memory, ids).data["changed"]),
    )
    return Observed(changed=changed)


@router.call("/runs/{id}/context", "reader")
def run_context(id: PathId, given: schemas.BuildContext, memory: SpaceMemory, caller: CurrentCaller) -> schemas.Context:
    """The next prompt, within a budget of tokens. Unless it is a preview, it takes the agent's role."""
    caller.require("reader" if given.preview else "agent")
    return given.of(memory.run(id))


@router.call("/runs/{id}/decide", "agent")
def run_decide(id: PathId, given: Decide, once: Once) -> Decision:
    """Record a decision and its reason."""
    check_after = None if given.check_after is None else timedelta(seconds=given.check_after)
    return once.adds(
        lambda memory: memory.run(id).decide(**given.model_dump(exclude={"check_after"}), check_after=check_after),
        lambda memory, ids: memory.decision(ids[0]),
    )


@router.call("/runs/{id}/renew", "agent", status_code=204)
def run_renew(id: PathId, memory: SpaceMemory) -> None:
    """Keep the thread for 30 seconds from now."""
    memory.run(id).renew()


@router.call("/runs/{id}/error", "agent", response_model=schemas.Entry)
def run_error(id: PathId, given: LogError, once: Once) -> Entry:
    """Log why the run cannot go on, for the operator and for the next run. It does not end the run."""
    return once.adds(lambda memory: memory.run(id).error(given.text), first_logged)


@router.call("/runs/{id}/end", "agent", response_model=schemas.RunRecord)
def run_end(id: PathId, memory: SpaceMemory, given: End | None = None) -> RunRecord:
    """Free the thread. Ending a run twice does nothing more."""
    run = memory.run(id)
    run.end(interrupted=bool(given and given.interrupted))
    return run.record()


@router.call("/outcome", "agent", response_model=list[schemas.Entry])
def outcome(given: Outcome, once: Once) -> list[Entry]:
    """Say how runs turned out, from -1 to 1, during them or any time after."""
    return once.adds(lambda memory: memory.outcome(**dict(given)), logged)


@router.read("/decisions/{id}")
def decision(id: PathId, memory: SpaceMemory) -> Decision:
    """A decision, in the state that it has now."""
    return memory.decision(id)


@router.call("/resolve", "agent")
def resolve(given: Resolve, once: Once) -> Decision:
    """Close a decision: was its expectation met?"""
    return once.changes(lambda memory: memory.resolve(**dict(given))).decision(given.id)
