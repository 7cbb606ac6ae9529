"""The numbers that the agent watches, and each one's history beside the decisions."""

from datetime import datetime, timedelta
from typing import Annotated

from fastapi import APIRouter, Query
from fastapi.responses import Response

from hitherto.api.memory import Memory
from hitherto.errors import NotFound
from hitherto.log import entries, threads
from hitherto.log.tables import entries as log
from hitherto.oversight import decisions
from hitherto.oversight.decisions import Decision
from hitherto.series import wording
from hitherto.server.inspector import plots
from hitherto.server.inspector.pagination import page_of
from hitherto.server.inspector.visit import CurrentVisit

router = APIRouter()

_POINTS = 360
_MOST_DECISIONS = 100
_HUES = {"met": "green", "missed": "red"}


@router.get("/series")
def numbers(visit: CurrentVisit, q: str = "", page: int = 1) -> Response:
    every = visit.memory.numbers()
    found = sorted((each for each in every if q.lower() in each.path.lower()), key=lambda each: not each.outside)
    return visit.page("numbers.html", q=q, has_any=bool(every), page=page_of(found, page), wording=wording)


@router.get("/series/plot")
def series(
    visit: CurrentVisit, path: str, thread: str, observer: str = "", days: Annotated[int, Query(ge=1, le=366)] = 7
) -> Response:
    memory = visit.memory
    now = next((n for n in memory.numbers(thread) if n.path == path and (n.observer or "") == observer), None)
    until = (now.at if now else memory.now()).replace(minute=0, second=0, microsecond=0) + timedelta(hours=1)
    since = until - timedelta(days=days)
    every = timedelta(days=days) / _POINTS if days < 7 else timedelta(hours=max(days * 24 // _POINTS, 1))
    points = memory.series(path, since=since, until=until, every=every, thread=thread, observer=observer)
    if not points and not now:
        raise NotFound(f"there are no readings of {path!r:.200} in the last {days} days")
    usual = now.usual if now and now.rate is None else None
    return visit.page(
        "series.html",
        path=path,
        thread=thread,
        now=now,
        days=days,
        usual=usual,
        plot=plots.plot(points, since.astimezone(visit.zone), until.astimezone(visit.zone), usual) if points else None,
        decisions=[(each, _HUES.get(each.status, "blue")) for each in _decisions(memory, thread, since, until)],
        wording=wording,
    )


def _decisions(memory: Memory, thread: str, since: datetime, until: datetime) -> list[Decision]:
    with memory._view.space.read() as tx:
        made = (log.c.kind == "decision", log.c.thread_id == threads.find(tx, thread), log.c.at.between(since, until))
        return decisions.describe(tx, entries.find(tx, *made, entries.LIVE, limit=_MOST_DECISIONS, newest=True))
