"""What each consolidation changed, to approve or undo."""

from fastapi import APIRouter
from fastapi.responses import Response

from hitherto.server.inspector.pagination import page_of
from hitherto.server.inspector.visit import CurrentVisit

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
    return visit.page("consolidation.html", changeset=found, page=page_of(found.changes, page, 100))


@router.post("/consolidations/{id}/approve")
def approve(visit: CurrentVisit, id: int) -> Response:
    visit.memory.changesets.approve(id)
    return visit.done("applied")


@router.post("/consolidations/{id}/reject")
def reject(visit: CurrentVisit, id: int) -> Response:
    visit.memory.changesets.reject(id)
    return visit.done("rejected")


@router.post("/consolidations/{id}/undo")
def undo(visit: CurrentVisit, id: int) -> Response:
    visit.memory.undo(id)
    return visit.done("undone")
