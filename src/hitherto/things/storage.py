"""Reads and writes things' events."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from datetime import timedelta
from functools import cache
from typing import Any

from sqlalchemy import ColumnElement, bindparam, func

from hitherto.log import Entry, entries
from hitherto.log.observations.states import State, wording
from hitherto.log.tables import entries as log
from hitherto.store import Tx
from hitherto.store.cache import cached, possibly_in
from hitherto.store.space import batches, in_space, prepared
from hitherto.text import names
from hitherto.things.events import SEEN, Event
from hitherto.things.tables import thing_events as table

_C = table.c
_AMONG = _C.short.in_(bindparam("shorts", expanding=True))
_ANY = prepared(table, _C.entry_id).limit(1)
_KNOWN = prepared(table, _C.name).where(_AMONG).distinct()
_NAMED = prepared(table).where(_AMONG)
_OPEN = _NAMED.where(_C.ended_id.is_(None), _C.kind.in_(SEEN), _C.thread_id == bindparam("thread"))
_BEGUN = prepared(table).where(_C.entry_id.in_(bindparam("ids", expanding=True)))
_ENDED = prepared(table).where(_C.ended_id.in_(bindparam("ids", expanding=True)))
_ALIKE = (
    prepared(table).where(_C.signature == bindparam("signature")).order_by(_C.entry_id.desc()).limit(bindparam("most"))
)
_ROW = (in_space(table), _C.entry_id == bindparam("entry"), _C.position == bindparam("place"))
_END = table.update().where(*_ROW).values(ended_id=bindparam("by"), ended_at=bindparam("when"))
_DELETE = table.delete().where(*_ROW)
_OBSERVED = prepared(log, log.c.id, log.c.at).where(
    log.c.thread_id == bindparam("thread"),
    log.c.kind == "observation",
    log.c.speaker.is_not_distinct_from(bindparam("observer", type_=log.c.speaker.type)),
    entries.LIVE,
)
_FIRST_AND_LAST = [_OBSERVED.order_by(order).limit(1) for order in (log.c.id, log.c.id.desc())]
_HANDOVER = timedelta(days=2)
"""After a longer gap between two threads, nobody knows that a state lasted through it."""


@cached(table)
def exist(tx: Tx) -> bool:
    return tx.run(_ANY).first() is not None


def count(tx: Tx) -> int:
    return int(tx.execute(tx.select(table, func.count(func.lower(_C.name).distinct()))).scalar_one())


def _shorts(keys: Iterable[str]) -> Iterable[list[str]]:
    return batches(sorted({names.short(key) for key in keys}))


def known(tx: Tx, keys: Collection[str]) -> set[str]:
    """Those of the keys that name a thing."""
    stored = defaultdict(list)
    for shorts in batches(sorted(possibly_in(tx, _C.short, map(names.short, keys)))):
        for name in tx.run(_KNOWN, shorts=shorts).scalars():
            stored[names.short(name)].append(names.key(name))
    return {key for key in keys if any(names.agree(key, each) for each in stored.get(names.short(key), ()))}


def named(tx: Tx, keys: Iterable[str]) -> list[Event]:
    """The events of these things, and of any others with the same short name."""
    rows = (row for shorts in _shorts(keys) for row in tx.run(_NAMED, shorts=shorts).mappings())
    return _handed_over(tx, list(map(Event.of_row, rows)))


def _handed_over(tx: Tx, events: list[Event]) -> list[Event]:
    """A thread that stops observing never ends its states. One that starts later and sees the same thing does."""

    @cache
    def span(thread_id: int | None, observer: str | None) -> tuple[Any, Any]:
        first, last = (tx.run(each, thread=thread_id, observer=observer).one() for each in _FIRST_AND_LAST)
        return first, last

    kept: list[Event] = []
    lasting: dict[tuple[str, str | None], list[int]] = defaultdict(list)
    for event in sorted(events, key=lambda event: (event.entry_id, event.position)):
        if event.kind != "state":
            kept.append(event)
            continue
        places, own = lasting[event.key, event.observer], None
        for place in [place for place in places if kept[place].thread_id != event.thread_id]:
            old = kept[place]
            last, first = span(old.thread_id, old.observer)[1], span(event.thread_id, event.observer)[0]
            if last.id > first.id:
                continue
            places.remove(place)
            is_soon = event.entry_id == first.id and event.at - last.at < _HANDOVER
            if is_soon and own is None and wording(old.parts) == wording(event.parts):
                own, kept[place] = place, replace(event, entry_id=old.entry_id, position=old.position, at=old.at)
            elif not is_soon and last.at == old.at:
                kept[place] = replace(old, kind="report")  # It was seen once, so its length is unknown.
            else:
                kept[place] = replace(old, ended_id=event.entry_id, ended_at=event.at if is_soon else last.at)
        if own is None:
            own = len(kept)
            kept.append(event)
        places += [own] * event.is_current
    return kept


def find(tx: Tx, *where: ColumnElement[bool]) -> list[Event]:
    return [Event.of_row(row) for row in tx.execute(tx.select(table).where(*where)).mappings()]


def of_entries(tx: Tx, entry_ids: Iterable[int]) -> list[Event]:
    return [Event.of_row(row) for ids in batches(entry_ids) for row in tx.run(_BEGUN, ids=ids).mappings()]


def ended_by(tx: Tx, entry_ids: Iterable[int]) -> list[Event]:
    return [Event.of_row(row) for ids in batches(entry_ids) for row in tx.run(_ENDED, ids=ids).mappings()]


def alike(tx: Tx, signature: int, most: int) -> list[Event]:
    """The latest times that any thing had this trouble, newest first."""
    return [Event.of_row(row) for row in tx.run(_ALIKE, signature=signature, most=most).mappings()]


def add(tx: Tx, events: Sequence[Event], first_position: int = 0) -> None:
    """The events of one entry."""
    tx.insert(table, [replace(event, position=at).row() for at, event in enumerate(events, first_position)])


def end(tx: Tx, ended: Sequence[State], entry: Entry) -> None:
    """Close the events of the states that this observation no longer shows."""
    still_open = defaultdict(list)
    for shorts in _shorts(state.name for state in ended):
        for event in map(Event.of_row, tx.run(_OPEN, shorts=shorts, thread=entry.thread_id).mappings()):
            if event.observer == entry.speaker:
                still_open[event.key, wording(event.parts)].append(event)
    for events in still_open.values():
        events.sort(key=lambda event: -event.entry_id)
    closing = [events.pop() for state in ended if (events := still_open[state.identity[:2]])]
    if closing:
        tx.execute(_END, [_row(tx, event) | {"by": entry.id, "when": entry.at} for event in closing])


def delete(tx: Tx, events: Collection[Event]) -> None:
    if events:
        tx.execute(_DELETE, [_row(tx, event) for event in events])


def _row(tx: Tx, event: Event) -> dict[str, int]:
    return {"space": tx.space_id, "entry": event.entry_id, "place": event.position}
