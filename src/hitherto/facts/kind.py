"""Facts, as a kind of memory."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from hitherto.consolidation.learner import Event, LearningKind, Pass
from hitherto.facts import FACTS, TASK, changes, items, profile, storage, tables, vectors
from hitherto.facts import withdrawal as withdrawing
from hitherto.facts.learning import learner as learning
from hitherto.kinds import Change, Item, Offer, Progress, Quote, Turn, Withdrawal, tables_in
from hitherto.recall import Index
from hitherto.store import Space, Tx
from hitherto.text.markdown import inline


class Facts(LearningKind):
    name = FACTS
    tables = tables_in(tables)
    floor = 0.4
    model_tasks = (TASK,)

    def __init__(self, index: Index) -> None:
        self.index = index

    def learner(self, tx: Tx, current: Pass) -> learning.FactLearner:
        return learning.FactLearner(current, self.index)

    def pinned(self, tx: Tx, *, is_shared: bool) -> list[Item]:
        return items.pinned(tx, is_shared=is_shared)

    def offer(self, turn: Turn) -> list[Offer]:
        return [] if turn.is_mid_run else items.for_turn(turn, self.index)

    def corrections(self, turn: Turn, quotes: Sequence[Quote]) -> dict[int, list[Item]]:
        with turn.space.read() as tx:
            return items.corrections(tx, quotes)

    def withdraw(self, tx: Tx, withdrawal: Withdrawal) -> None:
        withdrawing.withdraw(tx, withdrawal)

    def on_changeset(self, tx: Tx, changeset_id: int, event: Event) -> None:
        if event in ("applied", "undone"):
            profile.prune(tx, profile.added_by(tx, changeset_id) if event == "undone" else ())

    def reindex(self, space: Space, progress: Progress | None = None) -> int:
        return vectors.fill(space, self.index)

    def changes(self, tx: Tx, changeset_id: int) -> Iterable[Change]:
        return changes.changes(tx, changeset_id)

    def sizes(self, tx: Tx) -> dict[str, int]:
        holding = storage.holding(storage.history(tx), tx.now)
        return {"facts": len(holding), "pinned_facts": sum(fact.pinned for fact in holding)}

    def pages(self, tx: Tx) -> dict[str, Iterable[str]]:
        return {"facts": _page(tx)}


def _page(tx: Tx) -> Iterator[str]:
    yield f"# Facts\n\n| Subject | Attribute | Value | From | Until | Origin | In words |\n{'| --- ' * 7}|\n"
    for fact in storage.history(tx):
        until = fact.valid_until.date() if fact.valid_until else ""
        cells = (fact.subject, fact.attribute, fact.value, fact.valid_from.date(), until, fact.origin, fact.text or "")
        yield f"| {' | '.join(inline(str(cell)) for cell in cells)} |\n"
