"""Tokens, cost and outcomes, by the day."""

from collections.abc import Callable, Mapping
from datetime import timedelta
from typing import Annotated

from fastapi import APIRouter, Query
from fastapi.responses import Response

from hitherto.server.inspector import charts
from hitherto.server.inspector.pages.runs import TIER_HUES
from hitherto.server.inspector.visit import CurrentVisit
from hitherto.upkeep.stats import Day

_PURPOSE_HUES = {"agent": "teal"}

router = APIRouter()


@router.get("/trends")
def trends(visit: CurrentVisit, days: Annotated[int, Query(ge=1, le=366)] = 30) -> Response:
    stats, today = visit.memory.stats(days), visit.memory.now().date()
    busy = {day.date: day for day in stats.days}
    dates = [today - timedelta(days=ago) for ago in reversed(range(days))]

    def chart(
        values: Callable[[Day], Mapping[str, float]],
        hues: Mapping[str, str],
        label: Callable[[float], str] = charts.compact,
    ) -> charts.Chart:
        return charts.by_day({date: values(busy.get(str(date), Day(str(date)))) for date in dates}, hues, label)

    return visit.page(
        "trends.html",
        days=days,
        stats=stats,
        spends=[spend for day in stats.days for spend in day.spend.values()],
        outcomes=chart(
            lambda day: {"good": day.good_outcomes, "bad": day.bad_outcomes}, {"good": "green", "bad": "red"}
        ),
        prompts=chart(lambda day: day.tiers, TIER_HUES),
        tokens=chart(lambda day: {n: s.input_tokens + s.output_tokens for n, s in day.spend.items()}, _PURPOSE_HUES),
        cost=chart(
            lambda day: {n: s.cost for n, s in day.spend.items()}, _PURPOSE_HUES, lambda top: f"${charts.compact(top)}"
        ),
    )
