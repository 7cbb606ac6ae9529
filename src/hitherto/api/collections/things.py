"""`memory.things`: what the agent watches or acts on, with its history."""

from __future__ import annotations

import builtins
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from hitherto.api.view import Facet
from hitherto.errors import InvalidInput
from hitherto.facts import storage as facts
from hitherto.facts.timeline import ALIAS, Fact, key
from hitherto.log.entries import checked_id
from hitherto.store import Tx
from hitherto.text import names
from hitherto.things import history, recorder
from hitherto.things.history import Record
from hitherto.things.kind import keyed
from hitherto.values import checked_text, glimpse, storable

_MAX_NAME_CHARS = 1_000


@dataclass(frozen=True)
class Thing(Record):
    """Something named that the agent watches or acts on: a host, a job, a ticket, a file."""

    aliases: list[str]
    facts: list[Fact]
    """Those that hold of it now."""


def described(thing: Thing) -> list[str]:
    """A line for its name and state, and then one for each fact."""
    aliases = f" (also {', '.join(thing.aliases)})" if thing.aliases else ""
    state = f": now {thing.state}" if thing.state else ""
    return [thing.name + aliases + state, *(f"{fact.attribute}: {fact.value}" for fact in thing.facts)]


class Things(Facet):
    """Hosts, jobs, tickets, files and tests, found by name in observations, tool calls, decisions and notes."""

    def get(self, name: str | int) -> Thing | None:
        """The thing with this name or alias, in any letter case. A file is also found without its folder."""
        name = checked_text(
            str(name) if type(name) is int and abs(name) < 2**64 else name, "a thing's name", _MAX_NAME_CHARS
        )
        with self._read() as tx:
            found = history.get(tx, name, keyed(facts.aliases(tx)))
            return _with_facts(tx, [found])[0] if found else None

    def list(
        self, search: str = "", *, troubled: bool = False, limit: int | None = None, offset: int = 0
    ) -> builtins.list[Thing]:
        """Those whose name holds `search`, the most recently active first. `troubled` keeps those in trouble now."""
        if not isinstance(search, str) or len(search) > _MAX_NAME_CHARS:
            raise InvalidInput(f"search must be text of at most {_MAX_NAME_CHARS:,} characters, not {glimpse(search)}")
        limit, offset = None if limit is None else checked_id(limit, "limit"), checked_id(offset, "offset")
        with self._read() as tx:
            found = history.find(tx, search=storable(search), troubled=bool(troubled), limit=limit, offset=offset)
            return _with_facts(tx, found)

    @contextmanager
    def _read(self) -> Iterator[Tx]:
        recorder.catch_up(self._view.space)
        with self._view.space.read() as tx:
            yield tx


def _with_facts(tx: Tx, things: builtins.list[Record]) -> builtins.list[Thing]:
    if not things or not facts.exist(tx):
        return [Thing(**vars(thing), aliases=[], facts=[]) for thing in things]
    aliases = facts.aliases(tx)
    subjects = {
        thing.name: {key(aliases.get(key(each), each)) for each in (thing.name, names.short(thing.name))}
        for thing in things
    }
    holding = facts.holding(facts.history(tx, subjects[things[0].name] if len(things) == 1 else None), tx.now)

    def with_facts(thing: Record) -> Thing:
        own = [fact for fact in holding if key(fact.subject) in subjects[thing.name]]
        named = (name for fact in own if key(fact.attribute) == ALIAS for name in (fact.subject, str(fact.value)))
        return Thing(
            **vars(thing),
            aliases=[name for name in dict.fromkeys(named) if key(name) != key(thing.name)],
            facts=[fact for fact in own if key(fact.attribute) != ALIAS],
        )

    return [with_facts(thing) for thing in things]
