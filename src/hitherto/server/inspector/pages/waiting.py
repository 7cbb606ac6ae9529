"""What waits for the operator, in every thread of the space, and the answers to it."""

from fastapi import APIRouter
from fastapi.responses import Response

from hitherto.api.memory import Memory
from hitherto.consolidation.changesets import Changeset
from hitherto.log import Entry, entries
from hitherto.oversight import decisions
from hitherto.oversight.decisions import Decision
from hitherto.server.inspector.forms import Ticked, Typed
from hitherto.server.inspector.pagination import page_of
from hitherto.server.inspector.visit import CurrentVisit, once

router = APIRouter()


def find(memory: Memory) -> list[Entry | Changeset | Decision]:
    """What holds the agent up comes first."""
    with memory._view.space.read() as tx:
        due = decisions.find(tx, None, "due", limit=None, newest=False)
    return [*memory.approvals(), *memory.alerts(), *memory.changesets.list("pending", limit=entries.ALL), *due]


@router.get("/waiting")
def waiting(visit: CurrentVisit, page: int = 1) -> Response:
    return visit.page("waiting.html", page=page_of(find(visit.memory), page))


@router.post("/approvals/{id}")
@once
def answer(visit: CurrentVisit, id: int, approved: Ticked, note: Typed = "") -> Response:
    visit.memory.approve(id, approved, note=note)
    return visit.done("approved" if approved else "refused")


@router.post("/alerts/{id}")
@once
def acknowledge(visit: CurrentVisit, id: int, note: Typed = "") -> Response:
    visit.memory.acknowledge(id, note)
    return visit.done("acknowledged")


@router.post("/decisions/{id}")
@once
def resolve(visit: CurrentVisit, id: int, met: Ticked, note: Typed = "") -> Response:
    made = visit.memory.decision(id)
    visit.require_unchanged((made.status == "met", made.status == "missed", made.note), "the verdict on this decision")
    visit.memory.resolve(id, met=met, note=note)
    return visit.done("resolved")
