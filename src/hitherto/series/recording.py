"""Takes observations into their thread's series.

Each adds a row to the recent readings, and is judged against this hour's ranges. Once an hour the recent readings
are stored as a block and rolled up, and once a day the ranges are forecast and old blocks are deleted or rolled up by
day. So no step gets slower as the history grows.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from hitherto.log import Entry, observations
from hitherto.series import judging, rollup, storage, usual
from hitherto.series.blocks import DAY, HOUR, Block, joined, one_row, present, side_by_side
from hitherto.series.encoding import Encoded
from hitherto.series.storage import Head
from hitherto.series.tables import blocks
from hitherto.store import Tx
from hitherto.store.space import batches

MOST_SERIES = 20_000
"""Of one observation. Numbers past that stay in the log alone."""
MOST_UNSEALED = 24
READINGS_KEPT = 15 * DAY
READINGS_BYTES = 4_000_000
"""A thread with more single readings than this loses the oldest sooner."""
HOURS_KEPT = 92 * DAY
_LARGEST = 1e100
"""Larger numbers are left out, since their sums could overflow."""
_LONGEST_PATH = 500
_AT_ONCE = 512
"""How many series are forecast together, which bounds the memory that it takes."""


class Observed(NamedTuple):
    entry_id: int
    readings: Block
    """One row."""
    ignored: Collection[str] = ()
    """The paths that are no reason to wake the model."""


def observed(entry: Entry) -> Observed:
    found = observations.snapshot(entry).readings[:MOST_SERIES]
    found = [each for each in found if abs(each.value) < _LARGEST and len(each.path) <= _LONGEST_PATH]
    values = np.array([each.value for each in found], dtype=float)
    row = one_row([each.path for each in found], entry.at.timestamp(), {"value": values})
    return Observed(entry.id, row, {each.path for each in found if each.ignored})


def _pieces(seen: Iterable[Observed]) -> Iterator[list[Observed]]:
    for _, of_hour in groupby(seen, lambda each: each.readings.starts[0] // HOUR):
        yield from batches(of_hour, MOST_UNSEALED)


def record(tx: Tx, head: Head, seen: Iterable[Observed]) -> None:
    """Add the thread's next observations. Only the last is judged, and none while the thread is behind."""
    stored = storage.current(tx, head, "recent", "usual", "marks")
    recent, newest = stored["recent"].decode() if "recent" in stored else None, None
    for piece in _pieces(seen):
        rows = [each.readings for each in piece]
        if recent is None and not any(row.paths for row in rows):
            continue
        if recent is not None:
            is_new_hour = recent.starts[-1] // HOUR != rows[0].starts[0] // HOUR
            if head.unsealed and (is_new_hour or head.unsealed + len(rows) > MOST_UNSEALED):
                _seal(tx, head, recent.rows(slice(-head.unsealed, None)))
                stored.pop("usual", None)
            rows.insert(0, recent.rows(slice(-max(head.unsealed, judging.RECENT - 1), None)))
        recent, newest = joined(rows), piece[-1]
        if not (is_read := present(recent["value"]) > 0).all():
            recent = recent.columns(is_read)
        head.unsealed, head.through = head.unsealed + len(piece), newest.entry_id
    if recent is None or newest is None:
        return
    storage.save(tx, head, "recent", recent)
    if not head.behind:
        _judge(tx, head, recent, stored, newest)
    storage.save_head(tx, head)


def _seal(tx: Tx, head: Head, readings: Block) -> None:
    hour = int(readings.starts[0] // HOUR * HOUR)
    day = hour // DAY * DAY
    readings = rollup.most_read(readings, readings["value"] * 0 + 1)
    storage.save(tx, head, "readings", readings, hour, head.through)
    earlier = [each.decode() for each in storage.between(tx, head, ["hours"], day, day + 1)]
    rolled = rollup.by_period(rollup.of_readings(readings), HOUR)
    rolled = rollup.by_period(joined([*earlier, rolled]), HOUR) if earlier else rolled
    storage.save(tx, head, "hours", rollup.thinned(rollup.most_read(rolled, rolled["count"])), day)
    storage.delete(tx, head, ["usual"])
    head.unsealed = 0
    if not earlier:
        _age(tx, head, day)


def _age(tx: Tx, head: Head, today: int) -> None:
    cutoff, room = today - READINGS_KEPT, READINGS_BYTES
    for start, size in storage.sizes(tx, head, "readings"):
        if (room := room - size) < 0:
            cutoff = max(cutoff, start + HOUR)
    storage.delete(tx, head, ["readings"], blocks.c.start < cutoff)
    for hours in storage.between(tx, head, ["hours"], -(2**62), today - HOURS_KEPT):
        day = int(hours.starts[0] // DAY * DAY)
        parts = [each.decode() for each in storage.between(tx, head, storage.ROLLED_UP, day, day + 1)]
        storage.save(tx, head, "day", rollup.thinned(rollup.by_period(joined(parts), DAY)), day)
    storage.delete(tx, head, ["hours"], blocks.c.start < today - HOURS_KEPT)


def _judge(tx: Tx, head: Head, recent: Block, stored: dict[str, Encoded], newest: Observed) -> None:
    if "usual" in stored:
        ranges = stored["usual"].decode(recent.paths)
    else:
        ranges = _ranges(tx, head, recent.paths, recent.starts[-1])
        storage.save(tx, head, "usual", ranges)
    heeded = np.array([path not in newest.ignored for path in recent.paths], dtype=bool)
    before = stored["marks"].decode(recent.paths) if "marks" in stored else judging.unmarked(recent.paths)
    verdict = judging.judge(recent, ranges)
    marks, has_drifted = judging.drift(recent, ranges, before, heeded, verdict.unusual)
    if not np.array_equal(marks["level"], before["level"], equal_nan=True) or _has_leftovers(stored, recent):
        storage.save(tx, head, "marks", marks)
    if has_drifted:
        head.drifted = newest.entry_id
    if has_drifted or (verdict.sudden & heeded).any():
        head.notable = newest.entry_id


def _has_leftovers(stored: dict[str, Encoded], recent: Block) -> bool:
    return "marks" in stored and len(stored["marks"].paths) > len(recent.paths)


def _hours(days: Sequence[Encoded], paths: list[str], at: float) -> Block:
    """Their rows up to that time. There is always one, if only an empty one."""
    blank = rollup.of_readings(one_row(paths, at - (usual.DAYS + 1) * DAY, {"value": np.full(len(paths), np.nan)}))
    rolled = joined([blank, *(day.decode(paths) for day in days)])
    return rolled.rows(rolled.starts <= at)


def _ranges(tx: Tx, head: Head, paths: list[str], at: float) -> Block:
    """What is usual in the hour of `at`."""
    stored = storage.current(tx, head, "forecast").get("forecast")
    if stored and stored.starts[24] <= at < stored.starts[-1] + HOUR:
        forecast = stored.decode(paths)
    else:
        days = list(storage.between(tx, head, ["hours"], at - (usual.DAYS + 1) * DAY, at + 1))
        forecast = side_by_side(
            [usual.forecast(_hours(days, some, at), at) for some in list(batches(paths, _AT_ONCE)) or [[]]]
        )
        storage.save(tx, head, "forecast", forecast)
    days = list(storage.between(tx, head, ["hours"], (at - DAY - HOUR) // DAY * DAY, at + 1))
    return usual.for_hour(forecast, _hours(days, paths, at), at)
