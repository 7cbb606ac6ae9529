"""Works out what held when, from everything that was stated about one attribute of one subject."""

import heapq
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import lru_cache
from typing import Literal, TypeAlias

from hitherto.kinds import Evidence
from hitherto.log import Origin, origins
from hitherto.text.terms import fold
from hitherto.values import to_json

USER = "user"
"""The subject that stands for the space's person."""
ALIAS = "alias"
"""The many-valued attribute whose values are other names for its subject."""

Value: TypeAlias = str | int | float | bool
Verb = Literal["set", "add", "retract", "dispute", "correct"]
"""`correct` takes back the value's statements from `valid_from` to `expires`. The right value is stated separately."""
Ending = Literal["replacement", "retraction", "expiry", "correction"]


@dataclass(frozen=True, kw_only=True)
class Statement:
    id: int = 0
    verb: Verb
    subject: str
    attribute: str
    value: Value | None
    """None retracts every value."""
    valid_from: datetime
    origin: Origin
    at: datetime
    expires: datetime | None = None
    pinned: bool = False
    entry_id: int | None = None
    quote: str = ""
    changeset_id: int | None = None
    text: str | None = None
    about: Sequence[str] | None = None
    happened: str | None = None
    context_ids: Sequence[int] | None = None
    """Earlier entries that some of its words came from, such as the question that the quote answers."""


@dataclass(frozen=True)
class Fact:
    id: int
    subject: str
    attribute: str
    value: Value
    valid_from: datetime
    valid_until: datetime | None
    """When it was replaced or retracted, or when it expires."""
    learned_at: datetime
    origin: Origin
    pinned: bool
    many: bool
    """Whether it was added beside the attribute's other values, rather than set in their place."""
    ended_by: Ending | None
    """After a `correction` it never held, and `valid_until` is `valid_from`."""
    sources: tuple[Evidence, ...]
    statement_ids: tuple[int, ...] = field(repr=False, metadata={"public": False})
    last_stated: datetime | None = field(default=None, repr=False, metadata={"public": False})
    """The `valid_from` of its latest statement."""
    text: str | None = None
    """The fact as a sentence that stands alone, if a model read it from a conversation."""
    about: tuple[str, ...] = ()
    """The people and things that it concerns, besides its subject."""
    happened: str | None = None
    """When it took place or will, as exactly as is known: `2026`, `2026-05` or `2026-05-14`."""
    disputed: Evidence | None = None
    """Later words that contradict it and do not settle which is right. Stating it again clears this."""
    ending_id: int | None = field(default=None, repr=False, metadata={"public": False})
    """The statement that ended it."""

    def holds_at(self, moment: datetime) -> bool:
        return self.valid_from <= moment and (self.valid_until is None or moment < self.valid_until)


def person_of(thread: str) -> str:
    """The subject that stands for a thread's unnamed writer, who is not the space's person."""
    return f"{USER} in {thread}"


def is_thread_person(subject: str) -> bool:
    return subject.startswith(person_of(""))


@lru_cache(maxsize=8192)
def key(name: str) -> str:
    """Names that differ only in case, accents or spacing are the same name."""
    return folded(name)


def folded(text: str) -> str:
    return " ".join(fold(text).replace("_", " ").split())


def may_change(origin: Origin, fact: Fact) -> bool:
    """Whether the origin is at least as strong as the fact's. A user may also change unpinned facts about `user`."""
    is_own = origin == "user" and key(fact.subject) == USER and not fact.pinned
    return is_own or origins.weakest(origin, fact.origin) == fact.origin


def ended_by(statement: Statement, holding: Iterable[Fact]) -> list[Fact]:
    """Those of the facts that the statement would end."""
    said = to_json(statement.value)
    if statement.verb == "retract":
        return [fact for fact in holding if statement.value is None or to_json(fact.value) == said]
    return [fact for fact in holding if statement.verb == "set" and to_json(fact.value) != said]


def timeline(stated: Iterable[Statement], now: datetime) -> list[Fact]:
    """The facts in the order that they began to hold, whatever the order that they were learned in."""
    standing: list[Statement] = []
    mistakes: list[Fact] = []
    for statement in sorted(stated, key=lambda each: each.id):
        if statement.verb != "correct":
            standing.append(statement)
            continue
        wrong = [each for each in standing if _is_corrected(each, statement)]
        standing = [each for each in standing if not _is_corrected(each, statement)]
        mistakes += [
            replace(fact, valid_until=fact.valid_from, ended_by="correction", ending_id=statement.id)
            for fact in _replayed(wrong)
        ]
    return sorted([*mistakes, *_replayed(_clamp_clock_skew(standing, now))], key=lambda fact: fact.valid_from)


