"""Things, and what has happened to each."""

from datetime import datetime

from fastapi import APIRouter
from fastapi.responses import Response

from hitherto.api.collections.things import Thing
from hitherto.api.memory import Memory
from hitherto.errors import NotFound
from hitherto.facts.timeline import key
from hitherto.server.inspector import charts
from hitherto.server.inspector.forms import Typed
from hitherto.server.inspector.pagination import Page, page_of
from hitherto.server.inspector.visit import CurrentVisit, once
from hitherto.values import checked_text

router = APIRouter()

_PAGE_SIZE = 40
_MARKS = {"decision": "blue", "call": "sky", "feedback": "violet", "note": "violet", "alert": "amber"}


@router.get("/things")
def things(visit: CurrentVisit, q: str = "", troubled: bool = False, page: int = 1) -> Response:
    page, now = min(max(page, 1), 10**6), visit.memory.now()
    found = visit.memory.things.list(q, troubled=troubled, limit=_PAGE_SIZE + 1, offset=(page - 1) * _PAGE_SIZE)
    shown = Page(found[:_PAGE_SIZE], page, page + (len(found) > _PAGE_SIZE))
    began = min((step.at for thing in shown.rows for step in thing.history), default=now)
    rows = [(thing, _spans(thing, began, now)) for thing in shown.rows]
    return visit.page("things.html", q=q, troubled=troubled, page=shown, rows=rows, began=began)


@router.get("/things/history")
def thing(visit: CurrentVisit, name: str = "", page: int = 1) -> Response:
    found = _find(visit.memory, name)
    began, now = min(step.at for step in found.history), visit.memory.now()
    steps = page_of(found.history[::-1], page)
    return visit.page("thing.html", thing=found, spans=_spans(found, began, now), began=began, page=steps)


@router.post("/things/note")
@once
def add_note(visit: CurrentVisit, name: str = "", note: Typed = "") -> Response:
    found = _find(visit.memory, name)
    visit.memory.remember(f"{found.name}: {checked_text(note, 'a note')}")
    return visit.done("saved")


@router.post("/things/alias")
@once
def add_alias(visit: CurrentVisit, name: str = "", alias: Typed = "") -> Response:
    found = _find(visit.memory, name)
    if key(alias) == key(found.name):
        return visit.done("unchanged")
    visit.memory.facts.alias(found.name, alias)
    return visit.done("saved")


def _find(memory: Memory, name: str) -> Thing:
    if (found := memory.things.get(name)) is None:
        raise NotFound(f"nothing is known of {name!r:.200}")
    return found


def _spans(thing: Thing, began: datetime, now: datetime) -> list[charts.Segment]:
    """Its states on a line from `began` to now. What was done is drawn over them, and a failure over that."""
    spans = []
    for step in sorted(thing.history, key=lambda step: (step.kind != "state", step.troubled)):
        if hue := _MARKS.get(step.kind) or ("red" if step.troubled else "mint" if step.kind == "state" else None):
            until = step.until if step.kind == "state" else step.at
            spans.append(charts.span(step.text, hue, step.at, until, (began, now)))
    return spans
