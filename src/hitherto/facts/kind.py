"""Facts, as a kind of memory."""

from collections.abc import Iterable, Iterator, Sequence

from hitherto.consolidation.learner import LearningKind, Pass
from hitherto.errors import NotFound
from hitherto.facts import changes, items, storage, tables
from hitherto.facts.learning.learner import TASK, FactLearner
from hitherto.facts.tables import statements
from hitherto.kinds import Change, Item, Offer, Quote, Turn, Withdrawal, tables_in
from hitherto.store import Tx
from hitherto.store.space import batches
from hitherto.text.markdown import inline


class Facts(LearningKind):
    name = "facts"
    tables = tables_in(tables)
    floor = 0.4
    model_tasks = (TASK,)

    def learner(self, tx: Tx, current: Pass) -> FactLearner:
        return FactLearner(current)

    def pinned(self, tx: Tx, *, is_shared: bool) -> list[Item]:
        return items.pinned(tx, is_shared=is_shared)

    def offer(self, turn: Turn) -> list[Offer]:
        if turn.is_mid_run:
            return []
        with turn.space.read() as tx:
            return [Offer([item], 0.5) for item in items.for_turn(tx, turn)]

    def corrections(self, turn: Turn, quotes: Sequence[Quote]) -> dict[int, list[Item]]:
        with turn.space.read() as tx:
            return items.corrections(tx, quotes)

    def withdraw(self, tx: Tx, withdrawal: Withdrawal) -> None:
        """A fact that other entries also state stays. Statements that await approval or were undone go too."""
        if withdrawal.reason == "retention":
            for batch in batches(withdrawal.entry_ids):
                tx.update(statements, statements.c.entry_id.in_(batch), quote="")
            return
        gone = {*self._chosen(tx, withdrawal), *tx.ids(statements.c.id, statements.c.entry_id, withdrawal.entry_ids)}
        tx.delete_in(statements.c.id, gone)
        withdrawal.removed[statements.name] |= gone

    def _chosen(self, tx: Tx, withdrawal: Withdrawal) -> list[int]:
        """The statements that hold the needle, or state one of the named facts."""
        needle, named = withdrawal.needle, withdrawal.named.get(self.name, ())
        if not needle and not named:
            return []
        stated, aliases = {each.id: each for each in storage.statements(tx)}, storage.aliases(tx)
        if missing := [id_ for id_ in named if id_ not in stated]:
            raise NotFound(f"this space has no fact with id {missing[0]}")
        # Every statement of that value, or the fact would live on in one that was undone or that retracts it.
        claims = {storage.claim(stated[id_], aliases) for id_ in named}
        return [
            each.id
            for each in stated.values()
            if storage.claim(each, aliases) in claims
            or (needle and needle.in_data([each.subject, each.attribute, each.value, each.quote]))
        ]

    def changes(self, tx: Tx, changeset_id: int) -> Iterable[Change]:
        return changes.changes(tx, changeset_id)

    def sizes(self, tx: Tx) -> dict[str, int]:
        holding = storage.holding(storage.history(tx), tx.now)
        return {"facts": len(holding), "pinned_facts": sum(fact.pinned for fact in holding)}

    def pages(self, tx: Tx) -> dict[str, Iterable[str]]:
        return {"facts": _page(tx)}


def _page(tx: Tx) -> Iterator[str]:
    yield "# Facts\n\n| Subject | Attribute | Value | From | Until | Origin |\n| --- | --- | --- | --- | --- | --- |\n"
    for fact in storage.history(tx):
        until = fact.valid_until.date() if fact.valid_until else ""
        cells = (fact.subject, fact.attribute, fact.value, fact.valid_from.date(), until, fact.origin)
        yield f"| {' | '.join(inline(str(cell)) for cell in cells)} |\n"
