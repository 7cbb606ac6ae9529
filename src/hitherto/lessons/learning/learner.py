"""Lessons' part in a consolidation: code reviews each run, and the model reflects on those that went badly."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from statistics import fmean
from typing import NamedTuple

import numpy as np

from hitherto.consolidation import episodes
from hitherto.consolidation.backlog import Task
from hitherto.consolidation.learner import Finding, Learner, Pass, Refused, Rejection
from hitherto.errors import ModelError
from hitherto.kinds import Evidence
from hitherto.lessons import cache, credit, storage, writer
from hitherto.lessons.catalogue import Catalogue
from hitherto.lessons.learning import duplicates, promotion, reflection
from hitherto.lessons.learning.reflection import ProposedLessons, Success
from hitherto.lessons.learning.review import Review, tools_of
from hitherto.lessons.storage import Form
from hitherto.lessons.tables import lineage, situations
from hitherto.log import Origin
from hitherto.oversight import outcomes
from hitherto.recall import Index
from hitherto.recall.index.vectors import Floats
from hitherto.store import Tx

REVIEW, REFLECTION = "review", "lessons"
"""The names of the tasks, as the backlog stores them."""
ALIKE_REQUEST = 0.5
SAME_REQUEST = 0.75
"""An example adds nothing to one that makes the same calls for a request this close."""


@dataclass(frozen=True)
class Taught:
    kind: Form
    text: str
    when: str
    origin: Origin
    evidence: Evidence
    drew_on: frozenset[int]


class Check(NamedTuple):
    """The system's own verdict on a run, for the situations whose lessons it was shown."""

    situation_ids: Collection[int]
    entry_id: int
    score: float
    weight: float


@dataclass
class Learned(Finding):
    taught: list[Taught] = field(default_factory=list)
    checks: list[Check] = field(default_factory=list)
    discredited: list[int] = field(default_factory=list)
    """The situations of a worked example whose run has since been judged a failure."""


