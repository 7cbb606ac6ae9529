"""What each consolidation changed, to approve or undo."""

from collections.abc import Sequence

from fastapi import APIRouter
from fastapi.responses import Response

from hitherto.api.memory import Memory
from hitherto.facts.timeline import key
from hitherto.kinds import Change
from hitherto.server.inspector.pagination import page_of
from hitherto.server.inspector.visit import CurrentVisit, once

SHOWN = 20

router = APIRouter()


@router.get("/consolidations")
def consolidations(visit: CurrentVisit, before: int | None = None) -> Response:
    found = visit.memory.changesets.list(before=before, limit=SHOWN + 1)
    older = found[SHOWN - 1].id if len(found) > SHOWN else None
    return visit.page("consolidations.html", changesets=found[:SHOWN], older=older, is_latest=before is None)


@router.get("/consolidations/{id}")
def consolidation(visit: CurrentVisit, id: int, page: int = 1) -> Response:
    found = visit.memory.changesets.get(id)
    shown = page_of(found.changes, page, 100)
    lasting = _lasting(visit.memory, shown.rows) if found.status == "undone" else []
    return visit.page("consolidation.html", changeset=found, page=shown, lasting=lasting)


@router.post("/consolidations/{id}/approve")
@once
def approve(visit: CurrentVisit, id: int) -> Response:
    visit.memory.changesets.approve(id)
    return visit.done("applied")


@router.post("/consolidations/{id}/reject")
@once
def reject(visit: CurrentVisit, id: int) -> Response:
    visit.memory.changesets.reject(id)
    return visit.done("rejected")


@router.post("/consolidations/{id}/undo")
@once
def undo(visit: CurrentVisit, id: int) -> Response:
    undone = visit.memory.undo(id)
    return visit.done("outlived" if _lasting(visit.memory, undone.changes) else "undone")


def _lasting(memory: Memory, undone: Sequence[Change]) -> list[Change]:
    """The changes whose effect is still there, because a later edit built on it or something else says the same."""
    sections = memory.core.sections()
    known = {(key(f"{each.subject} / {each.attribute}"), str(each.value)) for each in memory.facts.list()}
    taught = {each.text for each in memory.lessons.list() if each.status != "retired"}

    def lasts(change: Change) -> bool:
        if change.kind == "core":
            texts = (change.before, change.after, sections.get(change.name, ""))
            before, after, now = (set(filter(str.strip, text.splitlines())) for text in texts)
            stays = any(added.strip(" .") in line for added in after - before for line in now - before)
            return stays or bool(before - after - now)
        if change.kind == "fact" and change.action in ("added", "replaced"):
            return (key(change.name), change.after) in known
        return change.kind == "lesson" and change.action == "added" and change.after in taught

    return list(filter(lasts, undone))
