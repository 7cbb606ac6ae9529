"""One run: what happened in it, and exactly what the model saw."""

from typing import Annotated, Any

from fastapi import APIRouter, Form
from fastapi.responses import Response

from hitherto.api.context import Context
from hitherto.server.inspector import charts, timeline
from hitherto.server.inspector.pages.activity import Verdicts, decisions_among
from hitherto.server.inspector.pagination import page_of
from hitherto.server.inspector.visit import CurrentVisit, Typed

TIER_HUES = {
    "instructions": "slate",
    "tools": "fog",
    "core": "teal",
    "rules": "mint",
    "facts": "olive",
    "summary": "blue",
    "decisions": "violet",
    "recall": "amber",
    "lessons": "rust",
    "live": "rose",
    "recent": "sky",
}

router = APIRouter()


@router.get("/runs/{id}")
def run(visit: CurrentVisit, id: int, page: int = 1) -> Response:
    found = visit.memory.run(id)
    entries = found.entries()
    return visit.page(
        "run.html",
        run=found,
        verdicts=Verdicts.of(visit.memory, id),
        page=page_of(timeline.steps(entries), page, 100),
        decisions=decisions_among(visit.memory, entries),
    )


@router.post("/runs/{id}/outcome")
def judge(visit: CurrentVisit, id: int, score: Annotated[float, Form()], note: Typed = "") -> Response:
    visit.memory.outcome(id, score, source="human", note=note)
    return visit.done("judged")


@router.get("/runs/{id}/prompt")
def prompt(visit: CurrentVisit, id: int, page: int = 1) -> Response:
    found = visit.memory.run(id)
    calls = page_of(found.prompts(), page, 1)
    shown = _described(calls.rows[0]) if calls.rows else None
    return visit.page("run_prompt.html", run=found, verdicts=Verdicts.of(visit.memory, id), calls=calls, prompt=shown)


@router.get("/preview")
def preview(visit: CurrentVisit, thread: str, budget: int = 8000) -> Response:
    context = visit.memory.thread(thread).context(budget, preview=True)
    return visit.page("preview.html", thread=thread, prompt=_described(context))


def _described(context: Context) -> dict[str, object]:
    explanation = context.explain()
    return {
        "explanation": explanation,
        "tiers": charts.segments(explanation.tiers, TIER_HUES, explanation.budget),
        "messages": [_message(each) for each in context.to_openai()],
    }


def _message(message: dict[str, Any]) -> tuple[str, str]:
    """A Chat Completions message as its role and its words. Media is named."""
    content = message.get("content") or ""
    lines = [part.get("text", f"[{part['type']}]") for part in content] if isinstance(content, list) else [content]
    lines += ["{name}({arguments})".format_map(call["function"]) for call in message.get("tool_calls", ())]
    return message["role"], "\n\n".join(filter(None, lines))
