"""Series: the history of the numbers in observations, and waking for them."""

from datetime import timedelta
from typing import Annotated

from fastapi import Query

from hitherto.api.waking import LONGEST_SLEEP
from hitherto.series.history import Point
from hitherto.series.judging import Reading
from hitherto.server.access import SpaceMemory
from hitherto.server.routes import schemas
from hitherto.server.routes.common import PathId, Routes, Text, Time
from hitherto.server.routes.pagination import Offset, Page, Paging

router = Routes("series")


class ReasonToWake(schemas.Answer):
    reason: str | None
    """Null if the model need not be called."""


@router.read("/series")
def series(
    memory: SpaceMemory,
    page: Paging,
    path: Text,
    since: Time | None = None,
    until: Time | None = None,
    every: Annotated[str | None, Query(description="Such as `15m`, `1h`, `day`, `week`, `month` or `all`.")] = None,
    thread: Text | None = None,
    observer: Text | None = None,
    offset: Offset = 0,
) -> Page[Point]:
    """A number's readings, oldest first. With `every`, each point sums up a period."""
    points = memory.series(path, since=since, until=until, every=every, thread=thread, observer=observer)
    return page.skipping(points[offset:], offset)


@router.read("/numbers")
def numbers(memory: SpaceMemory, page: Paging, thread: Text | None = None, offset: Offset = 0) -> Page[schemas.Number]:
    """Each number of the newest observations, with what is usual for it."""
    return page.skipping([schemas.Number.model_validate(each) for each in memory.numbers(thread)[offset:]], offset)


@router.read("/runs/{id}/unusual")
def run_unusual(id: PathId, memory: SpaceMemory, page: Paging, offset: Offset = 0) -> Page[Reading]:
    """The newest observation's readings that are outside their usual range, the furthest out first."""
    return page.skipping(memory.run(id).unusual()[offset:], offset)


@router.read("/runs/{id}/reason_to_wake")
def run_reason_to_wake(
    id: PathId,
    memory: SpaceMemory,
    when: Annotated[list[str] | None, Query(description="Conditions such as `queue > 100`.")] = None,
    longest_sleep: Annotated[float, Query(ge=1, le=1e9, description="In seconds.")] = LONGEST_SLEEP.total_seconds(),
) -> ReasonToWake:
    """Like `has_news`, but a number's ordinary wobble does not count."""
    reason = memory.run(id).reason_to_wake(when=when or (), longest_sleep=timedelta(seconds=longest_sleep))
    return ReasonToWake(reason=reason)
