"""Lessons, and their track records."""

from collections import Counter

from fastapi import APIRouter
from fastapi.responses import Response

from hitherto.server.inspector.pagination import page_of
from hitherto.server.inspector.visit import CurrentVisit, Typed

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
def adopt(visit: CurrentVisit, id: str, text: Typed = "") -> Response:
    is_unchanged = any(
        each.id == id and each.text.split() == text.split() for each in visit.memory.lessons.candidates()
    )
    return visit.done("saved", f"/lessons/{visit.memory.lessons.adopt(id, None if is_unchanged else text).id}")


@router.get("/lessons/{id}")
def lesson(visit: CurrentVisit, id: int, page: int = 1) -> Response:
    found = visit.memory.lessons.get(id)
    situations = sorted(found.situations, key=lambda each: (each.retired, -each.wins - each.losses))
    return visit.page("lesson.html", lesson=found, page=page_of(situations, page))


@router.post("/lessons")
def teach(visit: CurrentVisit, text: Typed = "", when: Typed = "", tool: Typed = "", error: Typed = "") -> Response:
    taught = visit.memory.lessons.add(text, when or None, tool=tool or None, error=error or None)
    return visit.done("saved", f"/lessons/{taught.id}")


@router.post("/lessons/{id}")
def correct(visit: CurrentVisit, id: int, text: Typed = "") -> Response:
    return visit.done("saved", f"/lessons/{visit.memory.lessons.correct(id, text).id}")


@router.post("/lessons/{id}/retire")
def retire(visit: CurrentVisit, id: int, note: Typed = "") -> Response:
    visit.memory.lessons.retire(id, note)
    return visit.done("retired")
