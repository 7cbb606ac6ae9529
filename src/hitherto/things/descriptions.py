"""What people said of a thing without naming it: "the fish freezer" for a record that holds fish."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from sqlalchemy import bindparam

from hitherto.kinds import Turn
from hitherto.log import Entry, entries, observations
from hitherto.log.observations import fields
from hitherto.log.observations.fields import Role
from hitherto.log.observations.structure import Item, Snapshot
from hitherto.log.tables import entries as log
from hitherto.store import Tx
from hitherto.text import names
from hitherto.text.health import Health, health
from hitherto.text.scripts import whole_words
from hitherto.text.terms import STOP_WORDS, fold
from hitherto.things import reading
from hitherto.things.events import Event

_MOST_READ = 200
_READ_CHARS = 2_000
_SHORTEST = 4
_COMMON = 3
"""A value that more records than this have, and most of them, describes none in particular."""

_BY_PEOPLE = (log.c.origin.in_(("user", "operator")), log.c.recall, entries.LIVE)
_FEEDBACK = entries.matching(log.c.kind == "feedback", log.c.thread_id == bindparam("thread"), *_BY_PEOPLE)
_NOTES = entries.matching(log.c.kind == "note", log.c.thread_id.is_(None), *_BY_PEOPLE)


def comments(tx: Tx, turn: Turn, begun: Sequence[Event]) -> dict[str, list[Event]]:
    """By key, the feedback and notes that use a value from the record in which the thing's state has just begun."""
    if not begun:
        return {}
    said = [*entries.last(tx, _NOTES, _MOST_READ), *entries.last(tx, _FEEDBACK, _MOST_READ, thread=turn.thread_id)]
    texts = [(e, fold(e.text[:_READ_CHARS])) for e in sorted(said, key=lambda e: e.id) if e.id not in turn.in_prompt]
    found: dict[str, list[Event]] = {}
    for seen in turn.new if texts else ():
        if own := [event for event in begun if event.entry_id == seen.id]:
            values = _telling_values(observations.snapshot(seen))
            found |= {event.key: list(_using(values.get(event.key, ()), event.name, texts)) for event in own}
    return found


def _using(values: Sequence[str], name: str, texts: Sequence[tuple[Entry, str]]) -> Iterator[Event]:
    for entry, text in texts:
        value = next((each for each in values if each in text and re.search(whole_words(each), text)), None)
        # One that names this thing is in its history, and one that names its like is about that.
        if value and names.family(name) not in {names.family(each.name) or None for each in names.mentions(text)}:
            yield reading.comment(entry, name, value)


def _telling_values(snapshot: Snapshot) -> dict[str, list[str]]:
    values = {names.key(item.name): set(_values(item, snapshot)) for item in snapshot.items.values() if item.name}
    times = Counter(value for own in values.values() for value in own)
    most = max(len(values) / 2, _COMMON)
    return {key: sorted(value for value in own if times[value] <= most) for key, own in values.items()}


def _values(item: Item, snapshot: Snapshot) -> Iterator[str]:
    for field, value in item.fields.items():
        if item.role(field) is Role.WORDS and isinstance(value, str) and fields.as_name(value):
            # A status of one word, such as "pending", is in many sentences by chance.
            is_vague = " " not in value and (fields.is_state(item.key(field)) or health(value) is not Health.UNKNOWN)
            if len(value) >= _SHORTEST and not (is_vague or snapshot.ignores(field) or fold(value) in STOP_WORDS):
                yield fold(value)
