"""Things as callers see them."""

from bisect import insort
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from sqlalchemy import func

from hitherto.credentials import mask
from hitherto.store import Tx
from hitherto.text import names
from hitherto.text.health import Health
from hitherto.text.times import when
from hitherto.things import storage
from hitherto.things.cues import other_names
from hitherto.things.events import Event, EventKind, by_thing
from hitherto.things.judgements import Judgements, rerun_of, went_well
from hitherto.things.tables import thing_events as table


@dataclass(frozen=True)
class ThingEvent:
    """One step of a thing's history."""

    kind: EventKind | Literal["outcome"]
    """A `state` lasts while observations show it. A `report`, such as a line of a log, is of one moment."""
    text: str
    at: datetime
    entry_id: int
    """The entry that it was read from."""
    until: datetime | None = None
    """When a state was first seen to be over."""
    troubled: bool = False
    """Whether a state's words say that something is wrong, or a call failed, or an outcome was bad."""

    def __str__(self) -> str:
        return f"[{self.entry_id}] {dated(self)}"


def dated(step: ThingEvent) -> str:
    """Its time, kind and text, on one line."""
    until = "" if step.kind != "state" else f" to {when(step.until)}" if step.until else " to now"
    return f"{when(step.at)}{until}, {step.kind}: {step.text}"


@dataclass(frozen=True)
class Record:
    """What the log says of a thing. The API adds its facts, which this kind cannot import."""

    name: str
    state: str | None
    """What the newest observations say of it. None if they do not show it."""
    troubled: bool
    """Whether that state says that something is wrong."""
    history: list[ThingEvent]
    """Oldest first."""


def get(tx: Tx, name: str, aliases: Mapping[str, str]) -> Record | None:
    """The thing with this name. If several share it as a short name, the one with the latest event."""
    key = names.key(name)
    keys = [key, *other_names(key, aliases)]
    things = by_thing(storage.named(tx, keys))
    found: dict[str, list[Event]] = {}
    for each in keys:
        matching = [full for full in things if names.agree(each, names.key(full))]
        if best := max(matching, key=lambda full: (names.key(full) == each, things[full][-1].entry_id), default=None):
            found[best] = things[best]
    if not found:
        return None
    chosen = next((full for full in found if names.key(full) == aliases.get(key, key)), next(iter(found)))
    events = sorted((event for own in found.values() for event in own), key=lambda e: (e.entry_id, e.position))
    thing = _thing(chosen, events, Judgements.read(tx, events))
    if rerun := rerun_of(tx, events):
        passed = ThingEvent("result", "passed", rerun[1].at, rerun[1].id)
        insort(thing.history, passed, key=lambda step: step.entry_id)
    return thing


def find(tx: Tx, *, search: str, troubled: bool, limit: int | None, offset: int = 0) -> list[Record]:
    """Those that something happened to last come first."""
    latest = func.max(func.coalesce(table.c.ended_id, table.c.entry_id))
    query = tx.select(table, table.c.short).group_by(table.c.short).order_by(latest.desc(), table.c.short)
    if search:
        holds = (func.lower(table.c.name), table.c.short)
        query = query.where(
            holds[0].contains(search.lower(), autoescape=True) | holds[1].contains(names.key(search), autoescape=True)
        )
    if troubled:
        query = query.where(table.c.kind == "state", table.c.ended_id.is_(None), table.c.health == int(Health.TROUBLED))
    end = None if limit is None else offset + limit
    order = {short: at for at, short in enumerate(tx.execute(query.limit(end)).scalars())}
    events = storage.named(tx, order)
    listed = sorted(by_thing(events).items(), key=lambda pair: (order.get(names.short(pair[0]), 0), pair[0]))
    judgements = Judgements.read(tx, events)
    things = (_thing(name, own, judgements) for name, own in listed if names.key(search) in names.key(name))
    return [thing for thing in things if thing.troubled or not troubled][offset:end]


def _thing(name: str, events: Sequence[Event], judgements: Judgements) -> Record:
    current = [event for event in events if event.is_current]
    steps = {(step.entry_id, step.kind, step.text): step for step in _steps(events, judgements)}
    return Record(
        name,
        "; ".join(dict.fromkeys(map(_text, current))) or None,
        any(event.is_trouble for event in current),
        sorted(steps.values(), key=lambda step: step.entry_id),
    )


def _text(event: Event) -> str:
    if event.kind == "decision":
        return f"{event.parts[0].removesuffix('.')}, because {event.parts[1]}"
    return ", ".join(event.parts) or "listed"


def _steps(events: Iterable[Event], judgements: Judgements) -> Iterator[ThingEvent]:
    for event in events:
        until = event.ended_at if event.kind == "state" else None
        yield ThingEvent(event.kind, _text(event), event.at, event.entry_id, until, event.is_trouble)
        if event.kind == "decision" or (event.kind == "call" and event.health != Health.WELL):
            for entry in judgements.of(event):
                if entry.kind != "approval":
                    yield ThingEvent("outcome", mask(entry.text), entry.at, entry.id, None, went_well([entry]) is False)
