"""Lessons' part in a consolidation: code reviews each run, and the model reflects on those that went badly."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from statistics import fmean
from typing import NamedTuple

from hitherto.consolidation import episodes
from hitherto.consolidation.backlog import Task
from hitherto.consolidation.learner import Finding, Learner, Pass, Refused, Rejection
from hitherto.context import records
from hitherto.errors import ModelError
from hitherto.kinds import Evidence
from hitherto.lessons import REFLECTION, REVIEW, cache, core_sections, credit, storage, writer
from hitherto.lessons.catalogue import Catalogue
from hitherto.lessons.learning import promotion, proposals, reflection
from hitherto.lessons.learning.cases import Cases
from hitherto.lessons.learning.known import Known
from hitherto.lessons.learning.reflection import ProposedLessons, Vetted
from hitherto.lessons.learning.review import Review
from hitherto.lessons.pooling import pool
from hitherto.lessons.pooling.agreement import Group
from hitherto.lessons.storage import Form, Lesson, Row, Trigger
from hitherto.lessons.tables import adoptions, lineage, pooled_credits, situations
from hitherto.log import Origin
from hitherto.oversight import outcomes
from hitherto.recall import Index
from hitherto.store import Tx


@dataclass(frozen=True)
class Taught:
    kind: Form
    text: str
    triggers: Sequence[tuple[Trigger, str]]
    origin: Origin
    evidence: Evidence
    drew_on: frozenset[int]
    replaces: Lesson | None = None
    """A lesson whose situations and record this wording takes over."""
    is_standing: bool = False


class Check(NamedTuple):
    """The system's own verdict on a run, with its weight for each situation whose lesson the run was shown."""

    weights: dict[int, float]
    entry_id: int
    score: float


@dataclass
class Learned(Finding):
    taught: list[Taught] = field(default_factory=list)
    checks: list[Check] = field(default_factory=list)
    discredited: list[Row] = field(default_factory=list)
    """The situations of a worked example whose run has since been judged a failure."""


