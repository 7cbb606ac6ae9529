"""The way in: a store, seen from one space."""

from __future__ import annotations

import os
from dataclasses import replace
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Self

from hitherto import telemetry
from hitherto.api import collections, kinds
from hitherto.api.approvals import Approvals
from hitherto.api.outcomes import Outcomes
from hitherto.api.person import Person
from hitherto.api.recall import Recall
from hitherto.api.run import Run
from hitherto.api.series import Numbers
from hitherto.api.thread import Summary, Thread, describe_summary
from hitherto.api.transfer import Transfer
from hitherto.api.upkeep import Upkeep
from hitherto.api.view import View, checked_budget
from hitherto.context import brief as briefing
from hitherto.context.costs import TokenCosts
from hitherto.context.summaries import tree
from hitherto.errors import InvalidInput
from hitherto.kinds import Progress
from hitherto.log import Entry, Origin, entries, intake, origins, runs, threads
from hitherto.models.embedder import Embedder
from hitherto.models.llm import Llm
from hitherto.models.reranker import Reranker
from hitherto.models.tokenizer import O200k, Tokenizer
from hitherto.recall import Index
from hitherto.store import Clock, Database, Space
from hitherto.upkeep import check
from hitherto.values import checked_local_time, checked_name, checked_text, glimpse, minutes_ahead

if TYPE_CHECKING:
    from pydantic_ai.models import Model


def _system_time() -> datetime:
    return datetime.now(UTC)