def _is_corrected(statement: Statement, correction: Statement) -> bool:
    is_over = correction.expires is not None and statement.valid_from > correction.expires
    is_same = statement.verb in ("set", "add") and to_json(statement.value) == to_json(correction.value)
    return is_same and correction.valid_from <= statement.valid_from and not is_over


def _clamp_clock_skew(stated: Sequence[Statement], now: datetime) -> Iterator[Statement]:
    """If the clock went back, move statements in force when written to no later than now or later undated writes."""
    for statement in reversed(stated):
        is_in_force = statement.valid_from <= statement.at
        yield replace(statement, valid_from=now) if is_in_force and statement.valid_from > now else statement
        if statement.valid_from == statement.at and not statement.entry_id:
            now = min(now, statement.at)


def _replayed(stated: Iterable[Statement]) -> list[Fact]:
    facts: dict[int, Fact] = {}
    holding: dict[str, int] = {}
    expiries: list[tuple[datetime, str]] = []
    for statement in sorted(stated, key=lambda each: (each.valid_from, each.id)):
        while expiries and expiries[0][0] <= statement.valid_from:
            due = heapq.heappop(expiries)[1]
            if due in holding and not facts[holding[due]].holds_at(statement.valid_from):
                del holding[due]
        said = to_json(statement.value)
        # Most statements can end only their own value, so the others are not looked at.
        ends_others = statement.verb == "set" or statement.value is None
        places = holding.values() if ends_others else [holding[said]] if said in holding else []
        ending = ended_by(statement, (facts[place] for place in places))
        if not all(may_change(statement.origin, fact) for fact in ending):
            continue
        why: Ending = "replacement" if statement.verb == "set" else "retraction"
        for fact in ending:
            ended = replace(fact, valid_until=statement.valid_from, ended_by=why, ending_id=statement.id)
            facts[holding.pop(to_json(fact.value))] = ended
        if statement.verb in ("set", "add"):
            place = holding.setdefault(said, len(facts))
            facts[place] = _confirmed(facts[place], statement) if place in facts else _begun(statement)
            if until := facts[place].valid_until:
                heapq.heappush(expiries, (until, said))
        elif statement.verb == "dispute" and statement.entry_id and said in holding:
            place = holding[said]
            facts[place] = replace(facts[place], disputed=Evidence(statement.entry_id, statement.quote))
    return list(facts.values())


def _begun(statement: Statement) -> Fact:
    assert statement.value is not None
    return Fact(
        id=statement.id,
        subject=statement.subject,
        attribute=statement.attribute,
        value=statement.value,
        valid_from=statement.valid_from,
        valid_until=statement.expires,
        learned_at=statement.at,
        origin=statement.origin,
        pinned=statement.pinned,
        many=statement.verb == "add",
        ended_by="expiry" if statement.expires else None,
        sources=(Evidence(statement.entry_id, statement.quote),) if statement.entry_id else (),
        statement_ids=(statement.id,),
        last_stated=statement.valid_from,
        text=statement.text,
        about=tuple(statement.about or ()),
        happened=statement.happened,
    )


def _confirmed(fact: Fact, statement: Statement) -> Fact:
    """Merge a statement of the same value into the fact, as one more source."""
    again = _begun(statement)
    fact = replace(
        fact,
        id=min(fact.id, again.id),
        learned_at=min(fact.learned_at, again.learned_at),
        sources=fact.sources + again.sources,
        statement_ids=fact.statement_ids + again.statement_ids,
        last_stated=again.last_stated,
        text=fact.text or again.text,
        about=tuple(dict.fromkeys(fact.about + again.about)),
        happened=fact.happened or again.happened,
        disputed=None,
    )
    if not may_change(statement.origin, fact):
        return fact
    origin = origins.strongest(fact.origin, again.origin)
    if statement.entry_id:
        # A statement learned from an entry does not unpin the fact, or give a permanent fact an expiry.
        lasts = again.valid_until if fact.valid_until else None
        again = replace(again, pinned=fact.pinned or again.pinned, valid_until=lasts)
    ends: Literal["expiry"] | None = "expiry" if again.valid_until else None
    return replace(fact, origin=origin, pinned=again.pinned, valid_until=again.valid_until, ended_by=ends)
