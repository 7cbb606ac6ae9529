"""Erasure in three steps: choose, see what would go, confirm. The text to erase is never put in an address."""

from typing import Annotated

from fastapi import APIRouter, Depends, Form
from fastapi.responses import Response

from hitherto.server.access import needs
from hitherto.server.inspector.visit import CurrentVisit, Typed, Visit

ENTRIES_SHOWN = 20
_REACH = {
    "entries": ("entry", "entries"),
    "facts": ("statement of a fact", "statements of facts"),
    "lessons": ("lesson", "lessons"),
    "situations": ("situation of a lesson", "situations of lessons"),
    "summaries": ("summary", "summaries"),
    "core_edits": ("edit of core", "edits of core"),
    "prompts": ("stored prompt", "stored prompts"),
    "threads": ("thread", "threads"),
}

router = APIRouter(dependencies=[Depends(needs("operator"))])


@router.get("/erase")
def choose(visit: CurrentVisit, entry: int = 0, fact: int = 0, lesson: int = 0) -> Response:
    if entry or fact or lesson:
        return _erase(visit, "", "", entry, fact, lesson, confirmed=False)
    return visit.page("erase.html", threads=visit.memory.threads())


@router.post("/erase")
def erase(
    visit: CurrentVisit,
    text: Typed = "",
    thread: Annotated[str, Form()] = "",
    entry: Annotated[int, Form()] = 0,
    fact: Annotated[int, Form()] = 0,
    lesson: Annotated[int, Form()] = 0,
    confirmed: Annotated[bool, Form()] = False,
) -> Response:
    return _erase(visit, text, thread, entry, fact, lesson, confirmed=confirmed)


def _erase(visit: Visit, text: str, thread: str, entry: int, fact: int, lesson: int, *, confirmed: bool) -> Response:
    memory = visit.memory
    receipt = memory.erase(
        text or None,
        entries=entry or None,
        facts=fact or None,
        lessons=lesson or None,
        thread=thread or None,
        dry_run=not confirmed,
    )
    reach = [(len(ids), *names) for field, names in _REACH.items() if (ids := getattr(receipt, field))]
    if confirmed:
        return visit.page("erased.html", receipt=receipt, reach=reach)
    going = set(receipt.facts)
    facts, lessons = memory.facts.history() if going else [], memory.lessons.list() if receipt.lessons else []
    return visit.page(
        "erase_preview.html",
        receipt=receipt,
        reach=reach,
        chosen={"text": text, "thread": thread, "entry": entry, "fact": fact, "lesson": lesson},
        entries=[memory.entry(id_) for id_ in receipt.entries[:ENTRIES_SHOWN]],
        facts=[each for each in facts if going.intersection(each.statement_ids)][:ENTRIES_SHOWN],
        lessons=[each for each in lessons if each.id in receipt.lessons][:ENTRIES_SHOWN],
    )
