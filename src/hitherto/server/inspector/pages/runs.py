"""One run: what happened in it, and exactly what the model saw."""

import json
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Form
from fastapi.responses import Response

from hitherto.api.context import Context
from hitherto.api.memory import Memory
from hitherto.api.run import RunPrompts
from hitherto.context import records
from hitherto.context.frame import Frame
from hitherto.errors import BudgetTooSmall, NotFound
from hitherto.log import messages, threads
from hitherto.log.parts import Call, text_of
from hitherto.server.inspector import charts, links, timeline
from hitherto.server.inspector.forms import Typed
from hitherto.server.inspector.pagination import page_of
from hitherto.server.inspector.verdicts import Verdicts, decisions_among, requests_among
from hitherto.server.inspector.visit import CurrentVisit, Visit, once

DEFAULT_BUDGET = 8000
TIER_HUES = {
    "instructions": "slate",
    "tools": "fog",
    "core": "teal",
    "rules": "mint",
    "facts": "olive",
    "summary": "blue",
    "today": "sand",
    "conversations": "navy",
    "said": "red",
    "things": "brown",
    "numbers": "cyan",
    "decisions": "violet",
    "recall": "amber",
    "documents": "green",
    "lessons": "rust",
    "live": "rose",
    "recent": "sky",
}

router = APIRouter()


@router.get("/runs/{id}")
def run(visit: CurrentVisit, id: int, page: int = 1) -> Response:
    found = visit.memory.run(id)
    entries = found.entries()
    with visit.memory._view.space.read() as tx:
        steps, decisions = timeline.steps(entries, requests_among(tx, entries)), decisions_among(tx, entries)
    return visit.page(
        "run.html",
        run=found,
        verdicts=_verdicts(visit.memory, id),
        page=page_of(steps, page, 100),
        decisions=decisions,
        waiting=[each for each in (*visit.memory.approvals(), *visit.memory.alerts()) if each.run_id == id],
    )


@router.post("/runs/{id}/outcome")
@once
def judge(visit: CurrentVisit, id: int, score: Annotated[float, Form()], note: Typed = "") -> Response:
    earlier = _verdicts(visit.memory, id).by_person
    visit.require_unchanged(earlier and earlier.id, "the judgement of this run")
    visit.memory.outcome(id, score, source="human", note=note)
    return visit.done("judged")


@router.get("/runs/{id}/prompt")
def prompt(visit: CurrentVisit, id: int, page: int = 1) -> Response:
    found = visit.memory.run(id)
    calls = page_of(RunPrompts(found), page, 1)
    shown = _described(visit, calls.rows[0]) if calls.rows else None
    return visit.page("run_prompt.html", run=found, verdicts=_verdicts(visit.memory, id), calls=calls, prompt=shown)


@router.get("/preview")
def preview(visit: CurrentVisit, thread: str, budget: int | None = None) -> Response:
    """With the budget, instructions and tools of the thread's last prompt."""
    with visit.memory._view.space.read() as tx:
        if not (thread_id := threads.find(tx, thread)):
            raise NotFound(f"this space has no thread named {thread!r}")
        last = Frame(records.steps(tx, records.latest_id(tx, thread_id)))
    usual = last.steps[-1].budget if last.steps else None
    instructions, tools = last.latest("instructions"), json.loads(last.latest("tools") or "[]")
    build = partial(visit.memory.thread(thread).context, instructions=instructions, tools=tools, preview=True)
    shortfall = ""
    try:
        context = build((usual or DEFAULT_BUDGET) if budget is None else budget)
    except BudgetTooSmall as error:
        if budget is not None:
            raise
        context, shortfall = build(2 * error.needed), str(error)
    shown = _described(visit, context)
    return visit.page("preview.html", thread=thread, usual=usual, shortfall=shortfall, prompt=shown)


def _verdicts(memory: Memory, run_id: int) -> Verdicts:
    with memory._view.space.read() as tx:
        return Verdicts.of(tx, run_id)


def _described(visit: Visit, context: Context) -> dict[str, object]:
    explanation = context.explain()
    return {
        "explanation": explanation,
        "sources": links.by_id(visit, {each.source_id for each in explanation.included if each.source_id}),
        "tiers": charts.segments(explanation.tiers, TIER_HUES, explanation.budget),
        "messages": [_message(each) for each in context.to_openai()],
    }


def _message(message: dict[str, Any]) -> tuple[str, str]:
    """A Chat Completions message as its role and its words. Media is named."""
    content = message.get("content") or ""
    lines = [part.get("text", f"[{part['type']}]") for part in content] if isinstance(content, list) else [content]
    lines += [text_of([part]) for part in messages.read(message)[1] if isinstance(part, Call)]
    return message["role"], "\n\n".join(filter(None, lines))
