"""Facts: statements are appended, and read back as timelines."""

import math
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import asdict, fields, replace
from datetime import UTC, datetime, timedelta
from typing import Any

from sqlalchemy import ColumnElement, bindparam, func, true

from hitherto.credentials import mask
from hitherto.errors import InvalidInput, NotAllowed
from hitherto.facts.aliases import read as read_aliases
from hitherto.facts.tables import statements as table
from hitherto.facts.timeline import (
    ALIAS,
    USER,
    Fact,
    Statement,
    Value,
    ended_by,
    folded,
    is_thread_person,
    key,
    may_change,
    timeline,
)
from hitherto.log import Origin, origins
from hitherto.store import Tx
from hitherto.store.cache import cached, possibly_in
from hitherto.store.space import batches, prepared, prepared_by_ids
from hitherto.text import scripts
from hitherto.values import checked_name, checked_text, checked_time, glimpse

MAX_VALUE_CHARS = 2_000

_FIELDS = [each.name for each in fields(Statement)]
_LIVE = table.c.void.is_(False)
_PINNED = prepared(table, table.c.subject_key, table.c.attribute_key).where(table.c.pinned == true())
_ANY = prepared(table, table.c.id).limit(1)
_TOPICS = prepared_by_ids(table, *table.c["subject", "attribute"]).where(_LIVE)
_FROM_ENTRIES = prepared(table, *table.c["id", "entry_id", "subject"]).where(
    table.c.entry_id.in_(bindparam("ids", expanding=True))
)
# The concatenation keeps SQLite from walking the index of subjects to find the distinct ones.
_WITH_WORDS = (
    prepared(table, table.c.subject_key.concat(""))
    .where(table.c.subject_word.in_(bindparam("words", expanding=True)))
    .distinct()
)

Keys = frozenset[str] | None
"""None stands for all."""


def name(given: object, what: str) -> str:
    checked = mask(checked_name(given, what)).strip()
    if not key(checked):
        raise InvalidInput(f"{what} must hold a letter, a digit or a sign, not {glimpse(given)}")
    return checked


def checked_value(value: object) -> Value:
    if isinstance(value, str):
        return mask(checked_text(value, "a fact's value", MAX_VALUE_CHARS))
    if (isinstance(value, int) and abs(value) < 10**100) or (isinstance(value, float) and math.isfinite(value)):
        return value
    raise InvalidInput(f"a fact's value is text, a finite number, true or false, not a {type(value).__name__}")


def checked_expiry(expires: object, valid_from: datetime) -> datetime | None:
    if expires is None:
        return None
    try:
        moment = valid_from + expires if isinstance(expires, timedelta) else checked_time(expires, "expires")
    except OverflowError as error:
        raise InvalidInput(f"expires is too far away: {expires}") from error
    if moment <= valid_from:
        raise InvalidInput(f"the fact would expire ({moment:%Y-%m-%d %H:%M}Z) before it begins to hold")
    return moment


def says(text: str, phrase: str) -> bool:
    """Whether the text holds the phrase as whole words."""
    return _says(folded(text), key(phrase))


def _says(text: str, phrase: str) -> bool:
    return bool(phrase and phrase in text and re.search(scripts.whole_words(phrase), text))


def _telling_word(subject_key: str) -> str:
    return max(scripts.words(subject_key), key=lambda word: (any(map(str.isdigit, word)), len(word)), default="")


def statements(tx: Tx, *where: ColumnElement[bool]) -> list[Statement]:
    """Void ones included, unless `where` says otherwise."""
    rows = tx.execute(tx.select(table, *(table.c[each] for each in _FIELDS)).where(*where))
    # Asked for the order, SQLite would walk all of the space's statements rather than use a narrower index.
    return sorted((Statement(**row._mapping) for row in rows), key=lambda statement: statement.id)


@cached(table)
def exist(tx: Tx) -> bool:
    return tx.run(_ANY).first() is not None


def aliases(tx: Tx) -> Mapping[str, str]:
    """The key of each alias in force, and the name that its subject goes by."""
    return read_aliases(tx).known


def _timelines(stated: Iterable[Statement], known: Mapping[str, str], now: datetime) -> list[Fact]:
    groups: dict[tuple[str, str], list[Statement]] = defaultdict(list)
    for statement in stated:
        subject = known.get(key(statement.subject), statement.subject)
        groups[key(subject), key(statement.attribute)].append(
            statement if subject == statement.subject else replace(statement, subject=subject)
        )
    return [fact for _, group in sorted(groups.items()) for fact in timeline(group, now)]


def history(
    tx: Tx,
    subjects: Iterable[str] | None = None,
    attributes: Collection[str] | None = None,
    unwritten: Sequence[Statement] = (),
) -> list[Fact]:
    """Every value, past, present or to come, by subject, attribute and time. `unwritten` count as if stored."""
    names = read_aliases(tx)
    known, wanted = names.known, None
    if subjects is not None:
        named = set(map(names.key, subjects))
        known = {alias: name for subject in sorted(named) for alias, name in names.of(subject).items()}
        wanted = frozenset(named | known.keys())
    coming = [each for each in unwritten if wanted is None or key(each.subject) in wanted]
    return _history(tx, wanted, None if attributes is None else frozenset(map(key, attributes)), known, coming)


