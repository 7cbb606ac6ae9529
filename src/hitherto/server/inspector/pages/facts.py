"""Facts, and how each has changed over time."""

import json
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Form
from fastapi.responses import Response

from hitherto.api.memory import Memory
from hitherto.errors import NotFound
from hitherto.facts.storage import by_id
from hitherto.facts.timeline import Fact, Value, key
from hitherto.log.entries import checked_id
from hitherto.server.inspector import charts
from hitherto.server.inspector.pagination import page_of
from hitherto.server.inspector.visit import CurrentVisit, Typed
from hitherto.values import checked_time

router = APIRouter()


@router.get("/facts")
def facts(visit: CurrentVisit, q: str = "", on: str = "", page: int = 1) -> Response:
    now = visit.memory.now()
    moment = checked_time(f"{on}T23:59:59", "the day") if on else now
    histories: dict[tuple[str, str], list[Fact]] = defaultdict(list)
    for fact in visit.memory.facts.history():
        histories[key(fact.subject), key(fact.attribute)].append(fact)
    found = [each for each in histories.values() if any(key(q) in key(_words(fact)) for fact in each)]
    shown = page_of(found, page)
    began = min((fact.valid_from for each in shown.rows for fact in each), default=now)
    rows = [
        (each, [fact for fact in each if fact.holds_at(moment)], _spans(each, began, now, moment))
        for each in shown.rows
    ]
    return visit.page("facts.html", q=q, on=on, page=shown, rows=rows, began=began, has_any=bool(histories))


@router.get("/facts/{id}")
def fact(visit: CurrentVisit, id: int, page: int = 1) -> Response:
    found, now = _find(visit.memory, id), visit.memory.now()
    history = visit.memory.facts.history(found.subject, found.attribute)
    began = min(each.valid_from for each in history)
    rows = list(zip(history, _spans(history, began, now, now), strict=True))
    return visit.page("fact.html", fact=found, page=page_of(rows[::-1], page), began=began, now=now)


@router.post("/facts")
def state(
    visit: CurrentVisit,
    subject: Typed = "",
    attribute: Typed = "",
    value: Typed = "",
    since: Typed = "",
    pinned: Annotated[bool, Form()] = False,
    many: Annotated[bool, Form()] = False,
) -> Response:
    facts = visit.memory.facts
    like = facts.get(subject, attribute)
    stated = (facts.add if many else facts.set)(subject, attribute, _typed_like(value, like), since or None, pinned)
    return visit.done("saved", f"/facts/{stated.id}")


@router.post("/facts/{id}/retract")
def retract(visit: CurrentVisit, id: int) -> Response:
    found = _find(visit.memory, id)
    visit.memory.facts.retract(found.subject, found.attribute, found.value)
    return visit.done("ended")


def _find(memory: Memory, id: int) -> Fact:
    with memory._view.space.read() as tx:
        if found := by_id(tx, checked_id(id)):
            return found
    raise NotFound(f"this space has no fact with id {id}")


def _words(fact: Fact) -> str:
    return f"{fact.subject} {fact.attribute} {fact.value}"


def _typed_like(text: str, fact: Fact | None) -> Value:
    """A number corrected stays a number. Anything else is text, so that a postcode keeps its zeros."""
    if fact and not isinstance(fact.value, str):
        with suppress(ValueError, RecursionError):
            if isinstance(value := json.loads(text.lower()), int | float):
                return value
    return text


def _spans(history: Sequence[Fact], began: datetime, now: datetime, moment: datetime) -> list[charts.Segment]:
    """When each value held, on a line from `began` to now. Those that held at `moment` stand out."""
    return [
        charts.span(
            str(fact.value), "teal" if fact.holds_at(moment) else "fog", fact.valid_from, fact.valid_until, (began, now)
        )
        for fact in history
    ]
