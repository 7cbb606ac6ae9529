"""Works through a pass's episodes, outside any transaction: by code first, then with the model."""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

import numpy as np

from hitherto.consolidation import episodes
from hitherto.consolidation.changesets import Rejection
from hitherto.consolidation.episodes import Task
from hitherto.consolidation.findings import Check, Finding, Taught
from hitherto.consolidation.unlearning import having
from hitherto.errors import ModelError
from hitherto.facts import storage as facts
from hitherto.facts.learning import extraction
from hitherto.facts.learning.extraction import ProposedFacts, Refused
from hitherto.facts.timeline import USER, Evidence
from hitherto.lessons import credit
from hitherto.lessons import storage as lessons
from hitherto.lessons.catalogue import Catalogue
from hitherto.lessons.learning import duplicates, reflection
from hitherto.lessons.learning.reflection import ProposedLessons, Success
from hitherto.lessons.learning.review import Review, tools_of
from hitherto.lessons.tables import lineage, situations
from hitherto.models.llm import Llm
from hitherto.oversight import outcomes
from hitherto.recall import Index
from hitherto.recall.index.vectors import Floats
from hitherto.store import Space

T = TypeVar("T")

CALL_SECONDS = 180.0
ANSWER_TOKENS = 2_000
MOST_FACTS = 30
"""Of one answer. More than that is a model in a loop."""
ALIKE_REQUEST = 0.5
SAME_REQUEST = 0.75
"""An example adds nothing to one that makes the same calls for a request this close."""


class Study:
    """Holds what was known when the pass began, and what it has found since, so that nothing is found twice."""

    def __init__(
        self, space: Space, index: Index, book: Catalogue, vectors: dict[int, Floats], renew: Callable[[], None]
    ) -> None:
        self.space, self.index, self.book, self._renew = space, index, book, renew
        self.calls = 0
        known = book.lessons()
        self._rules = {lesson.text: lesson.status for lesson in known if lesson.kind == "rule"}
        rows = [
            row for row in book.rows.values() if book.wordings[row.lesson_id].kind == "example" and row.trial is None
        ]
        self._examples = [
            (vectors[row.id], Success(book.wordings[row.lesson_id].text, row.entry_id or 0, frozenset([row.id])))
            for row in rows
            if row.id in vectors
        ]

    def _nearest_examples(self, vector: Floats, bar: float) -> list[Success]:
        if not self._examples:
            return []
        similarity = np.array([each for each, _ in self._examples]) @ vector
        bar = self.index.floor + bar * (1 - self.index.floor)
        return [self._examples[place][1] for place in np.argsort(-similarity)[:20] if similarity[place] >= bar]

    def review(self, task: Task, usual: float) -> tuple[Finding, Task | None]:
        """What code finds in a run, and the task of drawing a lesson from it if it went badly."""
        with self.space.read() as tx:
            review = Review(episodes.record_of(tx, task))
            shown = credit.shown_to_run(tx, task.first_id) if review.check or review.example else []
            request_id = review.request.id if review.request else 0
            kept = lessons.rows(tx, situations.c.entry_id == request_id, situations.c.trial.is_(None))
            kept = [row for row in kept if lessons.wordings(tx, [row.lesson_id])[row.lesson_id].kind == "example"]
        finding = Finding(task, {entry.id for entry in review.record})
        if review.check and shown:
            ids = {each.lesson_id: each.situation_id for each in shown}.values()
            finding.checks.append(Check(list(ids), review.check[0].id, review.check[1], outcomes.TRUST["check"]))
        if review.went_badly:
            finding.discredited = [row.id for row in kept if row.id in self.book.rows and not self.book.is_retired(row)]
            return finding, replace(task, task="lessons", priority=review.surprise(usual))
        # A reply that only followed a lesson teaches nothing that the lesson does not.
        if review.example and review.request and not kept and (review.steps or not shown):
            finding.taught += self._example(review.example, review.request.id, review.request.text, finding.read)
        return finding, None

    def _example(self, text: str, request_id: int, request: str, read: set[int]) -> list[Taught]:
        when = lessons.situation_text(request)
        vector = self.index.vectors([when])[0]
        if any(tools_of(other.text) == tools_of(text) for other in self._nearest_examples(vector, SAME_REQUEST)):
            return []
        self._examples.append((vector, Success(text, request_id, frozenset(read))))
        return [Taught("example", text, when, "agent", Evidence(request_id, when[:200]), frozenset(read))]

    def _ask(self, llm: Llm, purpose: str, instructions: str, prompt: str, output: type[T]) -> T:
        self._renew()
        self.calls += 1
        return llm.ask(
            self.space, purpose, instructions, prompt, max_tokens=ANSWER_TOKENS, seconds=CALL_SECONDS, output=output
        )

    def read_facts(self, task: Task, llm: Llm) -> Finding:
        with self.space.read() as tx:
            said, in_group = episodes.spoken(tx, task), episodes.is_group_chat(tx, task.thread_id)
            prompt = extraction.request(said, in_group=in_group)
            known = facts.holding(facts.history(tx, {USER, *facts.subjects_in(tx, prompt)}), tx.now)[-40:]
        finding = Finding(task, {entry.id for entry in said} | {fact.id for fact in known})
        if not prompt:
            return finding
        instructions = extraction.instructions([fact.attribute for fact in known if fact.attribute != facts.ALIAS])
        answer = self._ask(llm, "facts", instructions, prompt, ProposedFacts)
        for proposal in list({str(each): each for each in answer.facts}.values())[:MOST_FACTS]:
            try:
                finding.stated.append(extraction.vet(proposal, said, in_group=in_group, now=self.space.now()))
            except Refused as why:
                finding.rejections.append(Rejection(str(proposal), str(why)))
        return finding

    def draw_lessons(self, task: Task, llm: Llm) -> Finding:
        with self.space.read() as tx:
            review = Review(episodes.record_of(tx, task))
            drawn = lessons.rows(tx, situations.c.entry_id.in_([e.id for e in review.record]), situations.c.quote != "")
        finding = Finding(task, {entry.id for entry in review.record})
        if review.request is None or not review.went_badly:
            return finding
        when = lessons.situation_text(review.request.text)
        success = self._success_for(when, review.request.id)
        if not success and not review.has_complaint:
            return finding
        finding.read |= success.drew_on if success else set()
        drew_on = frozenset(finding.read | self._sources_of(success))
        answer = self._ask(
            llm, "lessons", reflection.INSTRUCTIONS, reflection.request(review, success), ProposedLessons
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
            return having(tx, lineage.c.source_id, lineage.c.derived_id, success.drew_on) if success else set()

    def _wording(self, rule: str) -> str:
        """The words of the lesson that already says this, if one does."""
        known = list(self._rules)
        place = duplicates.duplicate_of(rule, known, self.index.vectors)
        text = rule if place is None else known[place]
        if self._rules.setdefault(text, "probation") == "retired":
            raise Refused("it was tried and retired")
        return text

    def duplicates(self, after: int) -> list[tuple[int, int]]:
        """Each rule taught after that id which says what an older one does, with the older."""
        kept: list[tuple[int, str]] = []
        merges = []
        for lesson in self.book.lessons():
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
