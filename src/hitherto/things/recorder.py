"""Adds entries to things' histories: as they are written, or afterwards for a large write or an old log."""

import time
from collections.abc import Sequence
from typing import Any

from sqlalchemy import bindparam, func

from hitherto.kinds import Progress
from hitherto.log import Entry, entries, observations
from hitherto.log.observations.states import wording
from hitherto.log.parts import Call, Result
from hitherto.log.tables import entries as log
from hitherto.store import Space, Tx
from hitherto.store.cache import cached
from hitherto.store.space import prepared
from hitherto.text import names
from hitherto.text.health import Health
from hitherto.things import pruning, reading, storage
from hitherto.things.events import Event
from hitherto.things.tables import thing_events, thing_progress

_MOST_AT_ONCE = 20_000
_PAGE = 100
MOST_IN_A_WRITE = 200
"""A write with more entries than this to record leaves them for the backlog."""
_HOLD_SECONDS = 0.25
"""How long a page of the backlog may hold the space's lock."""
_SAID = ("decision", "feedback", "note", "alert")

_PROGRESS = prepared(thing_progress)
_FIRST_ENTRY = prepared(log, func.min(log.c.id))
_LATEST_CALLS = (
    prepared(thing_events)
    .where(thing_events.c.entry_id.between(bindparam("before") - 500, bindparam("before")))
    .where(thing_events.c.call_id == bindparam("call"), thing_events.c.thread_id == bindparam("thread"))
)


@cached(thing_progress)
def _progress(tx: Tx) -> Any:
    return tx.run(_PROGRESS).first()


def read_through(tx: Tx) -> int | None:
    """The last entry that was read, or None if all have been."""
    if row := _progress(tx):
        return None if row.through_id is None else int(row.through_id)
    return 0 if tx.run(_FIRST_ENTRY).scalar() else None


def take_in(tx: Tx, added: Sequence[Entry]) -> None:
    if not added:
        return
    if (row := _progress(tx)) is None:
        if tx.run(_FIRST_ENTRY).scalar() != added[0].id:
            return
        tx.insert(thing_progress, [{"through_id": None, "added": 0}])
    if row is not None and row.through_id is not None:
        return
    if (
        sum(entry.kind != "message" or any(isinstance(p, Call | Result) for p in entry.parts) for entry in added)
        > MOST_IN_A_WRITE
    ):
        tx.update(thing_progress, through_id=added[0].id - 1)
    else:
        _count(tx, sum(_record(tx, entry) for entry in added))


def catch_up(space: Space, progress: Progress | None = None, seconds: float = float("inf")) -> int:
    """Read the backlog a page at a time, each in its own transaction, and count its entries."""
    done, deadline = 0, time.monotonic() + seconds
    with space.read() as tx:
        if (through := read_through(tx)) is None:
            return 0
        total = tx.execute(tx.select(log, func.count()).where(log.c.id > through, entries.LIVE)).scalar_one()
    while time.monotonic() < deadline:
        space.give_way()
        with space.write() as tx:
            if (through := read_through(tx)) is None:
                break
            done += _read_page(tx, through)
        if progress:
            progress(min(done, total), total)
    return done


def _read_page(tx: Tx, through: int) -> int:
    page = entries.find(tx, log.c.id > through, entries.LIVE, limit=_PAGE, payloads=False)
    started, read, added = time.monotonic(), 0, 0
    while read < len(page) and time.monotonic() - started < _HOLD_SECONDS:
        added += _record(tx, page[read])
        read += 1
    tx.insert(thing_progress, [{"through_id": through, "added": 0}], skip_existing=True)
    tx.update(thing_progress, through_id=None if read == len(page) < _PAGE else page[read - 1].id)
    _count(tx, added)
    return read


def start_again(tx: Tx) -> None:
    tx.delete(thing_events)
    tx.delete(thing_progress)


def _count(tx: Tx, added: int) -> None:
    if added:
        total = tx.run(_PROGRESS).one().added + added
        if total >= pruning.EVERY:
            pruning.prune(tx)
        tx.update(thing_progress, added=0 if total >= pruning.EVERY else total)


def _record(tx: Tx, entry: Entry) -> int:
    events: list[Event] = []
    if entry.kind == "observation":
        events = _observed(tx, entry)
    elif entry.kind in _SAID and entry.recall:
        keys = names.candidates(entry.text[: reading.SCANNED_CHARS], words=True)
        events = reading.said(entry, storage.known(tx, keys))
    elif entry.kind == "message":
        for part in entry.parts:
            if isinstance(part, Call):
                keys = [names.key(value) for _, value in reading.values(part) if not value.isdigit()]
                events += reading.called(entry, part, storage.known(tx, keys))
            elif isinstance(part, Result):
                events += _returned(tx, entry, part)
    storage.add(tx, events)
    return len(events)


def _observed(tx: Tx, entry: Entry) -> list[Event]:
    before = observations.previous(tx, entry)
    if before and before.text == entry.text:
        return []
    ended, begun = reading.transitions(observations.snapshot(before) if before else None, observations.snapshot(entry))
    storage.end(tx, ended, entry)
    if len(begun) > _MOST_AT_ONCE:
        begun = sorted(begun, key=lambda state: -state.health)[:_MOST_AT_ONCE]
    return [reading.begun(entry, state) for state in begun]


def _returned(tx: Tx, entry: Entry, result: Result) -> list[Event]:
    rows = tx.run(_LATEST_CALLS, before=entry.id, call=result.call_id, thread=entry.thread_id).mappings()
    calls = list(map(Event.of_row, rows))
    latest = max((call.entry_id for call in calls), default=0)
    events = reading.returned(entry, result, [call for call in calls if call.entry_id == latest])
    told = [event for event in events if event.about_id is None]
    earlier = sorted(storage.named(tx, [event.key for event in told]), key=lambda event: event.entry_id)
    last = {event.key: wording(event.parts) for event in earlier if event.kind == "result" and event.about_id is None}

    def is_news(event: Event) -> bool:
        """That a test passes is news only if it has failed."""
        if event.key not in last:
            return event.parts != ["passed"]
        return event.health == Health.TROUBLED or last[event.key] != wording(event.parts)

    return [event for event in events if event.about_id is not None or is_news(event)]
