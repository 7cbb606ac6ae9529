"""Facts' part in a consolidation: the model reads each stretch of talk, and code checks what it proposes."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from hitherto.consolidation import episodes
from hitherto.consolidation.backlog import Task
from hitherto.consolidation.learner import Finding, Learner, Pass, Refused, Rejection
from hitherto.errors import InvalidInput, NotAllowed
from hitherto.facts import storage
from hitherto.facts.learning import extraction
from hitherto.facts.learning.extraction import ProposedFacts
from hitherto.facts.timeline import USER, Statement
from hitherto.store import Tx

TASK = "facts"
MOST_FACTS = 30
"""The most that one answer may propose. A longer answer comes from a model in a loop."""


@dataclass
class Stated(Finding):
    statements: list[Statement] = field(default_factory=list)


@dataclass(eq=False)
class FactLearner(Learner[Stated]):
    current: Pass

    def tasks(self, tx: Tx) -> list[Task]:
        return list(episodes.conversations(tx, self.current.cursor, TASK))

    def examine(self, task: Task) -> Stated:
        space = self.current.space
        with space.read() as tx:
            said, in_group = episodes.spoken(tx, task), episodes.is_group_chat(tx, task.thread_id)
            prompt = extraction.request(said, in_group=in_group)
            known = storage.holding(storage.history(tx, {USER, *storage.subjects_in(tx, prompt)}), tx.now)[-40:]
        finding = Stated(task, {entry.id for entry in said} | {fact.id for fact in known})
        if not prompt:
            return finding
        instructions = extraction.instructions([fact.attribute for fact in known if fact.attribute != storage.ALIAS])
        answer = self.current.ask("facts", instructions, prompt, ProposedFacts)
        for proposal in list({str(each): each for each in answer.facts}.values())[:MOST_FACTS]:
            try:
                finding.statements.append(extraction.vet(proposal, said, in_group=in_group, now=space.now()))
            except Refused as why:
                finding.rejections.append(Rejection(str(proposal), str(why)))
        return finding

    def write(self, tx: Tx, found: Sequence[Stated], changeset_id: int) -> list[Rejection]:
        refused = []
        # In the order that they were said, which settles which of two statements at one time is the later.
        for statement in sorted((s for finding in found for s in finding.statements), key=lambda s: s.entry_id or 0):
            try:
                storage.name(statement.subject, "a subject")
                fitted = extraction.reconciled(statement, storage.history(tx, [statement.subject]))
                storage.append(tx, replace(fitted, changeset_id=changeset_id))
            except (Refused, NotAllowed, InvalidInput) as error:
                why = str(error) if isinstance(error, Refused) else "its source lacks the authority for it"
                refused.append(Rejection(f"{statement.subject} / {statement.attribute}: {statement.value}", why))
        return refused
