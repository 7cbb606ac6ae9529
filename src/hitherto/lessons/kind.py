"""Lessons, as a kind of memory."""

from __future__ import annotations

import threading
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property

from hitherto.consolidation import state
from hitherto.consolidation.learner import Event, LearningKind, Pass
from hitherto.context import records
from hitherto.errors import ModelError, NotFound
from hitherto.kinds import Change, Item, Offer, Progress, Quote, Turn, Withdrawal, blank_text, tables_in, unread
from hitherto.lessons import (
    REFLECTION,
    REVIEW,
    cache,
    changes,
    core_sections,
    credit,
    items,
    matching,
    storage,
    tables,
    writer,
)
from hitherto.lessons import catalogue as catalogues
from hitherto.lessons.experience import attempts, corrections, fixes
from hitherto.lessons.learning import learner as learning
from hitherto.lessons.learning import proposals
from hitherto.lessons.tables import credits, failures, lessons, lineage, situations, verdicts
from hitherto.log import Entry
from hitherto.log.entries import append, noted
from hitherto.oversight import core, outcomes
from hitherto.oversight.tables import core_edits
from hitherto.recall import Index
from hitherto.store import Space, Tx
from hitherto.store.space import batches
from hitherto.text.markdown import block

_RECENT_IDS = 10_000
"""Attempts from further back in an old log would only fill the space's bound on situations."""