class Memory(Recall, Outcomes, Upkeep, Approvals, Person, Transfer, Numbers):
    """A SQLite file or a PostgreSQL database, seen from one space. Safe to share between threads."""

    def __init__(
        self,
        store: str | os.PathLike[str],
        *,
        space: str = "default",
        model: Model | str | None = None,
        clock: Clock | None = None,
        embedder: Embedder | str | os.PathLike[str] | None = None,
        reranker: Reranker | str | os.PathLike[str] | None = None,
        tokenizer: Tokenizer | None = None,
        create: bool = True,
    ) -> None:
        """`model` is a Pydantic AI model or its "provider:name". With `create=False` the store must exist."""
        name = checked_name(space, "a space's name")
        if clock is not None and not callable(clock):
            raise InvalidInput(f"a clock is a function that returns a datetime, not {glimpse(clock)}")
        if tokenizer is not None and (isinstance(tokenizer, str) or not callable(getattr(tokenizer, "count", None))):
            raise InvalidInput(f"a tokenizer is an object with `count(texts)`, not {glimpse(tokenizer)}")
        costs = TokenCosts(tokenizer or O200k())
        index = Index(embedder, reranker, tokenizer=costs.tokenizer)
        llm = None if model is None else Llm(model)
        known = kinds.registered(index)  # First, since a new store is made with their tables.
        seen_from = Space(Database(store, create=create), name, clock or _system_time)
        super().__init__(View(seen_from, known, index, costs, llm))
        self._owns_store = True

    def __repr__(self) -> str:
        return f"<Memory {self._view.space.database.dialect.location}, space {self._view.space.name!r}>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the store. On a view made by `space` or `acting_as` it does nothing."""
        if self._owns_store:
            if self._view.llm:
                self._view.llm.close()
            self._view.space.database.close()

    def _viewing(self, view: View) -> Self:
        other = object.__new__(type(self))
        other._view, other._owns_store = view, False
        return other

    def space(self, name: str) -> Self:
        """Another space of the store. It shares this one's connections and models, and costs nothing to make."""
        space = replace(self._view.space, name=checked_name(name, "a space's name"))
        return self._viewing(replace(self._view, space=space))

    @property
    def space_name(self) -> str:
        return self._view.space.name

    def acting_as(self, origin: Origin) -> Self:
        """This space, for a caller whose word counts for no more than `origin`'s."""
        return self._viewing(
            replace(self._view, authority=origins.weakest(self._view.authority, origins.checked(origin)))
        )

    def now(self) -> datetime:
        """The time by this memory's clock, in UTC."""
        return self._view.space.now()

    def spaces(self) -> list[str]:
        return self._view.space.database.space_names()

    def thread(self, name: str) -> Thread:
        """The thread of that name. It comes into being with its first write."""
        return Thread(self._view, name)

    def threads(self) -> list[str]:
        with self._view.space.read() as tx:
            return list(threads.names(tx).values())

    @property
    def core(self) -> collections.core.Core:
        return collections.core.Core(self._view)

    @property
    def rules(self) -> collections.rules.Rules:
        return collections.rules.Rules(self._view)

    @property
    def facts(self) -> collections.facts.Facts:
        return collections.facts.Facts(self._view)

    @property
    def things(self) -> collections.things.Things:
        return collections.things.Things(self._view)

    @property
    def documents(self) -> collections.documents.Documents:
        return collections.documents.Documents(self._view)

    @property
    def lessons(self) -> collections.lessons.Lessons:
        return collections.lessons.Lessons(self._view)

    @property
    def changesets(self) -> collections.changesets.Changesets:
        return collections.changesets.Changesets(self._view)

    def run(self, id: int) -> Run:
        """A run by its id, whether it is still going or ended long ago."""
        with self._view.space.read() as tx:
            found = runs.get(tx, id)
        return Run(self._view, found.thread, found.thread_id, id)

    def entry(self, id: int) -> Entry:
        """An entry in full, however it was clipped in a prompt."""
        with self._view.space.read() as tx:
            return entries.get(tx, id)

    def summary(self, id: int) -> Summary:
        with self._view.space.read() as tx:
            return describe_summary(tx, tree.get(tx, id))

    def expand(self, summary_id: int) -> list[Entry]:
        """The entries that a summary stands for."""
        with self._view.space.read() as tx:
            return tree.entries_of(tx, tree.get(tx, summary_id), payloads=True)

    def remember(self, text: str, at: datetime | str | None = None) -> Entry:
        """Keep a note outside any conversation, for recall to find."""
        text = checked_text(text, "a note", intake.MAX_MESSAGE_CHARS)
        origin = origins.weakest(self._view.authority, "user")
        with telemetry.operation("remember", self.space_name), self._view.write_transaction() as tx:
            moment = tx.now if at is None else checked_local_time(at, "at")
            at, offset = moment.astimezone(UTC), minutes_ahead(moment)
            note = Entry(kind="note", role="user", origin=origin, text=text, at=at, utc_offset=offset)
            return self._view.append(tx, [note])[0]

    def brief(self, query: object, budget: int = 4000, *, core: bool = True) -> str:
        """What memory has on a question, or on a list of recent messages, as text for a prompt of your own.

        With `core`, the always-loaded tier comes first. A list of one message is a conversation's first turn, and is
        also told of the latest conversations. It is empty when there is nothing to say.
        """
        view = self._view
        messages = [{"role": "user", "content": query}] if isinstance(query, str) else query
        drafts = intake.drafts(messages, now=view.space.now(), authority=view.authority)
        said = [draft for draft in drafts if draft.role != "system" and draft.text.strip()]
        is_first = not isinstance(query, str) and len(said) == 1
        with telemetry.operation("brief", self.space_name):
            return briefing.brief(
                view.space, view.kinds, view.costs, said, checked_budget(budget), core=core, is_first=is_first
            )

    def check(self, *, repair: bool = False, progress: Progress | None = None) -> list[str]:
        """What is wrong with this space, if anything. `repair` first rebuilds its search index.

        The `Memory` that opened a SQLite store also reads the whole file for damage. Its views do not.
        """
        view = self._view
        if repair:
            view.require("operator", "rebuild the index")
            for kind in view.kinds:
                kind.rebuild(view.space, progress)
        with view.space.read() as tx:
            damage = tx.database.dialect.damage(tx.connection) if self._owns_store else []
            return damage or list(check.problems(tx, view.kinds))
