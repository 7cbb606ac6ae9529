"""Erasure in three steps: choose, see what would go, confirm. The text to erase is never put in an address."""

from dataclasses import replace

from fastapi import APIRouter, Depends
from fastapi.responses import Response

from hitherto.api.memory import Memory
from hitherto.api.upkeep import Receipt
from hitherto.errors import InvalidInput
from hitherto.forgetting.erasure import Selection
from hitherto.log.needle import Needle
from hitherto.oversight import rules
from hitherto.server.access import needs
from hitherto.server.inspector import losses
from hitherto.server.inspector.forms import Ticked, Typed
from hitherto.server.inspector.visit import CurrentVisit, Visit, once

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
        return _preview(visit, _by_id(visit.memory, entry, fact, lesson), "")
    return visit.page("erase.html", threads=visit.memory.threads())


@router.post("/erase")
@once
def erase(
    visit: CurrentVisit,
    entry: int = 0,
    fact: int = 0,
    lesson: int = 0,
    text: Typed = "",
    thread: Typed = "",
    confirmed: Ticked = False,
) -> Response:
    if not (entry or fact or lesson or text or thread):
        raise InvalidInput("type the text to erase, or the name of a thread")
    chosen = _by_id(visit.memory, entry, fact, lesson)
    chosen = replace(chosen, needle=Needle(text) if text else None, thread=thread or None)
    if not confirmed:
        return _preview(visit, chosen, text)
    _erase(visit.memory, chosen, text, dry_run=True)
    if not visit.has_seen(losses.of(visit.memory._view, chosen).gist):
        return _preview(visit, chosen, text, is_stale=True)
    receipt = _erase(visit.memory, chosen, text, dry_run=False)
    return visit.page("erased.html", receipt=receipt, reach=_reach(receipt))


def _by_id(memory: Memory, entry: int, fact: int, lesson: int) -> Selection:
    with memory._view.space.read() as tx:
        ids = [entry, *rules.earlier_wordings(tx, entry)] if entry else []
    return Selection(None, ids, {"facts": [fact] if fact else [], "lessons": [lesson] if lesson else []})


def _erase(memory: Memory, chosen: Selection, text: str, *, dry_run: bool) -> Receipt:
    ids = {name: given or None for name, given in {"entries": chosen.entries, **chosen.named}.items()}
    return memory.erase(text or None, **ids, thread=chosen.thread, everything=False, dry_run=dry_run)


def _reach(receipt: Receipt) -> list[tuple[int, str, str]]:
    return [(len(ids), *names) for field, names in _REACH.items() if (ids := getattr(receipt, field))]


def _preview(visit: Visit, chosen: Selection, text: str, *, is_stale: bool = False) -> Response:
    receipt = _erase(visit.memory, chosen, text, dry_run=True)
    return visit.page(
        "erase_preview.html",
        409 if is_stale else 200,
        reach=_reach(receipt),
        losses=losses.of(visit.memory._view, chosen),
        typed={"text": text, "thread": chosen.thread},
        ids={name: visit.request.query_params.get(name) for name in ("entry", "fact", "lesson")},
        is_stale=is_stale,
    )
