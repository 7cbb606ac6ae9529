"""One consolidation: reads what is new, studies it, and writes all that it found as one changeset."""

import math
from collections import Counter
from contextlib import nullcontext, suppress
from dataclasses import replace
from statistics import fmean

from hitherto.consolidation import changesets, episodes, findings, lease, regressions, state
from hitherto.consolidation.changesets import Changeset
from hitherto.consolidation.episodes import Task
from hitherto.consolidation.findings import Finding
from hitherto.consolidation.study import Study
from hitherto.errors import LeaseLost, ModelError
from hitherto.forgetting import fading
from hitherto.forgetting.erasure import Preview
from hitherto.lessons import cache, writer
from hitherto.lessons import storage as lessons
from hitherto.lessons.catalogue import Catalogue
from hitherto.lessons.learning import promotion
from hitherto.log import entries
from hitherto.log.tables import entries as log
from hitherto.log.tables import threads
from hitherto.models.llm import BadAnswer, Llm, OverCap
from hitherto.oversight import settings
from hitherto.recall import Index
from hitherto.store import Space, Tx

_BAD_ANSWERS = 5
"""In a row. After that the fault is the model's, not the episode's."""


def is_due(tx: Tx, *, has_model: bool) -> bool:
    """Whether a pass would find anything to do."""
    now = state.read(tx)
    is_new = now.stamp > now.cursor or entries.find(tx, log.c.id > now.cursor, limit=1, payloads=False)
    return bool(is_new or fading.is_due(tx) or (episodes.count(tx) if has_model else episodes.waiting(tx, "review")))


def consolidate(
    space: Space, index: Index, llm: Llm | None, *, dry_run: bool = False, wait: float = 0, most_calls: float = math.inf
) -> Changeset:
    with nullcontext(0) if dry_run else lease.held(space, wait=wait) as token:
        one = _Pass(space, index, llm, token)
        try:
            one.study(most_calls)
            report = one.commit()
        except Preview as preview:
            assert isinstance(preview.result, Changeset)
            return replace(preview.result, id=0, status="dry run")
        except LeaseLost as error:
            return Changeset(0, "consolidation", space.now(), "rejected", [], failure=str(error))
        fading.fade(space, index, one.cursor)
        if deleted := fading.enforce_retention(space, index):
            with space.write() as tx:
                changesets.count(tx, report.id, deleted_entries=deleted)
    with suppress(ModelError):  # The next prompt makes the vectors, or says why it cannot.
        cache.store_vectors(space, index)
    return replace(report, deleted_entries=deleted)


class _Pass:
    def __init__(self, space: Space, index: Index, llm: Llm | None, token: int) -> None:
        """A `token` of 0 makes it a dry run."""
        self.space, self.index, self.llm, self.token = space, index, llm, token
        self.found: list[Finding] = []
        self.left: list[Task] = []
        self.merges: list[tuple[int, int]] = []
        self.failure: str | None = None
        with space.read() as tx:
            self.cursor, self.through, self.erasures = state.read(tx).cursor, tx.counter, tx.erasures
            waiting = episodes.waiting(tx, "review", *(("facts", "lessons") if llm else ()))
            self.tasks = episodes.distinct([*waiting, *episodes.since(tx, self.cursor)])
            held = tx.select(threads, threads.c.lease_run_id).where(threads.c.lease_expires > tx.database_time())
            self.running = set(tx.execute(held).scalars())
            self.usual = fmean([entry.data["score"] for entry in promotion.recent_outcomes(tx)] or [0])
            book = Catalogue.read(tx)
        vectors = {}
        try:
            vectors = cache.vectors(space, index) if book.rows and self.tasks else {}
        except ModelError as error:
            self.failure = str(error)
        self._study = Study(space, index, book, vectors, self._renew)

    def _renew(self) -> None:
        if self.token:
            with self.space.write() as tx:
                lease.renew(tx, self.token)

    def study(self, most_calls: float) -> None:
        for_model = [task for task in self.tasks if task.task != "review"]
        for number, task in enumerate((task for task in self.tasks if task.task == "review"), 1):
            if number % 500 == 0:
                self._renew()
            for_model += self._review(task)
        try:
            self.merges = self._study.duplicates(self.cursor)
        except ModelError as error:
            self.failure = str(error)
        patience = _BAD_ANSWERS
        for task in episodes.distinct(for_model):
            if self.llm is None or patience == 0 or self._study.calls >= most_calls:
                self.left.append(task)
                continue
            try:
                ask = self._study.read_facts if task.task == "facts" else self._study.draw_lessons
                self.found.append(ask(task, self.llm))
                patience = _BAD_ANSWERS
            except ModelError as error:
                self.failure = str(error)
                self._study.calls -= isinstance(error, OverCap)
                # A bad answer may be down to this episode. Any other failure would only happen again.
                patience = patience - 1 if isinstance(error, BadAnswer) else 0
                self.left += episodes.failed(task) if isinstance(error, BadAnswer) else [task]

    def _review(self, task: Task) -> list[Task]:
        if task.run_id and task.run_id in self.running:
            self.left.append(task)
            return []
        try:
            finding, follow_up = self._study.review(task, self.usual)
        except ModelError as error:
            self.failure = str(error)
            self.left.append(task)
            return []
        self.found.append(finding)
        return [follow_up] if follow_up else []

    def commit(self) -> Changeset:
        with self.space.write() as tx:
            if self.token:
                lease.renew(tx, self.token)
            if tx.erasures != self.erasures:
                self._drop_withdrawn(tx)
            changeset_id = changesets.open_new(tx, "consolidation")
            refused = findings.write(tx, self.found, changeset_id)
            self._tend_lessons(tx, changeset_id)
            episodes.save(tx, self.tasks, self.left)
            state.save(tx, cursor=self.through)
            changesets.count(
                tx,
                changeset_id,
                episodes=len({finding.task.first_id for finding in self.found}),
                model_calls=self._study.calls,
                waiting=episodes.count(tx),
                failure=self.failure,
                rejected=dict(Counter(each.why for each in refused).most_common()),
            )
            report = changesets.close(tx, changeset_id, needs_approval=settings.read(tx).needs_approval)
            report = replace(report, rejections=refused)
            if not self.token:
                raise Preview(report)
        return report

    def _drop_withdrawn(self, tx: Tx) -> None:
        """What was found in something that is gone now is dropped, and the rest of its episode is read again."""
        alive = findings.surviving(tx, {id_ for finding in self.found for id_ in finding.read})
        self.left += [finding.task for finding in self.found if not finding.read <= alive]
        self.found = [finding for finding in self.found if finding.read <= alive]
        # A new situation for a known lesson carries that lesson's words, which may be what was erased.
        known = Catalogue.read(tx).wordings.values()
        erased = {each.text for each in self._study.book.wordings.values()} - {each.text for each in known}
        for finding in self.found:
            finding.taught = [each for each in finding.taught if each.text not in erased]

    def _tend_lessons(self, tx: Tx, changeset_id: int) -> None:
        for lesson_id, into in self.merges:
            if len(lessons.wordings(tx, [lesson_id, into])) == 2:
                lessons.rule(
                    tx, lesson_id, "merged", f"into {into}", "agent", target_id=into, changeset_id=changeset_id
                )
        judged = promotion.recent_outcomes(tx)
        promotion.rule_on_lessons(tx, judged, changeset_id)
        writer.make_room(tx, changeset_id)
        promotion.curate_core(tx, judged, changeset_id)
        regressions.flag(tx, judged, self.space.name)
