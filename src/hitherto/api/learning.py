"""Facts, lessons, consolidation and erasure."""

from collections.abc import Iterable
from typing import Any, get_args

from hitherto.api.facts import Facts
from hitherto.api.lessons import Lessons
from hitherto.api.view import Facet
from hitherto.consolidation import changesets, lease, passes
from hitherto.consolidation.changesets import Changeset, Status
from hitherto.consolidation.tables import changesets as changeset_table
from hitherto.errors import InvalidInput
from hitherto.forgetting import erasure
from hitherto.forgetting.erasure import Receipt, Selection
from hitherto.lessons import writer
from hitherto.log.entries import before as is_before
from hitherto.log.entries import checked_id
from hitherto.log.needle import Needle
from hitherto.oversight import settings
from hitherto.oversight.settings import Settings
from hitherto.upkeep import stats, worker
from hitherto.upkeep.stats import Stats
from hitherto.upkeep.worker import Round
from hitherto.values import checked_name, checked_text, glimpse

MAX_MATCHING_CHARS = 100_000


def _ids(given: int | Iterable[int] | None) -> list[int]:
    return [] if given is None else [checked_id(id_) for id_ in (given if isinstance(given, Iterable) else [given])]


class Changesets(Facet):
    """`memory.changesets`: what consolidations changed, and what waits for approval."""

    def list(self, status: Status | None = None, *, before: int | None = None, limit: int = 50) -> list[Changeset]:
        """Newest first."""
        if status not in (None, *get_args(Status)):
            raise InvalidInput(f"a changeset's status is pending, applied, rejected or undone, not {glimpse(status)}")
        where = [is_before(changeset_table.c.id, before)]
        where += [] if status is None else [changeset_table.c.status == status]
        with self._view.space.read() as tx:
            return changesets.find(tx, *where, limit=checked_id(limit, "limit"))

    def get(self, id: int) -> Changeset:
        with self._view.space.read() as tx:
            return changesets.get(tx, id)

    def approve(self, id: int) -> Changeset:
        self._view.require("operator", "approve a changeset")
        with self._view.space.write() as tx:
            changesets.approve(tx, id)
            return changesets.get(tx, id)

    def reject(self, id: int) -> Changeset:
        """Its episodes are not read again."""
        self._view.require("operator", "reject a changeset")
        with self._view.space.write() as tx:
            changesets.reject(tx, id)
            return changesets.get(tx, id)


class Learning(Facet):
    @property
    def facts(self) -> Facts:
        return Facts(self._view)

    @property
    def lessons(self) -> Lessons:
        return Lessons(self._view)

    @property
    def changesets(self) -> Changesets:
        return Changesets(self._view)

    def settings(self) -> Settings:
        with self._view.space.read() as tx:
            return settings.read(tx)

    def configure(self, /, **changes: Any) -> Settings:
        """Change this space's settings, for every process. None puts one back to its default."""
        self._view.require("operator", "change a space's settings")
        with self._view.space.write() as tx:
            settings.change(tx, changes)
            writer.make_room(tx)
            return settings.read(tx)

    def consolidate(self, *, dry_run: bool = False) -> Changeset:
        """Learn from the episodes since the last pass, as one changeset. A model's failure is reported, not raised.

        A dry run calls the model too, and stores nothing but what that cost.
        """
        view = self._view
        view.require("operator", "consolidate")
        if not dry_run:
            view.index.embed_pending(view.space)
        return passes.consolidate(view.space, view.index, view.llm, dry_run=bool(dry_run), wait=lease.SECONDS + 5)

    def tend(self) -> Round:
        """One round of the worker in this space: index, prepare summaries and consolidate, as far as each is due."""
        view = self._view
        view.require("operator", "do the worker's round")
        return worker.tend(view.space, view.index, view.costs, view.llm)

    def stats(self, days: int = 30) -> Stats:
        """What each tier holds now; and tokens, cost, tier sizes and outcomes for each of the last `days`."""
        if not 1 <= checked_id(days, "days") <= 3_660:
            raise InvalidInput(f"days must be from 1 to 3,660, not {days:,}")
        with self._view.space.read() as tx:
            return stats.read(tx, days)

    def undo(self, id: int) -> Changeset:
        """Take back one changeset, whatever has come since."""
        self._view.require("operator", "undo a changeset")
        with self._view.space.write() as tx:
            changesets.undo(tx, id)
            return changesets.get(tx, id)

    def erase(
        self,
        matching: str | None = None,
        *,
        entries: int | Iterable[int] | None = None,
        facts: int | Iterable[int] | None = None,
        lessons: int | Iterable[int] | None = None,
        thread: str | None = None,
        everything: bool = False,
        dry_run: bool = False,
    ) -> Receipt:
        """Delete for good, with all that was derived. `matching` is a literal text, in any letter case."""
        view = self._view
        view.require("operator", "erase")
        if not isinstance(everything, bool) or not isinstance(dry_run, bool):
            raise InvalidInput("everything and dry_run must be True or False")
        by_id = any(ids is not None for ids in (entries, facts, lessons))
        if sum([matching is not None, by_id, thread is not None, everything]) != 1:
            raise InvalidInput("erase takes one of: matching, ids (entries, facts, lessons), thread, or everything")
        chosen = Selection(
            None if matching is None else Needle(checked_text(matching, "matching", MAX_MATCHING_CHARS)),
            _ids(entries),
            _ids(facts),
            _ids(lessons),
            None if thread is None else checked_name(thread, "a thread's name"),
            everything,
        )
        return erasure.erase(view.space, view.index, chosen, dry_run=dry_run)
