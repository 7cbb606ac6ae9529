"""Erasure in three steps: choose, see what would go, confirm. The text to erase is never put in an address."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends
from fastapi.responses import Response

from hitherto.api.upkeep import Receipt
from hitherto.errors import InvalidInput
from hitherto.forgetting.erasure import Selection
from hitherto.log.needle import Needle
from hitherto.oversight import rules
from hitherto.server.access import needs
from hitherto.server.inspector import losses
from hitherto.server.inspector.forms import Ticked, Typed
from hitherto.server.inspector.visit import CurrentVisit, Visit, once

_KINDS = {"entry": "entries", "fact": "facts", "lesson": "lessons", "document": "documents"}
_REACH = {
    "entries": ("entry", "entries"),
    "facts": ("statement of a fact", "statements of facts"),
    "lessons": ("lesson", "lessons"),
    "situations": ("trigger of a lesson", "triggers of lessons"),
    "documents": ("document", "documents"),
    "summaries": ("summary", "summaries"),
    "core_edits": ("edit of core", "edits of core"),
    "prompts": ("stored prompt", "stored prompts"),
    "threads": ("thread", "threads"),
}

router = APIRouter(dependencies=[Depends(needs("operator"))])


def _ids(entry: int = 0, fact: int = 0, lesson: int = 0, document: int = 0) -> dict[str, int]:
    return {name: id_ for name, id_ in zip(_KINDS, (entry, fact, lesson, document), strict=True) if id_}


Ids = Annotated[dict[str, int], Depends(_ids)]


@router.get("/erase")
def choose(visit: CurrentVisit, ids: Ids) -> Response:
    if ids:
        return _review(visit, ids, "", "", confirmed=False)
    return visit.page("erase.html", threads=visit.memory.threads())


@router.post("/erase")
@once
def erase(visit: CurrentVisit, ids: Ids, text: Typed = "", thread: Typed = "", confirmed: Ticked = False) -> Response:
    if not (ids or text or thread):
        raise InvalidInput("type the text to erase, or the name of a thread")
    return _review(visit, ids, text, thread, confirmed=confirmed)


def _review(visit: Visit, ids: dict[str, int], text: str, thread: str, *, confirmed: bool) -> Response:
    """Erases only if the operator has confirmed a preview of these very losses. Otherwise it shows one."""
    memory, named = visit.memory, {_KINDS[name]: [id_] for name, id_ in ids.items()}
    if "entry" in ids:
        with memory._view.space.read() as tx:
            named["entries"] += rules.earlier_wordings(tx, ids["entry"])
    arguments: dict[str, Any] = {"matching": text or None, "thread": thread or None, **named}
    receipt = memory.erase(**arguments, dry_run=True)
    chosen = Selection(Needle(text) if text else None, named.pop("entries", ()), named, thread or None)
    found = losses.of(memory._view, chosen, receipt.documents)
    if confirmed and visit.has_seen(found.gist):
        receipt = memory.erase(**arguments)
        return visit.page("erased.html", receipt=receipt, reach=_reach(receipt))
    shown = {"reach": _reach(receipt), "losses": found, "ids": ids, "typed": {"text": text, "thread": thread}}
    return visit.page("erase_preview.html", 409 if confirmed else 200, is_stale=confirmed, **shown)


def _reach(receipt: Receipt) -> list[tuple[int, str, str]]:
    return [(len(ids), *names) for field, names in _REACH.items() if (ids := getattr(receipt, field))]
