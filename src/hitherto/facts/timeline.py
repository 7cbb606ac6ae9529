"""Works out what held when, from everything that was stated about one attribute of one subject."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Literal, TypeAlias

from hitherto.kinds import Evidence
from hitherto.log import Origin, origins
from hitherto.text.terms import fold
from hitherto.values import to_json

USER = "user"
"""The subject that stands for the space's person."""

Value: TypeAlias = str | int | float | bool
Verb = Literal["set", "add", "retract"]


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
    ended_by: Literal["replacement", "retraction", "expiry"] | None
    sources: tuple[Evidence, ...]
    statement_ids: tuple[int, ...] = field(repr=False, metadata={"public": False})

    def holds_at(self, moment: datetime) -> bool:
        return self.valid_from <= moment and (self.valid_until is None or moment < self.valid_until)


def key(name: str) -> str:
    """Names that differ only in case, accents or spacing are the same name."""
    return " ".join(fold(name).replace("_", " ").split())


def may_change(origin: Origin, fact: Fact) -> bool:
    """A weaker word never ends a stronger one, except that people may update what is not pinned about them."""
    is_own = origin == "user" and key(fact.subject) == USER and not fact.pinned
    return is_own or origins.weakest(origin, fact.origin) == fact.origin


def ended_by(statement: Statement, holding: Iterable[Fact]) -> list[Fact]:
    """Those of the facts that the statement would end."""
    said = to_json(statement.value)
    if statement.verb == "retract":
        return [fact for fact in holding if statement.value is None or to_json(fact.value) == said]
    return [fact for fact in holding if statement.verb == "set" and to_json(fact.value) != said]


def timeline(stated: Iterable[Statement]) -> list[Fact]:
    """The facts in the order that they began to hold, whatever the order that they were learned in."""
    facts: dict[int, Fact] = {}
    holding: dict[str, int] = {}
    for statement in sorted(stated, key=lambda each: (each.valid_from, each.id)):
        holding = {said: place for said, place in holding.items() if facts[place].holds_at(statement.valid_from)}
        ending = ended_by(statement, (facts[place] for place in holding.values()))
        if not all(may_change(statement.origin, fact) for fact in ending):
            continue
        for fact in ending:
            why: Literal["replacement", "retraction"] = "replacement" if statement.verb == "set" else "retraction"
            facts[holding.pop(to_json(fact.value))] = replace(fact, valid_until=statement.valid_from, ended_by=why)
        if statement.verb != "retract":
            place = holding.setdefault(to_json(statement.value), len(facts))
            facts[place] = _confirmed(facts[place], statement) if place in facts else _begun(statement)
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
    )


def _confirmed(fact: Fact, statement: Statement) -> Fact:
    """The same value again: one fact, with one more source."""
    again = _begun(statement)
    fact = replace(
        fact,
        id=min(fact.id, again.id),
        learned_at=min(fact.learned_at, again.learned_at),
        sources=fact.sources + again.sources,
        statement_ids=fact.statement_ids + again.statement_ids,
    )
    if not may_change(statement.origin, fact):
        return fact
    origin = origins.strongest(fact.origin, again.origin)
    if statement.entry_id:
        # Mentioning something in passing neither unpins it nor makes it transient.
        lasts = again.valid_until if fact.valid_until else None
        again = replace(again, pinned=fact.pinned or again.pinned, valid_until=lasts)
    ends: Literal["expiry"] | None = "expiry" if again.valid_until else None
    return replace(fact, origin=origin, pinned=again.pinned, valid_until=again.valid_until, ended_by=ends)
