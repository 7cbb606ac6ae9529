"""Facts' part in a consolidation. Short episodes share two calls: one proposes facts, and the other checks them."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice

from hitherto.consolidation import episodes
from hitherto.consolidation.backlog import Task
from hitherto.consolidation.learner import Finding, Learner, Pass, Refused, Rejection
from hitherto.errors import InvalidInput, NotAllowed
from hitherto.facts import TASK, profile, search, storage, vectors, wording
from hitherto.facts.learning import conversations, extraction, reconciliation, verification
from hitherto.facts.learning.conversations import Conversation
from hitherto.facts.learning.extraction import ProposedFacts, Sourced
from hitherto.facts.learning.verification import Claim, Verdict, Verdicts
from hitherto.facts.timeline import ALIAS, Fact, Statement, key
from hitherto.log import entries
from hitherto.recall import Index
from hitherto.store import Tx

CALL_CHARS = 5_000
CALL_EPISODES = 12
ANSWER_TOKENS = 4_000
MOST_KNOWN = 40
MOST_FACTS = 50
"""The most that one answer may propose. A longer answer comes from a model in a loop."""
_UNWRITTEN = 2**62
"""Where the ids of statements start until they are written, so that they come after all stored ones."""


@dataclass
class Stated(Finding):
    statements: list[Statement] = field(default_factory=list)


@dataclass(eq=False)
class FactLearner(Learner[Stated]):
    current: Pass
    index: Index
    unread: dict[Task, None] = field(default_factory=dict)
    """In the order that they will be examined."""
    ready: dict[Task, Stated] = field(default_factory=dict)
    """Found by an earlier task's call."""
    unwritten: list[Statement] = field(default_factory=list)
    """What this pass has found so far. A later episode must be able to replace it."""
    strangers: set[int | None] = field(default_factory=set)

    def tasks(self, tx: Tx) -> list[Task]:
        """Oldest first, since an import need not be in order of time."""
        found = list(episodes.conversations(tx, self.current.cursor, TASK))
        began = {entry.id: entry.at for entry in entries.by_ids(tx, [t.first_id for t in found], payloads=False)}
        return [replace(task, priority=-abs(began[task.first_id].timestamp()) / 1e12) for task in found]

    def prepare(self, tasks: Sequence[Task]) -> None:
        self.unread = dict.fromkeys(tasks)

    def examine(self, task: Task) -> Stated:
        self.unread.pop(task, None)
        if task not in self.ready:
            self.ready |= self._read(self._batch(task))
        for each in self.ready:
            self.unread.pop(each, None)
        return self.ready.pop(task)

    @cached_property
    def _by_name(self) -> bool:
        with self.current.space.read() as tx:
            return conversations.has_many_speakers(tx)

    def _batch(self, first: Task) -> list[Conversation]:
        """As many of the next episodes as fit in a call. One that has had a bad answer goes alone."""
        batch: list[Conversation] = []
        size, by_name = 0, self._by_name
        with self.current.space.read() as tx:
            for task in [first, *islice(self.unread, 0 if first.failures else CALL_EPISODES - 1)]:
                found = conversations.read(tx, task, by_name=by_name)
                size += sum(len(line.text) for line in found.lines)
                if batch and (size > CALL_CHARS or task.failures):
                    break
                batch.append(found.of_stranger() if task.thread_id in self.strangers else found)
        return batch

    def _read(self, batch: Sequence[Conversation]) -> dict[Task, Stated]:
        shown = dict(enumerate((each for each in batch if each.lines), 1))
        known = self._known(shown.values()) if shown else []
        read = {line.entry.id for each in batch for line in each.lines}
        read |= {fact.id if fact.id < _UNWRITTEN else fact.sources[0].entry_id for fact in known}
        findings = {each.task: Stated(each.task, read) for each in batch}
        if not shown:
            return findings
        answer = self.current.ask(
            TASK, extraction.instructions(), extraction.request(known, shown), ProposedFacts, ANSWER_TOKENS
        )
        strangers = {shown[number].task.thread_id for number in answer.strangers if number in shown}
        shown = {n: each.of_stranger() if each.task.thread_id in strangers else each for n, each in shown.items()}
        rejections, sources = findings[batch[0].task].rejections, []
        for proposal in list({str(each): each for each in answer.facts}.values())[:MOST_FACTS]:
            try:
                sources.append(extraction.sourced(proposal, list(shown.values()), self.current.space.now()))
            except Refused as why:
                rejections.append(Rejection(str(proposal), str(why)))
        sources.sort(key=lambda source: (source.line.entry.at, source.line.entry.id))
        made, refused = self._apply(sources, known, self._verify(sources, known, shown))
        for task, statement in made:
            findings[task].statements.append(statement)
            self.unwritten.append(statement)
        rejections += refused
        self.strangers |= strangers
        return findings

    def _known(self, shown: Iterable[Conversation]) -> list[Fact]:
        """The facts that the conversations are likeliest to affect."""
        said = [line for each in shown for line in each.said]
        writers = {key(line.writer) for line in said}
        earliest = min(line.entry.at for line in said)
        with self.current.space.read() as tx:
            named = storage.subjects_in(tx, "\n".join(line.text for line in said))
            found = [
                fact
                for fact in storage.history(tx, unwritten=self.unwritten)
                if (fact.valid_until is None or fact.valid_until > max(earliest, fact.valid_from))
                and fact.attribute != ALIAS
                and (key(fact.subject) in named or writers & {key(name) for name in (fact.subject, *fact.about)})
            ]
        if len(found) > MOST_KNOWN:
            found = search.nearest(self.current.space, self.index, found, [line.text for line in said], MOST_KNOWN)
        return sorted(found, key=lambda fact: fact.id)

    def _verify(
        self, sources: Sequence[Sourced], known: Sequence[Fact], shown: Mapping[int, Conversation]
    ) -> Callable[[Task, str], Verdict]:
        """Collect the proposals' claims in a dry run that accepts them all, then have the model check each."""
        numbers = {each.task: number for number, each in shown.items()}
        claims: list[Claim] = []

        def note(task: Task, text: str) -> Verdict:
            claims.append(Claim(numbers[task], text))
            return "supported"

        self._apply(sources, known, note)
        verdicts: dict[Claim, Verdict] = {}
        if claims:
            cited, control = {claim.conversation for claim in claims}, len(shown) + 1
            listed = verification.with_controls(claims, control)
            evidence = extraction.request(known, {n: each for n, each in shown.items() if n in cited})
            prompt = verification.request(evidence, listed, control)
            answer = self.current.ask("fact checks", verification.instructions(), prompt, Verdicts, ANSWER_TOKENS)
            verdicts = verification.verdicts(answer, listed, control)
        return lambda task, text: verdicts.get(Claim(numbers[task], text), "unsupported")

    def _apply(
        self, sources: Sequence[Sourced], known: Sequence[Fact], verdict: Callable[[Task, str], Verdict]
    ) -> tuple[list[tuple[Task, Statement]], list[Rejection]]:
        """Turn the proposals into statements, in order. Each sees the statements made before it."""
        made: list[tuple[Task, Statement]] = []
        refused: list[Rejection] = []
        numbered = {number: (fact.subject, fact.id) for number, fact in enumerate(known, 1)}
        with self.current.space.read() as tx:
            for source in sources:
                task, unwritten = source.conversation.task, [*self.unwritten, *(each for _, each in made)]
                targets = [numbered[number] for number in source.proposal.facts if number in numbered]
                named = [
                    fact
                    for subject, id_ in dict.fromkeys(targets)
                    for fact in storage.history(tx, [subject], unwritten=unwritten)
                    if id_ in fact.statement_ids
                ]
                history = storage.history(tx, [source.statement.subject], unwritten=unwritten)
                try:
                    draft = reconciliation.draft(source, named, history)
                except Refused as why:
                    refused.append(Rejection(str(source.proposal), str(why)))
                    continue
                verdicts = {text: verdict(task, text) for text in draft.claims()}
                statements, reasons = reconciliation.statements(draft, verdicts, history)
                refused += [Rejection(str(source.proposal), why) for why in reasons]
                for id_, statement in enumerate(statements, _UNWRITTEN + len(unwritten)):
                    made.append((task, replace(statement, id=id_)))
                    if statement.verb in ("set", "add"):
                        numbered.setdefault(source.proposal.number, (statement.subject, id_))
        return made, refused

    def write(self, tx: Tx, found: Sequence[Stated], changeset_id: int) -> list[Rejection]:
        refused = []
        for statement in sorted((each for finding in found for each in finding.statements), key=lambda each: each.id):
            try:
                storage.name(statement.subject, "a subject")
                storage.append(tx, replace(statement, changeset_id=changeset_id))
            except (NotAllowed, InvalidInput) as error:
                why = "its source lacks the authority for it" if isinstance(error, NotAllowed) else "it has no subject"
                refused.append(Rejection(wording.triple(statement), why))
        profile.rewrite(tx, changeset_id)
        return refused

    def finish(self) -> None:
        vectors.catch_up(self.current.space, self.index)