def _history(
    tx: Tx, subjects: Keys, attributes: Keys, known: Mapping[str, str], unwritten: Sequence[Statement] = ()
) -> list[Fact]:
    stated = _stored(tx, subjects, attributes)
    # A timeline depends on the time only if the clock has stepped back.
    if unwritten or any(each.at > tx.now for each in stated):
        return _timelines([*stated, *unwritten], known, tx.now)
    return list(_stored_timelines(tx, subjects, attributes, tuple(known.items())))


@cached(table)
def _stored(tx: Tx, subjects: Keys, attributes: Keys) -> Sequence[Statement]:
    where = [_LIVE, *([] if attributes is None else [table.c.attribute_key.in_(attributes)])]
    if subjects is None:
        return statements(tx, *where)
    return [each for keys in batches(subjects) for each in statements(tx, *where, table.c.subject_key.in_(keys))]


@cached(table)
def _stored_timelines(tx: Tx, subjects: Keys, attributes: Keys, known: tuple[tuple[str, str], ...]) -> Sequence[Fact]:
    return _timelines(_stored(tx, subjects, attributes), dict(known), datetime.max.replace(tzinfo=UTC))


def about(tx: Tx, name: str) -> list[Fact]:
    """The history of a subject, and of the other facts that concern it."""
    known = aliases(tx)

    def concerns(names: Iterable[str]) -> bool:
        return any(key(known.get(key(each), each)) == key(known.get(key(name), name)) for each in names)

    rows = tx.execute(tx.select(table, table.c.subject, table.c.about).where(_LIVE, table.c.about.is_not(None)))
    found = history(tx, {name, *(row.subject for row in rows if concerns(row.about))})
    return [fact for fact in found if concerns([fact.subject, *fact.about])]


def with_statements(tx: Tx, statement_ids: Collection[int]) -> list[Fact]:
    """The facts that these statements are part of."""
    topics = _topics_of(tx, frozenset(statement_ids))
    found = history(tx, {subject for subject, _ in topics}, {attribute for _, attribute in topics}) if topics else []
    return [fact for fact in found if any(id_ in statement_ids for id_ in fact.statement_ids)]


@cached(table)
def _topics_of(tx: Tx, statement_ids: frozenset[int]) -> list[tuple[str, str]]:
    return [(row.subject, row.attribute) for ids in batches(statement_ids) for row in tx.run(_TOPICS, ids=ids)]


@cached(table)
def _pinned_topics(tx: Tx) -> Sequence[Any]:
    return tx.run(_PINNED).all()


def claim(statement: Statement, known: Mapping[str, str]) -> tuple[str, str, str]:
    """The same for all statements of one value, given the `known` aliases."""
    return key(known.get(key(statement.subject), statement.subject)), key(statement.attribute), str(statement.value)


def holding(facts: Iterable[Fact], moment: datetime) -> list[Fact]:
    return [fact for fact in facts if fact.holds_at(moment)]


def by_id(tx: Tx, statement_id: int) -> Fact | None:
    """The fact that this statement is part of."""
    return next(iter(with_statements(tx, [statement_id])), None)


def entry_ids_of(tx: Tx, facts: Iterable[Fact]) -> set[int]:
    """The entries that stated these facts, or ended them."""
    ids = {id_ for fact in facts for id_ in (*fact.statement_ids, fact.ending_id) if id_}
    return set(filter(None, tx.ids(table.c.entry_id, table.c.id, ids)))


def from_entries(tx: Tx, entry_ids: Collection[int]) -> Sequence[Any]:
    """The `id`, `entry_id` and `subject` of the statements that quote these entries."""
    ids = possibly_in(tx, table.c.entry_id, entry_ids)
    return tx.run(_FROM_ENTRIES, ids=list(ids)).all() if ids else ()


def learned_from(tx: Tx, entry_ids: Collection[int]) -> set[int]:
    """The ids of the statements that quote these entries, or took words from them."""
    if not (ids := set(entry_ids)):
        return set()
    leaning = tx.select(table, *table.c["id", "context_ids"]).where(table.c.context_ids.is_not(None))
    found = {row.id for row in tx.execute(leaning) if ids.intersection(row.context_ids)}
    return found | tx.ids(table.c.id, table.c.entry_id, ids)


def pinned(tx: Tx) -> list[Fact]:
    """The operator's first, then the oldest first."""
    if not (rows := _pinned_topics(tx)):
        return []
    found = holding(history(tx, {row.subject_key for row in rows}, {row.attribute_key for row in rows}), tx.now)
    return sorted((fact for fact in found if fact.pinned), key=lambda fact: (fact.origin != "operator", fact.id))


