"""Facts, and how each has changed over time."""

import json
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, time

from fastapi import APIRouter
from fastapi.responses import Response

from hitherto.api.memory import Memory
from hitherto.errors import Conflict, NotFound
from hitherto.facts.storage import by_id
from hitherto.facts.timeline import Fact, Value, key
from hitherto.log.entries import checked_id
from hitherto.server.inspector import charts
from hitherto.server.inspector.forms import Ticked, Typed
from hitherto.server.inspector.pagination import page_of
from hitherto.server.inspector.visit import CurrentVisit, Visit, once
from hitherto.values import glimpse

router = APIRouter()


@router.get("/facts")
def facts(visit: CurrentVisit, q: str = "", on: str = "", page: int = 1) -> Response:
    now = visit.memory.now()
    moment = visit.day(on)[1] if on else now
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
    return visit.page("fact.html", fact=found, page=page_of(rows[::-1], page), now=now, shown=_state(history))


@router.post("/facts")
@once
def state(
    visit: CurrentVisit,
    subject: Typed = "",
    attribute: Typed = "",
    value: Typed = "",
    pinned: Ticked = False,
    many: Ticked = False,
) -> Response:
    return _stated(visit, subject, attribute, value, None, pinned=pinned, many=many)


@router.post("/facts/{id}/change")
@once
def change(visit: CurrentVisit, id: int, value: Typed = "", since: Typed = "") -> Response:
    """A new value, after one that was right in its time."""
    fact = _as_shown(visit, id)
    start = _start(visit, since, unless=visit.local(visit.memory.now()).date())
    latest = visit.memory.facts.get(fact.subject, fact.attribute)
    if start and latest and start < latest.valid_from and not fact.many:
        raise Conflict(
            f"{glimpse(latest.value)} began to hold later than that, so it would stay in force. "
            "If it was a mistake, correct it instead"
        )
    return _stated(visit, fact.subject, fact.attribute, value, start, pinned=False, many=fact.many)


@router.post("/facts/{id}")
@once
def correct(visit: CurrentVisit, id: int, value: Typed = "", since: Typed = "") -> Response:
    """The right value or date, in place of one that was never right."""
    wrong = _as_shown(visit, id)
    start = _start(visit, since, unless=visit.date_of(wrong.valid_from))
    if (right := _typed_like(value, wrong)) == wrong.value and start is None:
        return visit.done("unchanged")
    return visit.done("corrected", f"/facts/{visit.memory.facts.correct(id, right, valid_from=start).id}")


@router.post("/facts/{id}/pin")
@once
def pin(visit: CurrentVisit, id: int, pinned: Ticked) -> Response:
    visit.memory.facts.correct(_as_shown(visit, id).id, pinned=pinned)
    return visit.done("pinned" if pinned else "unpinned")


@router.post("/facts/{id}/retract")
@once
def retract(visit: CurrentVisit, id: int) -> Response:
    found = _as_shown(visit, id)
    visit.memory.facts.retract(found.subject, found.attribute, found.value)
    return visit.done("ended")


def _stated(
    visit: Visit, subject: str, attribute: str, text: str, start: datetime | None, *, pinned: bool, many: bool
) -> Response:
    """A value that takes the place of a pinned one, or repeats it, is pinned too."""
    facts, now = visit.memory.facts, visit.memory.now()
    holding = [each for each in facts.history(subject, attribute) if each.holds_at(now)]
    value = _typed_like(text, holding[-1] if holding else None)
    pinned = pinned or any(each.pinned for each in holding if not many or each.value == value)
    stated = (facts.add if many else facts.set)(subject, attribute, value, start, pinned)
    return visit.done("saved", f"/facts/{stated.id}")


def _start(visit: Visit, typed: str, unless: date) -> datetime | None:
    """The first moment that is on the typed day both for the visitor and in prompts, which give dates in UTC."""
    if not typed:
        return None
    first, now = visit.day(typed)[0], visit.memory.now()
    if (day := visit.local(first).date()) == unless:
        return None
    start = max(first, datetime.combine(day, time.min, UTC))
    return min(start, now) if first <= now else start


def _state(history: Sequence[Fact]) -> object:
    """What a form about one of these values depends on."""
    return [(each.value, each.valid_from, each.valid_until, each.pinned) for each in history]


def _as_shown(visit: Visit, id: int) -> Fact:
    found = _find(visit.memory, id)
    visit.require_unchanged(_state(visit.memory.facts.history(found.subject, found.attribute)), "this fact")
    return found


def _find(memory: Memory, id: int) -> Fact:
    with memory._view.space.read() as tx:
        if found := by_id(tx, checked_id(id)):
            return found
    raise NotFound(f"this space has no fact with id {id}")


def _words(fact: Fact) -> str:
    return f"{fact.subject} {fact.attribute} {fact.value} {fact.text or ''}"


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