class LessonLearner(Learner[Learned]):
    def __init__(self, tx: Tx, current: Pass, index: Index) -> None:
        self.current, self.space, self.index = current, current.space, index
        self.catalogue = Catalogue.read(tx)
        self._usual = fmean([entry.data["score"] for entry in outcomes.recent(tx)] or [0])
        self._known = Known(self.catalogue, index)
        self._cases = Cases(self.space, self._known)
        self._merges: list[tuple[int, int]] = []
        self._contributed: list[Group] = []
        self._is_shared = bool(tx.settings.get("accepts") or tx.count(adoptions) or tx.count(pooled_credits))

    def tasks(self, tx: Tx) -> list[Task]:
        return episodes.runs(tx, self.current.cursor, REVIEW)

    def prepare(self, tasks: Sequence[Task]) -> None:
        self._merges = self._known.duplicates(self.current.cursor)
        self._contributed = pool.groups(self.space, self.index)
        if self.catalogue.rows and tasks:
            self._known.load(cache.vectors(self.space, self.index))

    def examine(self, task: Task) -> Learned:
        return self._review(task) if task.task == REVIEW else self._reflect(task)

    def write(self, tx: Tx, found: Sequence[Learned], changeset_id: int) -> list[Rejection]:
        erased = self._erased_texts(tx)
        for finding in found:
            for each in finding.taught:
                if erased.isdisjoint([each.text, each.replaces.text if each.replaces else ""]):
                    _teach(tx, each, changeset_id)
            for weights, entry_id, score in finding.checks:
                credit.give(tx, weights, entry_id, finding.task.first_id, "tools", score, changeset_id)
        credit.retire_examples(tx, [row for finding in found for row in finding.discredited], changeset_id)
        for id_, into in self._merges:
            if len(storage.wordings(tx, [id_, into])) == 2:
                storage.add_verdict(
                    tx, id_, "merged", f"into {into}", "agent", target_id=into, changeset_id=changeset_id
                )
        if self._is_shared:
            self._take_contributions(tx, changeset_id)
        judged = outcomes.recent(tx)
        promotion.promote_and_retire(tx, judged, changeset_id)
        writer.make_room(tx, changeset_id)
        promotion.curate_core(tx, judged, changeset_id)
        return []

    def finish(self) -> None:
        with suppress(ModelError):  # The next prompt makes the vectors, or says why it cannot.
            cache.store_vectors(self.space, self.index)
        if shared := pool.contributed_to(self.space):
            with shared.write() as tx:
                storage.new_stamp(tx)  # Makes its next consolidation due.

    def _take_contributions(self, tx: Tx, changeset_id: int) -> None:
        """Support is checked afterwards, since a contributor may have erased something since it was read."""
        pool.adopt_agreed(tx, self._contributed, changeset_id)
        if ended := pool.unsupported(tx, self.space.name):
            storage.delete_situations(tx, tx.ids(situations.c.id, situations.c.lesson_id, ended))
            records.withdraw(tx, [*ended, *core_sections.delete(tx, ended)])
        pool.sum_credits(tx, self.space.name)

    def _erased_texts(self, tx: Tx) -> set[str]:
        """A new situation for a known lesson repeats that lesson's text, which may have been erased meanwhile."""
        if tx.erasures == self.current.erasures:
            return set()
        before, now = ({each.text for each in c.wordings.values()} for c in (self.catalogue, Catalogue.read(tx)))
        return before - now

    def _review(self, task: Task) -> Learned:
        """What code alone finds in a run. One that went badly is followed up with the model."""
        with self.space.read() as tx:
            review = Review(episodes.record_of(tx, task))
            shown = credit.of_run(tx, task.first_id).first_of_each() if review.check or review.example else {}
            shares = credit.shares(tx, shown, review.record) if review.check and shown else {}
            kept = credit.examples_from(tx, review.record)
        finding = Learned(task, {entry.id for entry in review.record})
        if review.check and shares:
            weights = {shown[id_].situation_id: outcomes.TRUST["check"] * share for id_, share in shares.items()}
            finding.checks.append(Check(weights, review.check[0].id, review.check[1]))
        if review.went_badly:
            finding.discredited = kept
            finding.follow_up = replace(task, task=REFLECTION, priority=review.surprise(self._usual))
        # A reply that only followed a lesson teaches nothing that the lesson does not.
        elif review.example and review.request and not kept and (review.steps or not shown):
            when = storage.situation_text(review.request.text)
            if self._known.admit_example(review.example, review.request.id, when):
                evidence, read = Evidence(review.request.id, when[:200]), frozenset(finding.read)
                finding.taught.append(Taught("example", review.example, [("request", when)], "agent", evidence, read))
        return finding

    def _reflect(self, task: Task) -> Learned:
        case = self._cases.of(task)
        review = case.failed
        finding = Learned(task, {entry.id for entry in review.record})
        if not (review.request and review.went_badly and (case.success or case.instructions or review.has_complaint)):
            return finding
        finding.read |= {entry.id for entry in (case.success.record if case.success else ())}
        with self.space.read() as tx:
            by_model = (situations.c.entry_id.in_(finding.read), situations.c.changeset_id.is_not(None))
            drawn = {Evidence(row.entry_id or 0, row.quote) for row in storage.rows(tx, *by_model)}
        answer = self.current.ask("lessons", reflection.INSTRUCTIONS, str(case), ProposedLessons)
        for proposal in list({str(each): each for each in answer.lessons}.values())[: reflection.MOST_LESSONS]:
            try:
                vetted = reflection.vet(proposal, case)
                if vetted.evidence in drawn and vetted.evidence.entry_id in {entry.id for entry in review.record}:
                    raise Refused("a lesson was already drawn from that evidence")
                finding.read.add(vetted.evidence.entry_id)
                finding.taught.append(self._taught(vetted, review.request.text, frozenset(finding.read)))
            except Refused as why:
                finding.rejections.append(Rejection(str(proposal), str(why)))
        return finding

    def _taught(self, vetted: Vetted, request: str, read: frozenset[int]) -> Taught:
        old = vetted.edits
        kind, text = (old.kind, vetted.rule) if old else ("rule", self._known.wording(vetted.rule))
        triggers = vetted.triggers or [("request", storage.situation_text(request))]
        replaces = old if old and old.text.split() != text.split() else None
        if replaces:
            read |= self._known.sources(replaces)
        taught = Taught(kind, text, triggers, vetted.origin, vetted.evidence, read, replaces, vetted.is_standing)
        self._known.learn(kind, text, vetted.origin, vetted.evidence, read, replaces)
        return taught


def _teach(tx: Tx, taught: Taught, changeset_id: int) -> None:
    old_id = storage.find(tx, taught.replaces.kind, taught.replaces.text) if taught.replaces else None
    # A new wording reuses some of the old one's words, so erasing the old one's sources must erase it too.
    members = Catalogue.read(tx).members(old_id) if old_id else []
    drew_on = taught.drew_on | tx.ids(
        lineage.c.source_id, lineage.c.derived_id, [r.id for r in members if r.trial is None]
    )
    for trigger, when in taught.triggers:
        lesson_id, _ = writer.teach(
            tx,
            taught.text,
            when,
            taught.origin,
            kind=taught.kind,
            trigger=trigger,
            evidence=taught.evidence,
            drew_on=drew_on,
            changeset_id=changeset_id,
        )
    if old_id:
        storage.add_verdict(tx, old_id, "merged", "reworded", "agent", target_id=lesson_id, changeset_id=changeset_id)
    if taught.is_standing:
        proposals.propose(tx, lesson_id, taught.text)
