"""Takes entries out of things' histories, leaving what the remaining observations show."""

from bisect import bisect
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from itertools import groupby

from hitherto.kinds import Withdrawal
from hitherto.log import Entry, entries
from hitherto.log.observations.states import wording
from hitherto.log.tables import entries as log
from hitherto.store import Tx
from hitherto.store.space import batches
from hitherto.things import recorder, storage
from hitherto.things.events import Event
from hitherto.things.tables import thing_events as table

Successors = dict[int, tuple[int, datetime] | None]
"""For each observation that is gone, the id and time of its observer's next one that is not."""


def withdraw(tx: Tx, withdrawal: Withdrawal) -> None:
    if not storage.exist(tx):
        return
    ids = withdrawal.entry_ids
    successors = _successors(tx, withdrawal.entries)
    neighbours = {each[0] for each in successors.values() if each}
    found = storage.of_entries(tx, [*ids, *neighbours]) + storage.ended_by(tx, [*ids, *neighbours])
    touched = {(event.entry_id, event.position): event for event in found}.values()
    storage.delete(tx, touched)
    gone = set(ids)
    kept = _joined([moved for event in touched if (moved := _moved(event, gone, successors))])
    for entry_id, events in groupby(sorted(kept, key=lambda event: event.entry_id), lambda event: event.entry_id):
        taken = tx.execute(tx.select(table, table.c.position).where(table.c.entry_id == entry_id)).scalars()
        storage.add(tx, list(events), max(taken, default=-1) + 1)
    for batch in batches(entry.id for entry in withdrawal.entries if entry.role == "assistant"):
        tx.delete(table, table.c.about_id.in_(batch))  # Only the call said which thing its result was about.
    if needle := withdrawal.needle:
        holding = (event for event in storage.find(tx) if needle.in_data([event.name, ", ".join(event.parts)]))
        storage.delete(tx, list(holding))


def _successors(tx: Tx, gone: Sequence[Entry]) -> Successors:
    through = recorder.read_through(tx)
    observers: dict[tuple[int | None, str | None], list[int]] = {}
    for entry in gone:
        if entry.kind == "observation":
            observers.setdefault((entry.thread_id, entry.speaker), []).append(entry.id)
    found: Successors = {}
    for (thread_id, observer), ids in observers.items():
        own = (log.c.kind == "observation", log.c.thread_id == thread_id, log.c.speaker == observer, entries.LIVE)
        query = tx.select(log, log.c.id, log.c.at).where(*own).order_by(log.c.id)
        query = query if through is None else query.where(log.c.id <= through)
        rows = [*tx.execute(query.where(log.c.id.between(min(ids), max(ids))))]
        rows += tx.execute(query.where(log.c.id > max(ids)).limit(1))
        later: list[tuple[int, datetime] | None] = [*((row.id, row.at) for row in rows), None]
        found |= {id_: later[bisect(rows, id_, key=lambda row: row.id)] for id_ in ids}
    return found


def _moved(event: Event, gone: set[int], successors: Successors) -> Event | None:
    """A state begins with the first remaining observation that shows it, and ends with the first that does not."""
    if event.ended_id in successors:
        ended_id, ended_at = successors[event.ended_id] or (None, None)
        event = replace(event, ended_id=ended_id, ended_at=ended_at)
    if event.entry_id not in gone:
        return event
    start = successors.get(event.entry_id)
    return replace(event, entry_id=start[0], at=start[1], run_id=None) if start and start[0] != event.ended_id else None


def _joined(events: Sequence[Event]) -> list[Event]:
    """A state that ends where the same one begins was only interrupted by what is now gone."""
    kept: list[Event] = []
    ending: dict[object, int] = {}
    for event in sorted(events, key=lambda event: (event.entry_id, event.position)):
        state = (event.key, event.kind, wording(event.parts))
        if event.kind == "state" and (place := ending.pop((state, event.entry_id), None)) is not None:
            kept[place] = replace(kept[place], ended_id=event.ended_id, ended_at=event.ended_at)
        else:
            place = len(kept)
            kept.append(event)
        ending[state, event.ended_id] = place
    return kept