class LessonLearner(Learner[Learned]):
    """Holds the lessons known when the pass began and those found since, so that none is found twice."""

    def __init__(self, tx: Tx, current: Pass, index: Index) -> None:
        self.current, self.space, self.index = current, current.space, index
        self.catalogue = Catalogue.read(tx)
        self._usual = fmean([entry.data["score"] for entry in outcomes.recent(tx)] or [0])
        self._rules = {lesson.text: lesson.status for lesson in self.catalogue.lessons() if lesson.kind == "rule"}
        self._examples: list[tuple[Floats, Success]] = []
        self._merges: list[tuple[int, int]] = []

    def tasks(self, tx: Tx) -> list[Task]:
        return episodes.runs(tx, self.current.cursor, REVIEW)

    def prepare(self, tasks: Sequence[Task]) -> None:
        self._merges = self._duplicates(self.current.cursor)
        vectors = cache.vectors(self.space, self.index) if self.catalogue.rows and tasks else {}
        for row in self.catalogue.rows.values():
            wording = self.catalogue.wordings[row.lesson_id]
            if wording.kind == "example" and row.trial is None and row.id in vectors:
                self._examples.append((vectors[row.id], Success(wording.text, row.entry_id or 0, frozenset([row.id]))))

    def examine(self, task: Task) -> Learned:
        return self._review(task) if task.task == REVIEW else self._reflect(task)

    def write(self, tx: Tx, found: Sequence[Learned], changeset_id: int) -> list[Rejection]:
        erased = self._erased_texts(tx)
        for finding in found:
            for each in (each for each in finding.taught if each.text not in erased):
                writer.teach(tx, **vars(each), changeset_id=changeset_id)
            for ids, entry_id, score, weight in finding.checks:
                credit.give(tx, ids, entry_id, finding.task.first_id, "tools", score, weight, changeset_id)
            for id_ in finding.discredited:
                storage.add_verdict(
                    tx, id_, "retired", "its run was judged a failure", "agent", changeset_id=changeset_id
                )
        for id_, into in self._merges:
            if len(storage.wordings(tx, [id_, into])) == 2:
                storage.add_verdict(
                    tx, id_, "merged", f"into {into}", "agent", target_id=into, changeset_id=changeset_id
                )
        judged = outcomes.recent(tx)
        promotion.promote_and_retire(tx, judged, changeset_id)
        writer.make_room(tx, changeset_id)
        promotion.curate_core(tx, judged, changeset_id)
        return []

    def finish(self) -> None:
        with suppress(ModelError):  # The next prompt makes the vectors, or says why it cannot.
            cache.store_vectors(self.space, self.index)

    def _erased_texts(self, tx: Tx) -> set[str]:
        """A new situation for a known lesson repeats that lesson's text, which may have been erased meanwhile."""
        if tx.erasures == self.current.erasures:
            return set()
        before, now = ({each.text for each in c.wordings.values()} for c in (self.catalogue, Catalogue.read(tx)))
        return before - now

    def _nearest_examples(self, vector: Floats, bar: float) -> list[Success]:
        if not self._examples:
            return []
        similarity = np.array([each for each, _ in self._examples]) @ vector
        bar = self.index.floor + bar * (1 - self.index.floor)
        return [self._examples[place][1] for place in np.argsort(-similarity)[:20] if similarity[place] >= bar]

    def _review(self, task: Task) -> Learned:
        """What code alone finds in a run. One that went badly is followed up with the model."""
        with self.space.read() as tx:
            review = Review(episodes.record_of(tx, task))
            shown = credit.shown_to_run(tx, task.first_id) if review.check or review.example else []
            request_id = review.request.id if review.request else 0
            kept = storage.rows(tx, situations.c.entry_id == request_id, situations.c.trial.is_(None))
            kept = [row for row in kept if storage.wordings(tx, [row.lesson_id])[row.lesson_id].kind == "example"]
        finding = Learned(task, {entry.id for entry in review.record})
        if review.check and shown:
            ids = {each.lesson_id: each.situation_id for each in shown}.values()
            finding.checks.append(Check(list(ids), review.check[0].id, review.check[1], outcomes.TRUST["check"]))
        if review.went_badly:
            finding.discredited = [
                row.id for row in kept if row.id in self.catalogue.rows and not self.catalogue.is_retired(row)
            ]
            finding.follow_up = replace(task, task=REFLECTION, priority=review.surprise(self._usual))
            return finding
        # A reply that only followed a lesson teaches nothing that the lesson does not.
        if review.example and review.request and not kept and (review.steps or not shown):
            finding.taught += self._example(review.example, review.request.id, review.request.text, finding.read)
        return finding

    def _example(self, text: str, request_id: int, request: str, read: set[int]) -> list[Taught]:
        when = storage.situation_text(request)
        vector = self.index.vectors([when])[0]
        if any(tools_of(other.text) == tools_of(text) for other in self._nearest_examples(vector, SAME_REQUEST)):
            return []
        self._examples.append((vector, Success(text, request_id, frozenset(read))))
        return [Taught("example", text, when, "agent", Evidence(request_id, when[:200]), frozenset(read))]

    def _reflect(self, task: Task) -> Learned:
        with self.space.read() as tx:
            review = Review(episodes.record_of(tx, task))
            drawn = storage.rows(tx, situations.c.entry_id.in_([e.id for e in review.record]), situations.c.quote != "")
        finding = Learned(task, {entry.id for entry in review.record})
        if review.request is None or not review.went_badly:
            return finding
        when = storage.situation_text(review.request.text)
        success = self._success_for(when, review.request.id)
        if not success and not review.has_complaint:
            return finding
        finding.read |= success.drew_on if success else set()
        drew_on = frozenset(finding.read | self._sources_of(success))
        answer = self.current.ask(
            "lessons", reflection.INSTRUCTIONS, reflection.request(review, success), ProposedLessons
        )
        for proposal in list({str(each): each for each in answer.lessons}.values())[: reflection.MOST_LESSONS]:
            try:
                rule, evidence, origin = reflection.vet(proposal, review, success)
                if any((row.entry_id, row.quote) == (evidence.entry_id, evidence.quote) for row in drawn):
                    raise Refused("a lesson was already drawn from that evidence")
                finding.taught.append(Taught("rule", self._wording(rule), when, origin, evidence, drew_on))
            except Refused as why:
                finding.rejections.append(Rejection(str(proposal), str(why)))
        return finding

    def _success_for(self, when: str, request_id: int) -> Success | None:
        try:
            nearest = self._nearest_examples(self.index.vectors([when])[0], ALIKE_REQUEST)
        except ModelError:
            return None  # Without the embedder there is no contrast, but feedback and errors still teach.
        return next((each for each in nearest if each.request_id != request_id), None)

    def _sources_of(self, success: Success | None) -> set[int]:
        with self.space.read() as tx:
            return tx.ids(lineage.c.source_id, lineage.c.derived_id, success.drew_on) if success else set()

    def _wording(self, rule: str) -> str:
        """The rule itself, or the text of a known lesson that says the same."""
        known = list(self._rules)
        place = duplicates.duplicate_of(rule, known, self.index.vectors)
        text = rule if place is None else known[place]
        if self._rules.setdefault(text, "probation") == "retired":
            raise Refused("it was tried and retired")
        return text

    def _duplicates(self, after: int) -> list[tuple[int, int]]:
        """Pairs of a rule taught after that id and an older rule that says the same."""
        kept: list[tuple[int, str]] = []
        merges = []
        for lesson in self.catalogue.lessons():
            if lesson.kind != "rule" or lesson.status == "retired":
                continue
            is_new = lesson.id > after
            place = (
                duplicates.duplicate_of(lesson.text, [text for _, text in kept], self.index.vectors) if is_new else None
            )
            if place is None:
                kept.append((lesson.id, lesson.text))
            else:
                merges.append((lesson.id, kept[place][0]))
        return merges
