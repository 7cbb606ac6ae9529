"""Other names for subjects. Every call on facts needs them, so a process keeps them and reads only the new ones."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from itertools import groupby
from typing import Any, cast

from sqlalchemy import bindparam, func

from hitherto.facts.tables import statements as table
from hitherto.facts.timeline import ALIAS, USER, Statement, key, timeline
from hitherto.store import Tx
from hitherto.store.space import prepared

_ALWAYS = datetime.min.replace(tzinfo=UTC), datetime.max.replace(tzinfo=UTC)
_STATED = (table.c.attribute_key == ALIAS, table.c.void.is_(False))
_COLUMNS = table.c["id", "verb", "subject", "attribute", "value", "valid_from", "origin", "at", "expires", "entry_id"]
# The addition keeps the planner on the index of attributes.
_FROM = prepared(table, *_COLUMNS).where(*_STATED, table.c.id + 0 >= bindparam("first"))
_COUNT = prepared(table, func.count()).where(*_STATED)


@dataclass(frozen=True)
class Aliases:
    known: Mapping[str, str] = field(default_factory=dict)
    """The key of each alias in force, and the name that its subject goes by."""
    going_by: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """By the key of such a name, the keys of its aliases."""
    period: tuple[datetime, datetime] = _ALWAYS
    """The times for which that holds."""
    dated: frozenset[str] = frozenset()
    """The keys of the subjects with a statement that is not `_is_plain`, whose aliases take a timeline to tell."""
    count: int = 0
    last: Any = None
    """The last of the `count` statements that were read."""

    def of(self, subject: str) -> dict[str, str]:
        """The part of `known` that is about this subject, which may be named by an alias."""
        return {alias: self.known[alias] for alias in self.going_by.get(self.key(subject), ())}

    def key(self, subject: str) -> str:
        return key(self.known.get(key(subject), subject))

    def adding(self, pairs: Iterable[tuple[str, object]]) -> "Aliases":
        """With more subjects and their aliases, in the order that they were stated."""
        known, going_by = dict(self.known), dict(self.going_by)
        for pair in pairs:
            subject, alias = (known.get(key(each), each) for each in map(str, pair))
            if key(alias) == USER:
                subject, alias = alias, subject
            if key(alias) != key(subject):
                moved = (*going_by.pop(key(alias), ()), key(alias))
                known |= dict.fromkeys(moved, subject)
                going_by[key(subject)] = going_by.get(key(subject), ()) + moved
        return replace(self, known=known, going_by=going_by)


def read(tx: Tx) -> Aliases:
    place, version = (Aliases, tx.space_id), tx.version_of([table])
    held: Any = tx.database.reads.get(place)
    found = None
    # The count of erasures would not do here: a dry run reaches the same count as the next real erasure.
    if held and held[0][0] == version[0] and held[1].period[0] <= tx.now < held[1].period[1]:
        if held[0] == version:
            return cast(Aliases, held[1])
        found = _extended(tx, held[1])
    found = found or _whole(_rows(tx, 0), tx.now)
    # An alias is two short strings, and takes a fraction of the room of a row.
    tx.database.reads.put(place, (version, found), 1 + found.count // 10)
    return found


def _rows(tx: Tx, first: int) -> list[Any]:
    return sorted(tx.run(_FROM, first=first), key=lambda row: row.id)


def _is_plain(row: Any) -> bool:
    """Whether it gives an alias that holds at any time, even if the clock steps back."""
    return bool(row.verb == "add" and row.expires is None and row.valid_from <= row.at)


def _extended(tx: Tx, held: Aliases) -> Aliases | None:
    """None unless all that has changed is that plain aliases were added."""
    if not held.count or not (rows := _rows(tx, held.last.id)) or rows[0] != held.last:
        return None
    new, count = rows[1:], tx.run(_COUNT).scalar_one()
    if count != held.count + len(new) or not all(_is_plain(row) and key(row.subject) not in held.dated for row in new):
        return None
    return replace(held.adding((row.subject, row.value) for row in new), count=count, last=rows[-1]) if new else held


def _whole(rows: Sequence[Any], now: datetime) -> Aliases:
    dated = frozenset(key(row.subject) for row in rows if not _is_plain(row))
    stated = sorted((Statement(**row._mapping) for row in rows if key(row.subject) in dated), key=_subject_key)
    facts = [fact for _, own in groupby(stated, _subject_key) for fact in timeline(own, now)]
    times = [time for fact in facts for time in (fact.learned_at, fact.valid_from, fact.valid_until) if time]
    period = (
        max((time for time in times if time <= now), default=_ALWAYS[0]),
        min((time for time in times if time > now), default=_ALWAYS[1]),
    )
    if any(each.at > now for each in stated):  # The clock has stepped back.
        period = now, now
    holding = [row for row in rows if key(row.subject) not in dated] + [fact for fact in facts if fact.holds_at(now)]
    none = Aliases(period=period, dated=dated, count=len(rows), last=rows[-1] if rows else None)
    return none.adding((each.subject, each.value) for each in sorted(holding, key=lambda each: each.id))


def _subject_key(statement: Statement) -> str:
    return key(statement.subject)