class Lessons(LearningKind):
    name = "lessons"
    tables = tables_in(tables)
    floor = 0.4
    code_tasks = (REVIEW,)
    model_tasks = (REFLECTION,)

    def __init__(self, index: Index) -> None:
        self.index = index
        self._written = threading.local()

    @cached_property
    def matcher(self) -> matching.Matcher:
        return matching.Matcher(self.index)

    def learner(self, tx: Tx, current: Pass) -> learning.LessonLearner:
        return learning.LessonLearner(tx, current, self.index)

    def prepare(self, drafts: Sequence[Entry]) -> None:
        for draft in drafts:
            noted(draft, corrections.might_object)

    def take_in(self, tx: Tx, entries: Sequence[Entry]) -> None:
        counter = tx.counter
        if results := [entry for entry in entries if entry.role == "tool" and entry.thread_id]:
            fixes.take_in(tx, results)
        for entry in (entry for entry in entries if entry.kind != "observation"):
            outcome = entry if entry.kind == "outcome" else corrections.from_objection(tx, entry)
            if outcome and not outcome.id:
                [outcome] = append(tx, [outcome])
            if outcome and outcomes.weight(outcome):
                record = credit.record_judged(tx, outcome)
                credit.credit_outcome(tx, outcome, record)
                corrections.from_note(tx, outcome, record)
        if tx.counter > counter:
            vars(self._written).setdefault("since", counter)

    def take_in_old(self, tx: Tx, entries: Sequence[Entry]) -> None:
        """Fixes, corrections and the records of actions. That release has already credited the outcomes."""
        counter = tx.counter
        fixes.take_in(tx, [entry for entry in entries if entry.role == "tool" and entry.thread_id])
        for entry in entries:
            if entry.kind != "outcome":
                # An old lesson is retired only where a correction now stands against it.
                outcome = corrections.from_objection(tx, entry)
                if outcome and tx.count(situations, situations.c.entry_id == entry.id, situations.c.trial.is_(None)):
                    examples = credit.examples_from(tx, credit.record_judged(tx, outcome))
                    credit.retire_examples(tx, [row for row in examples if row.wins <= row.losses])
            elif (is_recent := entry.id > unread(tx).stop - _RECENT_IDS) or entry.origin == "user":
                record = credit.record_judged(tx, entry)
                corrections.from_note(tx, entry, record)
                if is_recent:
                    attempts.note(tx, record)
        if tx.counter > counter:
            vars(self._written).setdefault("since", counter)

    def catch_up(self, space: Space, progress: Progress | None = None) -> int:
        """Make the vectors of the situations that this thread's last write added, so that most writes cost nothing."""
        if (since := vars(self._written).pop("since", None)) is not None:
            with space.read() as tx:
                added = [row for row in storage.changed_since(tx, since) if row.id > since]
            with suppress(ModelError):  # The next prompt makes the vectors, or says why it cannot.
                cache.embed(space, self.index, added)
        return 0

    def is_behind(self, tx: Tx) -> bool:
        return hasattr(self._written, "since")

    def reindex(self, space: Space, progress: Progress | None = None) -> int:
        cache.store_vectors(space, self.index)
        return 0

    def offer(self, turn: Turn) -> list[Offer]:
        return items.offers(turn, self.matcher)

    def corrections(self, turn: Turn, quotes: Sequence[Quote]) -> dict[int, list[Item]]:
        return items.objections(turn, quotes)

    def withdraw(self, tx: Tx, withdrawal: Withdrawal) -> None:
        """Delete the affected situations. A lesson is deleted when it has none left but trials."""
        ids = withdrawal.entry_ids
        tx.delete_in(failures.c.id, ids)
        from_entries = tx.ids(situations.c.id, situations.c.entry_id, ids)
        if withdrawal.reason == "retention":
            for batch in batches(ids):
                tx.update(situations, situations.c.entry_id.in_(batch), quote="")
            # A trial is only a copy of its request.
            trials = storage.rows(tx, situations.c.trial.is_not(None))
            storage.delete_situations(tx, [row.id for row in trials if row.id in from_entries])
            state.invalidate_caches(tx)
            return
        gone = {*self._chosen(tx, withdrawal), *from_entries, *tx.ids(lineage.c.derived_id, lineage.c.source_id, ids)}
        ended = storage.delete_situations(tx, gone)
        credit.take_back(tx, withdrawal.entries)
        proposals.drop_empty(tx)
        blank_text(tx, verdicts.c.reason, withdrawal.needle)
        withdrawal.removed[situations.name] |= gone
        withdrawal.removed[lessons.name].update(ended)
        withdrawal.removed[core_edits.name].update(core_sections.delete(tx, ended))

    def _chosen(self, tx: Tx, withdrawal: Withdrawal) -> list[int]:
        """The situations that hold the needle, or belong to a lesson that holds it or was named."""
        needle, named = withdrawal.needle, withdrawal.named.get(self.name, ())
        if not needle and not named:
            return []
        rows, catalogue = storage.rows(tx), catalogues.Catalogue.read(tx)
        wordings = storage.wordings(tx, {row.lesson_id for row in rows})
        if missing := [id_ for id_ in named if id_ not in wordings]:
            raise NotFound(f"this space has no lesson with id {missing[0]}")
        roots = set(map(catalogue.root, named))
        return [
            row.id
            for row in rows
            if catalogue.root(row.lesson_id) in roots
            or (needle and needle.in_data([wordings[row.lesson_id].text, row.text, row.quote]))
        ]

    def changes(self, tx: Tx, changeset_id: int) -> Iterable[Change]:
        return changes.changes(tx, changeset_id)

    def on_changeset(self, tx: Tx, changeset_id: int, event: Event) -> None:
        if event == "applied":
            return _withdraw_retired(tx, changeset_id)
        credit.recount(tx, tx.ids(credits.c.situation_id, credits.c.changeset_id, [changeset_id]))
        state.invalidate_caches(tx)
        if event == "approved":
            writer.make_room(tx, changeset_id)
            proposals.enact(tx, changeset_id)
        elif event == "undone":
            proposals.repeal(tx, changeset_id)
            core_sections.demote_until_it_fits(tx, lambda: core.write(tx, {}, "operator"))
            writer.make_room(tx)
            records.withdraw(tx, core_sections.demote_ended(tx, catalogues.Catalogue.read(tx)))
        return None

    def sizes(self, tx: Tx) -> dict[str, int]:
        catalogue = catalogues.Catalogue.read(tx)
        status = Counter(lesson.status for lesson in catalogue.lessons())
        return {
            "proven_lessons": status["proven"],
            "lessons_on_probation": status["probation"],
            "retired_lessons": status["retired"],
            "situations": len(catalogue.rows),
        }

    def pages(self, tx: Tx) -> dict[str, Iterable[str]]:
        return {"lessons": _page(tx)}


def _withdraw_retired(tx: Tx, changeset_id: int) -> None:
    """Rebuild the prompts that show a lesson which the changeset retired."""
    if retired := storage.find_verdicts(tx, verdicts.c.changeset_id == changeset_id, verdicts.c.verdict == "retired"):
        catalogue = catalogues.Catalogue.read(tx)
        ids = {verdict.about_id for verdict in retired}
        ids |= {row.lesson_id for id_ in ids for row in catalogue.members(id_)}
        sections = core.history(tx, core_edits.c.section.in_(map(core_sections.section_of, ids)))
        core_sections.demote_ended(tx, catalogue, changeset_id)
        records.withdraw(tx, [*ids, *(edit.id for edit in sections)])


def _page(tx: Tx) -> Iterator[str]:
    with cache.current(tx) as held:
        lessons = list(held.catalogue.lessons())
    yield "# Lessons\n\n"
    for lesson in lessons:
        yield f"## Lesson {lesson.id}: {lesson.status}, {lesson.wins:.1f} for and {lesson.losses:.1f} against\n\n"
        yield block(lesson.text)
        yield from (block(f"When ({situation.trigger}): {situation.text}") for situation in lesson.situations)
