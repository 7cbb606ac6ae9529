"""What the operator keeps in every prompt: core, and the standing instructions."""

from fastapi import APIRouter
from fastapi.responses import Response

from hitherto.errors import Conflict, NotFound
from hitherto.server.inspector import charts
from hitherto.server.inspector.pagination import page_of
from hitherto.server.inspector.visit import CurrentVisit, Typed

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
def write(visit: CurrentVisit, section: str = "", seen: int = 0, name: Typed = "", text: Typed = "") -> Response:
    """`seen` is the edit that the form showed, so that a stale form cannot overwrite a newer one."""
    section = section or name
    edits = visit.memory.core.history(section)
    if edits and edits[-1].text and edits[-1].id != seen:
        state = "was changed while you were editing it" if seen else "already exists"
        raise Conflict(f"the section {section!r} {state}: open it again and add your changes")
    visit.memory.core.write(section, text)
    return visit.done("saved")


@router.get("/core/history")
def history(visit: CurrentVisit, page: int = 1) -> Response:
    texts: dict[str, str] = {}
    changes = []
    for edit in visit.memory.core.history():
        changes.append((edit, texts.get(edit.section, "")))
        texts[edit.section] = edit.text
    return visit.page("core_history.html", page=page_of(changes[::-1], page, 20))


@router.post("/core/history/{id}")
def restore(visit: CurrentVisit, id: int) -> Response:
    visit.memory.core.rollback(id)
    return visit.done("restored", "/core")


@router.get("/rules")
def rules(visit: CurrentVisit) -> Response:
    return visit.page("rules.html", rules=visit.memory.rules.list(), threads=visit.memory.threads())


@router.post("/rules")
def add_rule(visit: CurrentVisit, text: Typed = "", thread: Typed = "") -> Response:
    if thread and thread not in visit.memory.threads():
        raise NotFound(f"this space has no thread named {thread!r}")
    visit.memory.rules.add(text, thread or None)
    return visit.done("saved")


@router.post("/rules/{id}")
def reword(visit: CurrentVisit, id: int, text: Typed = "") -> Response:
    rules = visit.memory.rules
    old = next((rule for rule in rules.list() if rule.id == id), None)
    if old is None:
        raise NotFound(f"standing instruction {id} is no longer in force")
    # Add before revoking, so that every prompt holds at least one of the two.
    rules.add(text, old.thread, until=old.until)
    rules.revoke(id)
    return visit.done("saved")


@router.post("/rules/{id}/revoke")
def revoke(visit: CurrentVisit, id: int) -> Response:
    visit.memory.rules.revoke(id)
    return visit.done("revoked")
