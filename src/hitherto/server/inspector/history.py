"""Reads one page of a thread's timeline. Runs that did nothing are only counted, so any number of them fit on it."""

from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise

from sqlalchemy import ColumnElement, func

from hitherto.log import entries, runs
from hitherto.log.entries import checked_id
from hitherto.log.runs import Status
from hitherto.log.tables import entries as log
from hitherto.log.tables import runs as runs_table
from hitherto.server.inspector import timeline
from hitherto.server.inspector.timeline import Moment
from hitherto.store import Tx

ENTRIES_READ = 400
MOMENTS_SHOWN = 20
_END = 2**63 - 1
_RUN = runs_table.c


@dataclass(frozen=True)
class Lull:
    """Runs between two moments that logged observations at most, and ended in the same way."""

    status: Status
    runs: int
    at: datetime
    last_at: datetime
    id: int
    """The last of them."""


@dataclass(frozen=True)
class Stretch:
    items: list[Moment | Lull]
    """Newest first."""
    older: int | None
    """The `before` of the next page into the past."""
    newer: int | None
    """The `after` of the next page towards now."""


def read(tx: Tx, thread_id: int, before: int | None, after: int | None) -> Stretch:
    """The last moments before an id, or the first ones from an id on."""
    forward = after is not None
    low, high = (checked_id(after, "after"), _END) if forward else (0, checked_id(before or _END, "before"))
    found, edge = _moments(tx, thread_id, low, high, forward)
    if forward:
        shown = found[:MOMENTS_SHOWN]
        high = found[MOMENTS_SHOWN].id if len(found) > MOMENTS_SHOWN else edge or high
    else:
        shown = found[-MOMENTS_SHOWN:]
        low = shown[0].id if len(found) > MOMENTS_SHOWN else edge or low
    bounds = pairwise([low - 1, *(moment.id for moment in shown), high])
    lulls = [lull for start, end in bounds for lull in _lulls(tx, thread_id, start, end)]
    items: list[Moment | Lull] = [*shown, *lulls]
    return Stretch(
        sorted(items, key=lambda item: -item.id),
        low if _has_any(tx, thread_id, 0, low) else None,
        high if _has_any(tx, thread_id, high, _END) else None,
    )


def first_id_after(tx: Tx, thread_id: int, moment: datetime) -> int:
    """The `before` of the page that ends at that time."""
    last = (
        tx.select(table, func.max(table.c.id)).where(table.c.thread_id == thread_id, at <= moment)
        for table, at in ((log, log.c.at), (runs_table, _RUN.started_at))
    )
    return 1 + max(tx.execute(query).scalar() or 0 for query in last)


def _between(column: ColumnElement[int], low: int, high: int) -> ColumnElement[bool]:
    return (column >= low) & (column < high)


def _moments(tx: Tx, thread_id: int, low: int, high: int, forward: bool) -> tuple[list[Moment], int | None]:
    """Those nearest to one end of the range; and, if there may be more, the id at which the reading stopped."""
    in_thread, in_range = log.c.thread_id == thread_id, _between(log.c.id, low, high)
    is_act = (log.c.kind != "observation") | log.c.run_id.is_(None)
    acts = entries.find(tx, in_thread, in_range, is_act, limit=ENTRIES_READ, newest=not forward, payloads=False)
    is_judged = tx.select(log, log.c.about_id).where(in_thread, log.c.kind == "outcome")
    judged = tx.select(runs_table, _RUN.id).where(_between(_RUN.id, low, high), _RUN.id.in_(is_judged))
    judged = judged.order_by(_RUN.id if forward else _RUN.id.desc()).limit(ENTRIES_READ)
    judged_ids = set(tx.execute(judged).scalars())
    nearest = sorted({entry.id for entry in acts} | judged_ids, reverse=not forward)[:ENTRIES_READ]
    acts = [entry for entry in acts if entry.id in nearest]
    run_ids = {entry.run_id for entry in acts if entry.run_id} | judged_ids.intersection(nearest)
    seen = entries.find(tx, log.c.run_id.in_(run_ids), in_range, ~is_act, limit=ENTRIES_READ, newest=not forward)
    found = timeline.moments([*acts, *seen], runs.find(tx, _RUN.id.in_(run_ids)))
    if len(nearest) < ENTRIES_READ:
        return found, None
    # The limit may have cut the furthest moment in two, so it is left for the next page.
    if len(found) > 1:
        return (found[:-1], found[-1].id) if forward else (found[1:], found[1].id)
    return found, nearest[-1] + 1 if forward else min([nearest[-1], *(moment.id for moment in found)])


def _lulls(tx: Tx, thread_id: int, start: int, end: int) -> list[Lull]:
    figures = (func.count(), func.min(_RUN.started_at), func.max(_RUN.started_at), func.max(_RUN.id))
    between = (_RUN.thread_id == thread_id, _RUN.id > start, _RUN.id < end)
    query = tx.select(runs_table, _RUN.status, *figures).where(*between).group_by(_RUN.status)
    return [Lull(*row) for row in tx.execute(query)]


def _has_any(tx: Tx, thread_id: int, low: int, high: int) -> bool:
    return any(
        tx.execute(
            tx.select(table, table.c.id).where(table.c.thread_id == thread_id, _between(table.c.id, low, high)).limit(1)
        ).first()
        for table in (log, runs_table)
    )
