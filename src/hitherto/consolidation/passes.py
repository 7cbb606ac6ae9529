"""One consolidation: has each kind examine what is new, and writes all that they found as one changeset."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

from hitherto.consolidation import backlog, changesets, lease, regressions, state
from hitherto.consolidation.backlog import Task
from hitherto.consolidation.changesets import Changeset
from hitherto.consolidation.learner import Finding, Learner, Pass, learning
from hitherto.consolidation.tables import backlog as backlog_table
from hitherto.errors import ModelError
from hitherto.kinds import Kind, tables_of
from hitherto.log import entries
from hitherto.log.tables import entries as log
from hitherto.log.tables import threads
from hitherto.models.llm import BadAnswer, Llm, OverCap
from hitherto.oversight import settings
from hitherto.store import Space, Tx
from hitherto.store.space import batches

_BAD_ANSWERS = 5
"""After this many in a row, the model is at fault and not the episodes, so the pass stops asking it."""


def _waiting(tx: Tx, kinds: Sequence[Kind], *, has_model: bool) -> list[Task]:
    names = [name for kind in learning(kinds) for name in (*kind.code_tasks, *(kind.model_tasks if has_model else ()))]
    return backlog.waiting(tx, names)


def is_due(tx: Tx, kinds: Sequence[Kind], *, has_model: bool) -> bool:
    """Whether a pass would find anything to do."""
    now = state.read(tx)
    is_new = now.stamp > now.cursor or entries.find(tx, log.c.id > now.cursor, limit=1, payloads=False)
    return bool(is_new or _waiting(tx, kinds, has_model=has_model))


class Consolidation:
    """Call `examine`, then `commit`."""

    def __init__(self, space: Space, kinds: Sequence[Kind], llm: Llm | None, token: int) -> None:
        """`token` is the lease's token, or 0 for a dry run."""
        self.space, self.kinds, self.token = space, kinds, token
        self.found: list[Finding] = []
        self.left: list[Task] = []
        with space.read() as tx:
            self.through = tx.counter
            self.current = Pass(space, llm, state.read(tx).cursor, tx.erasures, self._renew)
            self.learners = {kind: kind.learner(tx, self.current) for kind in learning(kinds)}
            new = [task for learner in self.learners.values() for task in learner.tasks(tx)]
            self.tasks = backlog.distinct([*_waiting(tx, kinds, has_model=llm is not None), *new])
            held = tx.select(threads, threads.c.lease_run_id).where(threads.c.lease_expires > tx.database_time())
            self.running = set(tx.execute(held).scalars())
        self._owners = {name: kind for kind in self.learners for name in (*kind.code_tasks, *kind.model_tasks)}

    def _renew(self) -> None:
        if self.token:
            with self.space.write() as tx:
                lease.renew(tx, self.token)

    def _learner(self, task: Task) -> Learner[Any]:
        return self.learners[self._owners[task.task]]

    def examine(self, most_calls: float) -> None:
        for learner in self.learners.values():
            try:
                learner.prepare([task for task in self.tasks if self._learner(task) is learner])
            except ModelError as error:
                self.current.failure = str(error)
        for_model = [task for task in self.tasks if task.task in self._owners[task.task].model_tasks]
        for number, task in enumerate((t for t in self.tasks if t.task in self._owners[t.task].code_tasks), 1):
            if number % 500 == 0:
                self._renew()
            if (task.run_id and task.run_id in self.running) or self._try(task):
                self.left.append(task)
        for_model += [finding.follow_up for finding in self.found if finding.follow_up]
        self._ask_model(backlog.distinct(for_model), most_calls)

    def _ask_model(self, tasks: Sequence[Task], most_calls: float) -> None:
        patience = _BAD_ANSWERS
        for task in tasks:
            if self.current.llm is None or patience == 0 or self.current.calls >= most_calls:
                self.left.append(task)
            elif (error := self._try(task)) is None:
                patience = _BAD_ANSWERS
            else:
                self.current.calls -= isinstance(error, OverCap)
                # A bad answer may be down to this episode. Any other failure would only happen again.
                patience = patience - 1 if isinstance(error, BadAnswer) else 0
                self.left += backlog.failed(task) if isinstance(error, BadAnswer) else [task]

    def _try(self, task: Task) -> ModelError | None:
        try:
            self.found.append(self._learner(task).examine(task))
        except ModelError as error:
            self.current.failure = str(error)
            return error
        return None

    def commit(self) -> Changeset:
        with self.space.write(dry_run=not self.token) as tx:
            if self.token:
                lease.renew(tx, self.token)
            if tx.erasures != self.current.erasures:
                alive = self._surviving(tx, {id_ for finding in self.found for id_ in finding.read})
                self.left += [finding.task for finding in self.found if not finding.read <= alive]
                self.found = [finding for finding in self.found if finding.read <= alive]
            changeset_id = changesets.open_new(tx, "consolidation")
            refused = [rejection for finding in self.found for rejection in finding.rejections]
            for learner in self.learners.values():
                refused += learner.write(tx, [f for f in self.found if self._learner(f.task) is learner], changeset_id)
            regressions.flag(tx, self.kinds, self.space.name)
            backlog.save(tx, self.tasks, self.left)
            state.save(tx, cursor=self.through)
            changesets.count(
                tx,
                changeset_id,
                episodes=len({finding.task.first_id for finding in self.found}),
                model_calls=self.current.calls,
                waiting=tx.count(backlog_table),
                failure=self.current.failure,
                rejected=dict(Counter(each.why for each in refused).most_common()),
            )
            report = changesets.close(tx, self.kinds, changeset_id, needs_approval=settings.read(tx).needs_approval)
        if not self.token:
            return replace(report, rejections=refused, id=0, status="dry run")
        for learner in self.learners.values():
            learner.finish()
        return replace(report, rejections=refused)

    def _surviving(self, tx: Tx, ids: Collection[int]) -> set[int]:
        live = tx.select(log, log.c.id).where(entries.LIVE)
        found = {id_ for batch in batches(ids) for id_ in tx.execute(live.where(log.c.id.in_(batch))).scalars()}
        return found.union(*(tx.ids(table.c.id, table.c.id, ids) for table in tables_of(self.kinds, "id", "void")))
