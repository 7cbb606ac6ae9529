"""Lessons, and their track records."""

from collections import Counter
from typing import Annotated

from fastapi import APIRouter, Form
from fastapi.responses import Response

from hitherto.context import records
from hitherto.lessons import storage, writer
from hitherto.lessons.storage import Lesson, Trigger
from hitherto.oversight import conditions
from hitherto.server.inspector.forms import Stale, Typed
from hitherto.server.inspector.pagination import page_of
from hitherto.server.inspector.visit import CurrentVisit, Visit, once
from hitherto.values import checked_text

STATUSES = ("proven", "probation", "retired")

router = APIRouter()


@router.get("/lessons")
def lessons(visit: CurrentVisit, status: str = "", q: str = "", page: int = 1) -> Response:
    every = visit.memory.lessons.list()
    found = [each for each in every if status in ("", each.status) and q.strip().casefold() in each.text.casefold()]
    found.sort(key=lambda each: (STATUSES.index(each.status), -each.wins - each.losses, -each.id))
    counts = Counter[str](each.status for each in every)
    by_status, is_shared = {name: counts[name] for name in STATUSES}, bool(visit.memory.settings().accepts)
    return visit.page(
        "lessons.html", counts=by_status, status=status, q=q, page=page_of(found, page), is_shared=is_shared
    )


@router.get("/lessons/candidates")
def candidates(visit: CurrentVisit, page: int = 1) -> Response:
    return visit.page("candidates.html", page=page_of(visit.memory.lessons.candidates(), page))


@router.post("/lessons/candidates/{id}")
@once
def adopt(visit: CurrentVisit, id: str, text: Typed = "") -> Response:
    is_unchanged = any(
        each.id == id and each.text.split() == text.split() for each in visit.memory.lessons.candidates()
    )
    return visit.done("saved", f"/lessons/{visit.memory.lessons.adopt(id, text=None if is_unchanged else text).id}")


@router.get("/lessons/{id}")
def lesson(visit: CurrentVisit, id: int, page: int = 1) -> Response:
    found = visit.memory.lessons.get(id)
    situations = sorted(found.situations, key=lambda each: (each.retired, -each.wins - each.losses))
    return visit.page("lesson.html", lesson=found, page=page_of(situations, page))


@router.post("/lessons")
@once
def teach(visit: CurrentVisit, text: Typed = "", when: Typed = "", tool: Typed = "", error: Typed = "") -> Response:
    taught = visit.memory.lessons.add(text, when or None, tool=tool or None, error=error or None)
    if taught.status == "retired":  # Unlike a program, a person who types it again means to bring it back.
        taught = visit.memory.lessons.correct(taught.id, text)
    return visit.done("saved", f"/lessons/{taught.id}")


@router.post("/lessons/{id}")
@once
def correct(visit: CurrentVisit, id: int, text: Typed = "") -> Response:
    old = _as_shown(visit, id)
    new = visit.memory.lessons.correct(id, text)
    return visit.done("unchanged" if new == old else "saved", f"/lessons/{new.id}")


@router.post("/lessons/{id}/retire")
@once
def retire(visit: CurrentVisit, id: int, note: Typed = "") -> Response:
    visit.memory.lessons.retire(_as_shown(visit, id).id, note)
    return visit.done("retired")


@router.post("/lessons/{id}/triggers")
@once
def add_trigger(visit: CurrentVisit, id: int, trigger: Annotated[Trigger, Form()], when: Typed = "") -> Response:
    lesson = _as_shown(visit, id)
    when = conditions.checked(when) if trigger == "state" else storage.situation_text(checked_text(when, "a trigger"))
    with visit.memory._view.space.write() as tx:
        # Not `lessons.add`, to which a correction or a fix in the same words is another lesson.
        _, added = writer.teach(tx, lesson.text, when, "operator", kind=lesson.kind, trigger=trigger)
        writer.make_room(tx)
    return visit.done("saved" if added else "unchanged")


@router.post("/lessons/{id}/triggers/retire")
@once
def retire_trigger(visit: CurrentVisit, id: int, situation: int) -> Response:
    lesson = _as_shown(visit, id)
    live = [each.id for each in lesson.situations if not each.retired]
    if situation not in live or len(live) == 1:
        raise Stale("this lesson's triggers have changed since you opened the page")
    with visit.memory._view.space.write() as tx:
        storage.add_verdict(tx, situation, "retired", "by the operator", "operator")
        records.withdraw(tx, [lesson.id])
    return visit.done("removed")


def _as_shown(visit: Visit, id: int) -> Lesson:
    found = visit.memory.lessons.get(id)
    visit.require_unchanged((found.text, found.status == "retired"), "this lesson")
    return found
