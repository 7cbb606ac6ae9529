"""Notices an agent that is failing or has stopped waking, which it cannot report itself."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from itertools import pairwise, takewhile
from statistics import median_low

from sqlalchemy import func

from hitherto.errors import ThreadBusy
from hitherto.log import entries, runs
from hitherto.log.runs import RunRecord
from hitherto.log.tables import entries as log
from hitherto.log.tables import runs as runs_table
from hitherto.store import Tx

RUNS_READ = 200
THREADS_READ = 20
NEWS_FOR = timedelta(days=14)
"""After this, an agent is taken to have been switched off on purpose, and only its own thread's page says so."""
_LEAST_RUNS = 5
_LEAST_SILENCE = timedelta(minutes=5)
_RUN = runs_table.c


@dataclass(frozen=True)
class Concern:
    last: RunRecord
    failures: int
    """How many of the latest runs in a row crashed or logged an error."""
    error: str
    every: timedelta | None
    """How often it used to wake, if it has stopped."""


def settled(tx: Tx, run: RunRecord) -> RunRecord:
    """A run whose process was killed is stored as running until the thread is next written to."""
    with suppress(ThreadBusy):
        if run.status == "running" and runs.check_lease(tx, run.thread_id, None):
            return replace(run, status="interrupted")
    return run


def missed_rhythm(starts: Sequence[datetime], now: datetime) -> timedelta | None:
    """The usual time between wake-ups, if there is one and the agent has been silent for much longer."""
    if len(starts) < _LEAST_RUNS:
        return None
    gaps = sorted(later - earlier for earlier, later in pairwise(starts))
    usual = median_low(gaps)
    is_regular = sum(abs(gap - usual) < usual / 5 for gap in gaps) > len(gaps) / 2
    # One long gap was an outage. Two are a habit, such as resting at night.
    return usual if is_regular and now - starts[-1] > max(3 * usual, 1.2 * gaps[-2], _LEAST_SILENCE) else None


def concerns(tx: Tx, thread_id: int = 0) -> Iterator[Concern]:
    """About one thread, and the others that ran most often or crashed of late."""
    lately = tx.select(runs_table, _RUN.thread_id).where(_RUN.started_at > tx.now - NEWS_FOR).group_by(_RUN.thread_id)
    busiest = lately.order_by(func.count().desc(), func.max(_RUN.id).desc())
    crashed = lately.where(_RUN.status != "completed").order_by(func.max(_RUN.id).desc())
    others = (id_ for query in (busiest, crashed) for id_ in tx.execute(query.limit(THREADS_READ)).scalars().all())
    for id_ in dict.fromkeys([thread_id, *others]):
        if concern := _concern(tx, id_):
            yield concern


def _concern(tx: Tx, thread_id: int) -> Concern | None:
    if not (latest := [settled(tx, run) for run in runs.find(tx, _RUN.thread_id == thread_id, limit=RUNS_READ)]):
        return None
    logged = entries.find(tx, log.c.kind == "error", log.c.thread_id == thread_id, limit=RUNS_READ, newest=True)
    errors = {entry.run_id: entry.text for entry in logged}
    ended = [run for run in reversed(latest) if run.status != "running"]
    failed = list(takewhile(lambda run: run.status == "interrupted" or run.id in errors, ended))
    every = missed_rhythm([run.started_at for run in latest], tx.now)
    last = failed[0] if failed else latest[-1]
    return Concern(last, len(failed), errors.get(last.id, ""), every) if failed or every else None
