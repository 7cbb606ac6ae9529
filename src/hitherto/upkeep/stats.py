"""What a space holds, and what it has cost and achieved, by the day."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from sqlalchemy import func

from hitherto.consolidation.tables import changesets
from hitherto.context.tables import prompts
from hitherto.kinds import Kind
from hitherto.log import Entry, entries
from hitherto.log.tables import entries as log
from hitherto.log.tables import threads
from hitherto.models import usage as meter
from hitherto.models.tables import usage
from hitherto.oversight import outcomes, settings
from hitherto.store import Tx, schema


@dataclass
class Spend:
    """Model calls for one purpose. `cost` is in US dollars, and leaves out models that have no listed price."""

    calls: int = 0
    failures: int = 0
    input_tokens: int = 0
    cached_tokens: int = 0
    output_tokens: int = 0
    cost: float = 0.0
    unpriced: int = 0
    """The calls that used tokens and have no listed price, which `cost` leaves out."""


@dataclass
class Day:
    date: str
    """In UTC, as 2026-03-02."""
    spend: dict[str, Spend] = field(default_factory=dict)
    """By purpose. `agent` is the caller's own model, as far as its usage was reported."""
    entries: int = 0
    prompts: int = 0
    tiers: dict[str, int] = field(default_factory=dict)
    """The mean tokens that each tier took in that day's prompts."""
    good_outcomes: int = 0
    bad_outcomes: int = 0
    mean_outcome: float | None = None


@dataclass(frozen=True)
class Stats:
    """What a space holds, and what it has cost."""

    sizes: dict[str, int]
    """What each tier holds now."""
    days: list[Day]
    """Oldest first, without those on which nothing happened."""
    tokens_today: int
    """What hitherto's own calls have spent of `daily_tokens`."""
    daily_tokens: int
    pending: list[int]
    """The changesets that wait for approval."""
    flagged: list[int]


def _days(tx: Tx, count: int) -> list[Day]:
    start = tx.now.replace(hour=0, minute=0, second=0, microsecond=0) - timedelta(days=count - 1)
    days: dict[str, Day] = {}

    def day_of(moment: datetime) -> Day:
        date = moment.date().isoformat()
        return days.get(date) or days.setdefault(date, Day(date))

    for row in tx.execute(tx.select(usage).where(usage.c.at >= start)):
        spend = day_of(row.at).spend.setdefault(row.purpose, Spend())
        spend.calls += 1
        spend.failures += row.error is not None
        spend.input_tokens += row.input_tokens
        spend.cached_tokens += row.cached_tokens
        spend.output_tokens += row.output_tokens
        spend.cost += row.cost or 0
        spend.unpriced += row.cost is None and row.input_tokens + row.output_tokens > 0
    logged = schema.Day(log.c.at)
    by_day = tx.select(log, logged, func.count()).where(log.c.at >= start).group_by(logged)
    for name, number in tx.execute(by_day):
        days.setdefault(name, Day(name)).entries = number
    tokens: dict[str, Counter[str]] = defaultdict(Counter)
    for row in tx.execute(tx.select(prompts, prompts.c.at, prompts.c.bill).where(prompts.c.at >= start)):
        day_of(row.at).prompts += 1
        tokens[day_of(row.at).date].update(row.bill["tiers"])
    is_outcome = (log.c.kind == "outcome", log.c.at >= start, entries.LIVE)
    judged: dict[str, list[Entry]] = defaultdict(list)
    for entry in outcomes.standing(entries.find(tx, *is_outcome, payloads=False)):
        judged[day_of(entry.at).date].append(entry)
    for date, day in days.items():
        day.tiers = {tier: round(total / day.prompts) for tier, total in tokens[date].items()}
        day.good_outcomes = sum(entry.data["score"] > 0 for entry in judged[date])
        day.bad_outcomes = sum(entry.data["score"] < 0 for entry in judged[date])
        day.mean_outcome = outcomes.score_of(judged[date])
    return [days[date] for date in sorted(days)]


def read(tx: Tx, kinds: Sequence[Kind], days: int) -> Stats:
    ids = tx.select(changesets, changesets.c.id).order_by(changesets.c.id)
    return Stats(
        {"threads": tx.count(threads), "entries": tx.count(log)}
        | {name: size for kind in kinds for name, size in kind.sizes(tx).items()},
        _days(tx, days),
        meter.spent_today(tx, by_agent=False),
        settings.read(tx).daily_tokens,
        list(tx.execute(ids.where(changesets.c.status == "pending")).scalars()),
        list(tx.execute(ids.where(changesets.c.flag.is_not(None))).scalars()),
    )
