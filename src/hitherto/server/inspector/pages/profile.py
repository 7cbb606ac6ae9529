"""What is known of the space's person."""

from fastapi import APIRouter
from fastapi.responses import Response

from hitherto.server.inspector.pagination import page_of
from hitherto.server.inspector.visit import CurrentVisit

router = APIRouter()


@router.get("/profile")
def profile(visit: CurrentVisit, page: int = 1) -> Response:
    found = visit.memory.profile()
    return visit.page("profile.html", page=page_of(found.facts, page), remarks=found.remarks)
