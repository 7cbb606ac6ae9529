"""`memory.facts`: exact values, with when they held."""

from __future__ import annotations

import builtins
from dataclasses import replace
from datetime import datetime, timedelta

from hitherto.api.view import Facet
from hitherto.errors import InvalidInput, NotFound
from hitherto.facts import correction, profile, search
from hitherto.facts import storage as facts
from hitherto.facts.timeline import ALIAS, Fact, Statement, Value, Verb, ended_by, key
from hitherto.log.entries import checked_id
from hitherto.recall.engine import MAX_QUERY_CHARS
from hitherto.values import checked_text, checked_time, glimpse

When = datetime | str | None


class Facts(Facet):
    """The space's person is the subject `user`. Names are matched without regard to case or accents."""

    def set(
        self,
        subject: str,
        attribute: str,
        value: Value,
        valid_from: When = None,
        pinned: bool = False,
        expires: When | timedelta = None,
    ) -> Fact:
        """From `valid_from` (now) on, this is the attribute's only value. A pinned fact is in every prompt."""
        return self._state("set", subject, attribute, value, valid_from, pinned, expires)

    def add(
        self,
        subject: str,
        attribute: str,
        value: Value,
        valid_from: When = None,
        pinned: bool = False,
        expires: When | timedelta = None,
    ) -> Fact:
        """One more value, beside those that the attribute has."""
        return self._state("add", subject, attribute, value, valid_from, pinned, expires)

    def alias(self, subject: str, alias: str) -> Fact:
        """Make `alias` another name for the subject. It is a fact like any other, with the attribute `alias`."""
        return self.add(subject, ALIAS, facts.name(alias, "an alias"))

    def retract(self, subject: str, attribute: str, value: Value | None = None, at: When = None) -> builtins.list[Fact]:
        """End one value, or all of the attribute's, and return what ended. The history keeps them."""
        with self._view.space.write() as tx:
            statement = self._statement("retract", subject, attribute, value, at, tx.now)
            before = facts.holding(facts.history(tx, [subject], [attribute]), statement.valid_from)
            if not (ending := {fact.id for fact in ended_by(statement, before)}):
                raise NotFound(
                    f"{subject!r} has no {attribute!r}{'' if value is None else f' of {value!r}'} to retract"
                )
            facts.append(tx, statement)
            profile.prune(tx)
            return [fact for fact in facts.history(tx, [subject], [attribute]) if fact.id in ending]

    def correct(
        self, id: int, value: Value | None = None, *, valid_from: When = None, pinned: bool | None = None
    ) -> Fact:
        """Replace a fact that was a mistake. What is not given stays as it was, and the history keeps the mistake.

        For a value that was right and has changed, use `set`.
        """
        if pinned is not None and not isinstance(pinned, bool):
            raise InvalidInput(f"pinned must be True or False, not {glimpse(pinned)}")
        right = None if value is None else facts.checked_value(value)
        since = None if valid_from is None else checked_time(valid_from, "valid_from")
        with self._view.space.write() as tx:
            return correction.correct(tx, checked_id(id), self._view.authority, right, since, pinned)

    def search(self, query: str, *, limit: int = 10) -> builtins.list[Fact]:
        """The facts in force that share words or their meaning with the query, best first."""
        query, limit = checked_text(query, "a query", MAX_QUERY_CHARS), checked_id(limit, "limit")
        return search.find(self._view.space, self._view.index, query)[:limit]

    def get(self, subject: str, attribute: str, as_of: When = None) -> Fact | None:
        """The value now, or at another time. Of several, the one that began to hold last."""
        found = facts.holding(self.history(subject, facts.name(attribute, "an attribute")), self._moment(as_of))
        return found[-1] if found else None

    def list(self, subject: str | None = None, as_of: When = None) -> builtins.list[Fact]:
        """What holds now, or at another time."""
        return facts.holding(self.history(subject), self._moment(as_of))

    def history(self, subject: str | None = None, attribute: str | None = None) -> builtins.list[Fact]:
        """Every value, past ones included, by subject, attribute and time."""
        subjects = None if subject is None else [facts.name(subject, "a subject")]
        attributes = None if attribute is None else [facts.name(attribute, "an attribute")]
        with self._view.space.read() as tx:
            return facts.history(tx, subjects, attributes)

    def _moment(self, as_of: When) -> datetime:
        return self._view.space.now() if as_of is None else checked_time(as_of, "as_of")

    def _statement(
        self, verb: Verb, subject: str, attribute: str, value: object, valid_from: When, now: datetime
    ) -> Statement:
        return Statement(
            verb=verb,
            subject=facts.name(subject, "a subject"),
            attribute=facts.name(attribute, "an attribute"),
            value=None if value is None and verb == "retract" else facts.checked_value(value),
            valid_from=now if valid_from is None else checked_time(valid_from, "valid_from"),
            origin=self._view.authority,
            at=now,
        )

    def _state(
        self, verb: Verb, subject: str, attribute: str, value: Value, since: When, pinned: bool, expires: object
    ) -> Fact:
        if not isinstance(pinned, bool):
            raise InvalidInput(f"pinned must be True or False, not {glimpse(pinned)}")
        with self._view.space.write() as tx:
            draft = self._statement(verb, subject, attribute, value, since, tx.now)
            verb = "add" if key(attribute) == ALIAS else verb
            draft = replace(draft, verb=verb, pinned=pinned, expires=facts.checked_expiry(expires, draft.valid_from))
            fact = facts.state(tx, draft)
            profile.prune(tx)
            return fact
