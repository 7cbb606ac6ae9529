"""Settings, consolidation, statistics and erasure."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from hitherto.api.view import Facet, View
from hitherto.consolidation import changesets, lease
from hitherto.errors import InvalidInput
from hitherto.forgetting import erasure
from hitherto.lessons import writer
from hitherto.lessons.pooling import pool
from hitherto.log.entries import checked_id
from hitherto.log.needle import Needle
from hitherto.oversight import settings
from hitherto.oversight.settings import Settings
from hitherto.store import Space
from hitherto.upkeep import stats as statistics
from hitherto.upkeep import worker
from hitherto.values import checked_name, checked_text

MAX_MATCHING_CHARS = 100_000


@dataclass(frozen=True)
class Receipt:
    """The ids of what an erasure removed or rewrote, or would. It never holds the erased text."""

    at: datetime
    dry_run: bool
    entries: list[int]
    facts: list[int]
    lessons: list[int]
    situations: list[int]
    summaries: list[int]
    core_edits: list[int]
    prompts: list[int]
    threads: list[int]
    documents: list[int] = field(default_factory=list)


_RECEIPT_TABLES = (
    "entries",
    "statements",
    "lessons",
    "situations",
    "summaries",
    "core_edits",
    "prompts",
    "threads",
    "documents",
)


def checked_ids(given: int | Iterable[int] | None) -> list[int]:
    return [] if given is None else [checked_id(id_) for id_ in (given if isinstance(given, Iterable) else [given])]


def erase_selection(view: View, chosen: erasure.Selection, *, dry_run: bool) -> Mapping[str, set[int]]:
    removed = erasure.erase(view.space, view.kinds, chosen, dry_run=dry_run)
    _withdraw_from(view, None if dry_run else pool.contributed_to(view.space))
    return removed


def _withdraw_from(view: View, shared: Space | None) -> None:
    """Take out of a shared space whatever rested on what its contributors no longer have or offer."""
    if shared is None:
        return
    with shared.write() as tx:
        pool.sum_credits(tx, shared.name)
        ended = pool.unsupported(tx, shared.name)
    if ended:
        erasure.erase(shared, view.kinds, erasure.Selection(named={"lessons": ended}), dry_run=False)


class Upkeep(Facet):
    def settings(self) -> Settings:
        with self._view.space.read() as tx:
            return settings.read(tx)

    def configure(self, /, **changes: Any) -> Settings:
        """Change this space's settings, for every process. None puts one back to its default."""
        self._view.require("operator", "change a space's settings")
        left = pool.contributed_to(self._view.space) if "contributes_to" in changes else None
        with self._view.space.write() as tx:
            settings.change(tx, changes)
            writer.make_room(tx)
            changed = settings.read(tx)
        _withdraw_from(self._view, left)
        return changed

    def consolidate(self, *, dry_run: bool = False) -> changesets.Changeset:
        """Learn from the episodes since the last pass, as one changeset. A model's failure is reported, not raised.

        A dry run calls the model too, and stores nothing but what that cost.
        """
        view = self._view
        view.require("operator", "consolidate")
        if not dry_run:
            view.catch_up()
        return worker.consolidate(view.space, view.kinds, view.llm, dry_run=bool(dry_run), wait=lease.SECONDS + 5)

    def tend(self) -> worker.Round:
        """One round of the worker in this space: index, prepare summaries and consolidate, as far as each is due."""
        view = self._view
        view.require("operator", "do the worker's round")
        return worker.tend(view.space, view.kinds, view.index, view.costs, view.llm)

    def stats(self, days: int = 30) -> statistics.Stats:
        """What each tier holds now; and tokens, cost, tier sizes and outcomes for each of the last `days`."""
        if not 1 <= checked_id(days, "days") <= 3_660:
            raise InvalidInput(f"days must be from 1 to 3,660, not {days:,}")
        with self._view.space.read() as tx:
            return statistics.read(tx, self._view.kinds, days)

    def undo(self, id: int) -> changesets.Changeset:
        """Take back one changeset, whatever has come since."""
        self._view.require("operator", "undo a changeset")
        with self._view.space.write() as tx:
            changesets.undo(tx, self._view.kinds, id)
            return changesets.get(tx, self._view.kinds, id)

    def erase(
        self,
        matching: str | None = None,
        *,
        entries: int | Iterable[int] | None = None,
        facts: int | Iterable[int] | None = None,
        lessons: int | Iterable[int] | None = None,
        documents: int | Iterable[int] | None = None,
        thread: str | None = None,
        everything: bool = False,
        dry_run: bool = False,
    ) -> Receipt:
        """Delete for good, with all that was derived. `matching` is a literal text, in any letter case."""
        view = self._view
        view.require("operator", "erase")
        if not isinstance(everything, bool) or not isinstance(dry_run, bool):
            raise InvalidInput("everything and dry_run must be True or False")
        by_id = any(ids is not None for ids in (entries, facts, lessons, documents))
        if sum([matching is not None, by_id, thread is not None, everything]) != 1:
            raise InvalidInput(
                "erase takes one of: matching, ids (entries, facts, lessons, documents), thread, or everything"
            )
        chosen = erasure.Selection(
            None if matching is None else Needle(checked_text(matching, "matching", MAX_MATCHING_CHARS)),
            checked_ids(entries),
            {"facts": checked_ids(facts), "lessons": checked_ids(lessons), "documents": checked_ids(documents)},
            None if thread is None else checked_name(thread, "a thread's name"),
            everything,
        )
        removed = erase_selection(view, chosen, dry_run=dry_run)
        return Receipt(view.space.now(), dry_run, *(sorted(removed.get(table, ())) for table in _RECEIPT_TABLES))
