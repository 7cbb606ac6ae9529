"""The timeline of a thread."""

from typing import Annotated

from fastapi import APIRouter, Form
from fastapi.responses import Response

from hitherto.api.memory import Memory
from hitherto.errors import NotFound
from hitherto.log import threads as stored_threads
from hitherto.server.inspector import health, history, timeline
from hitherto.server.inspector.forms import Ticked, Typed
from hitherto.server.inspector.pages import waiting
from hitherto.server.inspector.pages.rules import require_new
from hitherto.server.inspector.pagination import page_of
from hitherto.server.inspector.timeline import Moment
from hitherto.server.inspector.verdicts import Verdicts, decisions_among, prompted_among, requests_among
from hitherto.server.inspector.visit import CurrentVisit, once, spaces_of

TABS_SHOWN = 5

router = APIRouter()


def _most_active(memory: Memory, names: list[str]) -> list[str]:
    """The threads written to most recently. Only the ten oldest (long-lived agents) and ten newest are looked at."""

    def last_id(name: str) -> int:
        thread = memory.thread(name)
        last = [entry.id for entry in thread.entries(limit=1, latest=True)] + [run.id for run in thread.runs(limit=1)]
        return max(last, default=0)

    return sorted({*names[:10], *names[-10:]}, key=last_id, reverse=True)[:TABS_SHOWN]


@router.get("/")
def activity(
    visit: CurrentVisit, thread: str = "", before: int | None = None, after: int | None = None, on: str = ""
) -> Response:
    memory = visit.memory
    if not (names := memory.threads()):
        return visit.page("no_activity.html", waiting=waiting.find(memory))
    if thread and thread not in names:
        raise NotFound(f"this space has no thread named {thread!r}")
    tabs = _most_active(memory, names)
    thread = thread or tabs[0]
    with memory._view.space.read() as tx:
        thread_id = stored_threads.find(tx, thread)
        before = history.first_id_after(tx, thread_id, visit.day(on)[1]) if on else before
        stretch = history.read(tx, thread_id, before, after)
        moments = [item for item in stretch.items if isinstance(item, Moment)]
        shown = [entry for moment in moments for entry in moment.entries]
        requests, decisions = requests_among(tx, shown), decisions_among(tx, shown)
        verdicts = {each.run_id: Verdicts.of(tx, each.run_id) for each in moments if each.run_id}
        prompted, concerns = prompted_among(tx, verdicts), list(health.concerns(tx, thread_id))
    return visit.page(
        "activity.html",
        threads=len(names),
        tabs=[name for name in names if name in tabs or name == thread],
        thread=thread,
        on=on,
        stretch=stretch,
        steps={moment.id: timeline.steps(moment.entries, requests) for moment in moments},
        verdicts=verdicts,
        prompted=prompted,
        decisions=decisions,
        concerns=concerns,
        waiting=waiting.find(memory),
    )


@router.get("/threads")
def threads(visit: CurrentVisit, q: str = "", page: int = 1) -> Response:
    names = [name for name in reversed(visit.memory.threads()) if q.strip().casefold() in name.casefold()]
    return visit.page("choose.html", kind="thread", q=q, page=page_of(names, page))


@router.get("/spaces")
def spaces(visit: CurrentVisit, q: str = "", page: int = 1) -> Response:
    names = [name for name in spaces_of(visit.caller) if q.strip().casefold() in name.casefold()]
    return visit.page("choose.html", kind="space", q=q, page=page_of(names, page))


@router.post("/feedback")
@once
def give_feedback(
    visit: CurrentVisit,
    thread: str,
    text: Typed = "",
    standing: Ticked = False,
    about: Annotated[int | None, Form()] = None,
) -> Response:
    if thread not in visit.memory.threads():
        raise NotFound(f"this space has no thread named {thread!r}")
    if standing:
        require_new(visit.memory, text, thread)
    visit.memory.thread(thread).feedback(text, standing=standing, about=about)
    return visit.done("standing" if standing else "feedback")