def subjects_in(tx: Tx, text: str) -> set[str]:
    """The keys of the subjects that a text mentions, by name or by alias."""
    said, known = folded(text), aliases(tx)
    candidates = set(known)
    # Format 1 took a run of Burmese or Khmer letters for one word.
    for words in batches(possibly_in(tx, table.c.subject_word, ["", *scripts.words(said), *re.findall(r"\w+", said)])):
        candidates.update(tx.run(_WITH_WORDS, words=words).scalars())
    return {key(known.get(subject, subject)) for subject in candidates if _says(said, subject)}


def check_authority(tx: Tx, statement: Statement) -> None:
    """Raise `NotAllowed` unless the statement's origin may make it."""
    origin = statement.origin
    origins.require(origin, "agent", "state a fact")
    subject = key(aliases(tx).get(key(statement.subject), statement.subject)).removeprefix("the ")
    if subject == USER or (is_thread_person(subject) and tx.settings.get("many_people")):
        origins.require(origin, "user", "state a fact about the user")
    if statement.pinned or key(statement.attribute) == ALIAS:
        origins.require(origin, "user", "pin a fact" if statement.pinned else "give a subject another name")
    if statement.verb in ("set", "retract") and origin != "operator":  # No other ends anything.
        current = holding(_history_for(tx, statement), statement.valid_from)
        for fact in ended_by(statement, current):
            require_may_change(origin, fact)


def require_may_change(origin: Origin, fact: Fact) -> None:
    if not may_change(origin, fact):
        raise NotAllowed(
            f"{fact.subject}'s {fact.attribute} is the {fact.origin}'s word: the {origin} cannot change it"
        )


def append(tx: Tx, statement: Statement) -> Statement:
    check_authority(tx, statement)
    statement = replace(statement, id=tx.new_id())
    tx.insert(table, [asdict(statement) | columns_of(statement.subject, statement.attribute) | {"void": False}])
    return statement


def state(tx: Tx, draft: Statement) -> Fact:
    """Append a statement of a value, and return the fact that it is part of."""
    stored = append(tx, draft)
    if stored.verb == "add" and _stands_alone(tx, stored):
        return _timelines([stored], aliases(tx), tx.now)[0]
    return next(fact for fact in _history_for(tx, stored) if stored.id in fact.statement_ids)


def _topic(tx: Tx, statement: Statement) -> list[tuple[ColumnElement[bool], ...]]:
    """The conditions for the statements of its subject and attribute, for a batch of the subject's names each."""
    names = read_aliases(tx)
    keys = [names.key(statement.subject), *names.of(statement.subject)]
    same = (_LIVE, table.c.attribute_key == key(statement.attribute))
    return [(*same, table.c.subject_key.in_(some)) for some in batches(keys)]


def _stands_alone(tx: Tx, added: Statement) -> bool:
    """A new value that nothing ends is a fact by itself, however many others the attribute has."""
    ends_all = (table.c.verb == "set") | table.c.value.is_(None)
    bearing = (table.c.value == _value(added)) | (ends_all & (table.c.valid_from > added.valid_from))
    return sum(tx.count(table, *topic, bearing) for topic in _topic(tx, added)) == 1


def _value(statement: Statement) -> ColumnElement[Any]:
    return bindparam("value", statement.value, table.c.value.type)


def _history_for(tx: Tx, statement: Statement) -> list[Fact]:
    """As much of its attribute's history as bears on it.

    Setting another value ends all that went before. So the history starts at the last statement that did, unless
    times that are out of order, a correction or a stronger origin reach across it.
    """
    topic, *more = _topic(tx, statement)
    if statement.verb == "set" and not more:
        moment = min(statement.valid_from, tx.now)
        replaces = (table.c.verb == "set", table.c.value != _value(statement), table.c.entry_id.is_(None))
        id_ = table.c.id + 0  # Keeps the planner on the index of subjects.
        last = tx.select(table, func.max(id_)).where(*topic, *replaces, table.c.valid_from <= moment)
        if recent := statements(tx, *topic, id_ >= last.correlate(None).scalar_subquery()):
            first = recent[0]
            stronger = origins.WEAKEST_FIRST[origins.WEAKEST_FIRST.index(first.origin) + 1 :]
            outlasts = (table.c.valid_from > first.valid_from) | table.c.origin.in_(stronger)
            is_in_order = all(each.verb != "correct" and each.valid_from >= first.valid_from for each in recent)
            if is_in_order and not tx.count(table, *topic, id_ < first.id, outlasts):
                return _timelines(recent, aliases(tx), tx.now)
    return history(tx, [statement.subject], [statement.attribute])


def columns_of(subject: str, attribute: str) -> dict[str, str]:
    keys = {"subject_key": key(subject), "attribute_key": key(attribute), "subject_word": _telling_word(key(subject))}
    return {"subject": subject, "attribute": attribute, **keys}
