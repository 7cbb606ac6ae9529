"""Core, and its history."""

from fastapi import APIRouter
from fastapi.responses import Response

from hitherto.errors import Conflict, InvalidInput, NotFound
from hitherto.server.inspector import charts
from hitherto.server.inspector.forms import Typed
from hitherto.server.inspector.pagination import page_of
from hitherto.server.inspector.visit import CurrentVisit, once

router = APIRouter()


@router.get("/core")
def core(visit: CurrentVisit) -> Response:
    core = visit.memory.core
    latest = {edit.section: edit for edit in core.history()}
    used = len(core.render().encode())
    return visit.page(
        "core.html",
        sections=[latest[name] for name in core.sections()],
        used=used,
        most=core.max_bytes,
        meter=charts.segments({"bytes": used}, {"bytes": "teal"}, core.max_bytes),
    )


@router.post("/core")
@once
def write(visit: CurrentVisit, section: str = "", name: Typed = "", text: Typed = "") -> Response:
    """Change a `section`, or add one with that `name`."""
    now = visit.memory.core.sections().get(section or name, "")
    if section:
        visit.require_unchanged(now, f"the section {section!r}")
    elif now:
        raise Conflict(f"the section {name!r} already exists: add to it, or choose another name")
    elif not text:
        raise InvalidInput("a new section needs some text")
    if text == now:
        return visit.done("unchanged")
    visit.memory.core.write(section or name, text)
    return visit.done("saved" if text else "removed")


@router.get("/core/history")
def history(visit: CurrentVisit, page: int = 1) -> Response:
    texts: dict[str, str] = {}
    changes = []
    for edit in visit.memory.core.history():
        changes.append((edit, texts.get(edit.section, "")))
        texts[edit.section] = edit.text
    return visit.page("core_history.html", page=page_of(changes[::-1], page, 20), core=visit.memory.core.render())


@router.post("/core/history/{id}")
@once
def restore(visit: CurrentVisit, id: int) -> Response:
    core = visit.memory.core
    if all(edit.id != id for edit in core.history()):
        raise NotFound(f"core has no edit with id {id}")
    visit.require_unchanged(before := core.render(), "core")
    core.rollback(id)
    return visit.done("unchanged" if core.render() == before else "restored", "/core")
