"""The timeline of a thread, and what waits for the operator."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Form
from fastapi.responses import Response

from hitherto.api.memory import Memory
from hitherto.errors import NotFound
from hitherto.log import Entry
from hitherto.log.runs import RunRecord
from hitherto.oversight.decisions import Decision
from hitherto.oversight.outcomes import score_of, standing
from hitherto.server.inspector import timeline
from hitherto.server.inspector.pagination import page_of
from hitherto.server.inspector.visit import CurrentVisit, Typed

ENTRIES_READ = 400
MOMENTS_SHOWN = 20
TABS_SHOWN = 5

router = APIRouter()


@dataclass(frozen=True)
class Verdicts:
    """How a run ended, and the outcomes recorded for it."""

    record: RunRecord
    outcomes: list[Entry]
    score: float | None

    @classmethod
    def of(cls, memory: Memory, run_id: int) -> "Verdicts":
        run = memory.run(run_id)
        judged = run.outcomes()
        return cls(run.record(), standing(judged), score_of(judged))


def decisions_among(memory: Memory, entries: list[Entry]) -> dict[int, Decision]:
    return {each.id: memory.decision(each.id) for each in entries if each.kind == "decision" and not each.withdrawn}


def _most_active(memory: Memory, names: list[str]) -> list[str]:
    """The threads written to most recently. Only the ten oldest (long-lived agents) and ten newest are looked at."""

    def last_id(name: str) -> int:
        return max((entry.id for entry in memory.thread(name).entries(limit=1, latest=True)), default=0)

    return sorted({*names[:10], *names[-10:]}, key=last_id, reverse=True)[:TABS_SHOWN]


@router.get("/")
def activity(visit: CurrentVisit, thread: str = "", before: int | None = None) -> Response:
    memory = visit.memory
    names = memory.threads()
    waiting = {"approvals": memory.approvals(), "alerts": memory.alerts(), "pending": memory.changesets.list("pending")}
    if not names:
        return visit.page("no_activity.html", due=[], **waiting)
    if thread and thread not in names:
        raise NotFound(f"this space has no thread named {thread!r}")
    tabs = _most_active(memory, names)
    chosen = memory.thread(thread or tabs[0])
    entries = chosen.entries(before=before or None, limit=ENTRIES_READ, latest=True)
    found = timeline.moments(entries)
    may_go_on = len(entries) == ENTRIES_READ
    notable = {run.id for run in chosen.runs(before=before, limit=ENTRIES_READ) if run.status != "completed"}
    notable |= {entry.about_id for entry in entries if entry.kind == "outcome" and entry.about_id}
    # The limit may have cut the oldest group in two, so it is left for the next page.
    found = timeline.fold_idle(found[1:] if may_go_on and len(found) > 1 else found, notable)
    shown = found[-MOMENTS_SHOWN:]
    oldest = shown[0].entries if shown else entries
    return visit.page(
        "activity.html",
        threads=len(names),
        tabs=[name for name in names if name in tabs or name == chosen.name],
        thread=chosen.name,
        moments=shown[::-1],
        verdicts={
            each.run_id: Verdicts.of(memory, each.run_id) for each in shown if each.run_id and not each.idle_runs
        },
        decisions=decisions_among(memory, [entry for each in shown for entry in each.entries]),
        older=oldest[0].id if may_go_on or len(found) > len(shown) else None,
        is_latest=not before,
        due=chosen.decisions("due"),
        **waiting,
    )


@router.get("/threads")
def threads(visit: CurrentVisit, q: str = "", page: int = 1) -> Response:
    names = [name for name in reversed(visit.memory.threads()) if q.strip().casefold() in name.casefold()]
    return visit.page("choose.html", kind="thread", q=q, page=page_of(names, page))


@router.get("/spaces")
def spaces(visit: CurrentVisit, q: str = "", page: int = 1) -> Response:
    names = [name for name in visit.caller.spaces() if q.strip().casefold() in name.casefold()]
    return visit.page("choose.html", kind="space", q=q, page=page_of(names, page))


@router.post("/feedback")
def give_feedback(
    visit: CurrentVisit,
    thread: str,
    text: Typed = "",
    standing: Annotated[bool, Form()] = False,
    about: Annotated[int | None, Form()] = None,
) -> Response:
    visit.memory.thread(thread).feedback(text, standing=standing, about=about)
    return visit.done("feedback")


@router.post("/approvals/{id}")
def answer(visit: CurrentVisit, id: int, approved: Annotated[bool, Form()], note: Typed = "") -> Response:
    visit.memory.approve(id, approved, note=note)
    return visit.done("approved" if approved else "refused")


@router.post("/alerts/{id}")
def acknowledge(visit: CurrentVisit, id: int, note: Typed = "") -> Response:
    visit.memory.acknowledge(id, note)
    return visit.done("acknowledged")


@router.post("/decisions/{id}")
def resolve(visit: CurrentVisit, id: int, met: Annotated[bool, Form()], note: Typed = "") -> Response:
    visit.memory.resolve(id, met=met, note=note)
    return visit.done("resolved")
