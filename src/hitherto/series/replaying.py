"""Makes series from the log: for observations that were put off or stored by an earlier version, and around
those that are withdrawn.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from hitherto.log import Entry, entries
from hitherto.log.tables import entries as log
from hitherto.series import recording, storage
from hitherto.series.blocks import DAY, HOUR, present
from hitherto.series.storage import Head
from hitherto.series.tables import blocks, heads
from hitherto.store import Tx
from hitherto.store.space import batches

_PAGE = 24
_PAGES_AT_ONCE = 8


def _read(tx: Tx, ids: Sequence[int]) -> Iterator[recording.Observed]:
    for page in batches(ids, _PAGE):
        yield from map(recording.observed, entries.by_ids(tx, page, payloads=False))


def advance(tx: Tx) -> None:
    """Take in the next few observations of a thread that is behind."""
    if not (head := storage.any_behind(tx)):
        return
    most = _PAGE * _PAGES_AT_ONCE
    ids = storage.unread(tx, head, most + 1)
    head.behind, ids = len(ids) > most, ids[:most]
    if len(ids) > storage.MOST_PUT_OFF:
        recording.record(tx, head, _read(tx, ids))
    else:
        for each in _read(tx, ids):  # Each is judged, as it would have been if it had not been put off.
            recording.record(tx, head, [each])
    storage.save_head(tx, replace(head, through=max(ids, default=head.through)))


def start_over(tx: Tx) -> None:
    """Delete all series, and mark each thread that has observations as `behind`, so that they are read again."""
    tx.delete(blocks)
    tx.delete(heads)
    observers = tx.select(log, log.c.thread_id, log.c.speaker).where(log.c.kind == "observation").distinct()
    for row in tx.execute(observers).all():
        storage.save_head(tx, Head(row.thread_id, row.speaker or "", behind=True))


def withdraw(tx: Tx, head: Head, gone: Sequence[Entry], *, is_oldest: bool) -> None:
    """Drop the hours that held these observations, and read what is left of those hours again."""
    taken_in = tx.select(log, log.c.id, log.c.at).where(*storage.observed_by(head), log.c.id <= head.through)
    hour_of = {row.id: _hour(row.at.timestamp()) for row in tx.execute(taken_in.order_by(log.c.id))}
    if not hour_of and not head.behind:
        storage.forget(tx, head)
        return
    # The recent readings are made again too, from the last hours.
    hours = {_hour(entry.at.timestamp()) for entry in gone} | set(list(hour_of.values())[-recording.MOST_UNSEALED :])
    for day in {hour // DAY * DAY for hour in hours}:
        hours |= _drop(tx, head, day, hours)
    for batch in batches(hours):
        storage.delete(tx, head, ["readings"], blocks.c.start.in_(batch))
    storage.delete(tx, head, ["recent", "forecast", "usual"])
    _unmark(tx, head, [entry.at.timestamp() for entry in gone], is_oldest=is_oldest)

    notable, drifted = (id_ if id_ in hour_of else 0 for id_ in (head.notable, head.drifted))
    head = replace(head, unsealed=0, notable=notable, drifted=drifted)
    recording.record(tx, head, _read(tx, [id_ for id_, hour in hour_of.items() if hour in hours]))
    storage.save_head(tx, replace(head, through=max(hour_of, default=0)))


def _hour(seconds: float) -> int:
    return int(seconds // HOUR * HOUR)


def _drop(tx: Tx, head: Head, day: int, hours: set[int]) -> set[int]:
    """Take the hours out of a day's roll-up. A day that is rolled up whole goes whole, and its hours are returned."""
    by_hour = next(storage.between(tx, head, ["hours"], day, day + 1), None)
    is_whole = any(storage.between(tx, head, ["day"], day, day + 1))
    storage.delete(tx, head, storage.ROLLED_UP, blocks.c.start == day)
    if is_whole:
        return set(range(day, day + DAY, HOUR))
    if by_hour and (kept := ~np.isin(by_hour.starts // HOUR * HOUR, list(hours))).any():
        rest = by_hour.decode().rows(kept)
        storage.save(tx, head, "hours", rest.columns(present(rest["count"]) > 0), day)
    return set()


def _unmark(tx: Tx, head: Head, times: Sequence[float], *, is_oldest: bool) -> None:
    """Forget the levels that may have come from readings at those times."""
    if not (stored := storage.current(tx, head, "marks").get("marks")):
        return
    marks = stored.decode()
    tainted = np.fmin(marks["at"], marks["earlier_at"]) <= max(times) if is_oldest else marks["at"] >= min(times) // 1
    storage.save(tx, head, "marks", marks.columns(~tainted[0]))
