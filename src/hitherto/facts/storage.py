"""Facts: statements are appended, and read back as timelines."""

import math
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import asdict, fields, replace
from datetime import UTC, datetime, timedelta
from typing import Any

from sqlalchemy import ColumnElement, bindparam, true

from hitherto.credentials import mask
from hitherto.errors import InvalidInput, NotAllowed
from hitherto.facts.tables import statements as table
from hitherto.facts.timeline import (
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
from hitherto.store.space import batches, prepared
from hitherto.text import scripts
from hitherto.values import checked_name, checked_text, checked_time, glimpse

ALIAS = "alias"
"""The many-valued attribute whose values are other names for its subject."""
MAX_VALUE_CHARS = 2_000

_FIELDS = [each.name for each in fields(Statement)]
_LIVE = table.c.void.is_(False)
_PINNED = prepared(table, table.c.subject_key, table.c.attribute_key).where(table.c.pinned == true())
_ANY = prepared(table, table.c.id).limit(1)
_TOPICS = prepared(table, *table.c["subject", "attribute"]).where(
    _LIVE, table.c.id.in_(bindparam("ids", expanding=True))
)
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
    since, until, known = _aliases_lately(tx)
    return known if since <= tx.now < until else _aliases(tx)[2]


@cached(table)
def _aliases_lately(tx: Tx) -> tuple[datetime, datetime, Mapping[str, str]]:
    """It depends on the time, but says for which times it holds."""
    return _aliases(tx)


def _aliases(tx: Tx) -> tuple[datetime, datetime, Mapping[str, str]]:
    stated = _history(tx, None, frozenset([ALIAS]), {})
    known: dict[str, str] = {}
    going_by: dict[str, list[str]] = defaultdict(list)
    for fact in sorted(holding(stated, tx.now), key=lambda fact: fact.id):
        subject, alias = (known.get(key(each), each) for each in (fact.subject, str(fact.value)))
        if key(alias) == USER:
            subject, alias = alias, subject
        if key(alias) != key(subject):
            moved = [*going_by.pop(key(alias), ()), key(alias)]
            known |= dict.fromkeys(moved, subject)
            going_by[key(subject)] += moved
    times = [time for fact in stated for time in (fact.learned_at, fact.valid_from, fact.valid_until) if time]
    if any(fact.learned_at > tx.now for fact in stated):  # The clock has stepped back.
        return tx.now, tx.now, known
    since = max((time for time in times if time <= tx.now), default=datetime.min.replace(tzinfo=UTC))
    return since, min((time for time in times if time > tx.now), default=datetime.max.replace(tzinfo=UTC)), known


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
    known, wanted = aliases(tx), None
    if subjects is not None:
        named = {key(known.get(key(subject), subject)) for subject in subjects}
        known = {alias: subject for alias, subject in known.items() if key(subject) in named}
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
    if statement.verb in ("set", "retract"):  # No other ends anything.
        current = holding(history(tx, [statement.subject], [statement.attribute]), statement.valid_from)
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
    known = aliases(tx)
    stored = append(tx, draft)
    if stored.verb == "add" and key(stored.attribute) != ALIAS:
        # A new value that nothing ends is a fact by itself, however many others the attribute has.
        subject = key(known.get(key(stored.subject), stored.subject))
        names = {subject, *(alias for alias, name in known.items() if key(name) == subject)}
        ends_all = (table.c.verb == "set") | table.c.value.is_(None)
        bearing = (table.c.value == bindparam("value", stored.value, table.c.value.type)) | (
            ends_all & (table.c.valid_from > stored.valid_from)
        )
        topic = (_LIVE, table.c.attribute_key == key(stored.attribute), bearing)
        if sum(tx.count(table, table.c.subject_key.in_(some), *topic) for some in batches(names)) == 1:
            return _timelines([stored], known, tx.now)[0]
    fact = by_id(tx, stored.id)
    assert fact is not None
    return fact


def columns_of(subject: str, attribute: str) -> dict[str, str]:
    keys = {"subject_key": key(subject), "attribute_key": key(attribute), "subject_word": _telling_word(key(subject))}
    return {"subject": subject, "attribute": attribute, **keys}
