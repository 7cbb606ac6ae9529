"""The standing instructions."""

from dataclasses import replace

from fastapi import APIRouter
from fastapi.responses import Response

from hitherto.api.memory import Memory
from hitherto.context import records
from hitherto.errors import Conflict, NotFound
from hitherto.log import Entry, entries
from hitherto.oversight import rules
from hitherto.server.inspector.forms import Stale, Typed
from hitherto.server.inspector.visit import CurrentVisit, once
from hitherto.store import Tx

router = APIRouter()


@router.get("/rules")
def in_force(visit: CurrentVisit) -> Response:
    return visit.page("rules.html", rules=visit.memory.rules.list(), threads=visit.memory.threads())


@router.post("/rules")
@once
def add(visit: CurrentVisit, text: Typed = "", thread: Typed = "") -> Response:
    if thread and thread not in visit.memory.threads():
        raise NotFound(f"this space has no thread named {thread!r}")
    require_new(visit.memory, text, thread or None)
    visit.memory.rules.add(text, thread or None)
    return visit.done("saved")


@router.post("/rules/{id}")
@once
def reword(visit: CurrentVisit, id: int, text: Typed = "") -> Response:
    view = visit.memory._view
    with view.space.write() as tx:
        old = _in_force(tx, id)
        if text == old.text:
            return visit.done("unchanged")
        # `about_id` ties the wordings together, so that erasing an instruction finds its earlier ones.
        new = replace(rules.draft(tx, text, old.thread_id, rules.describe(old).until), about_id=id)
        view.append(tx, [new, rules.revocation(tx, id)])
        records.withdraw(tx, [id])
    return visit.done("saved")


@router.post("/rules/{id}/revoke")
@once
def revoke(visit: CurrentVisit, id: int) -> Response:
    with visit.memory._view.space.read() as tx:
        _in_force(tx, id)
    visit.memory.rules.revoke(id)
    return visit.done("revoked")


def require_new(memory: Memory, text: str, thread: str | None) -> None:
    """A second copy would stay in force after the first was revoked."""
    if any(rule.text == text and rule.thread in (None, thread) for rule in memory.rules.list()):
        raise Conflict("an instruction in those words is already in force")


def _in_force(tx: Tx, id: int) -> Entry:
    rule = entries.get(tx, id, "rule")
    if all(each.id != id for each in rules.in_force(tx)):
        raise Stale("that instruction has been reworded or has ended since you opened the page. These are in force now")
    return rule
