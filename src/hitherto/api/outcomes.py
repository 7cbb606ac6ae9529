"""Judging runs and decisions after the fact. None of it needs the thread's lease."""

from collections.abc import Iterable

from hitherto.api.view import Facet, View
from hitherto.log import Entry, entries
from hitherto.oversight import decisions, outcomes
from hitherto.oversight.decisions import Decision
from hitherto.oversight.outcomes import Reaction, Source


def record_outcome(
    view: View,
    run_ids: int | Iterable[int],
    score: float | Reaction,
    *,
    source: Source,
    note: str,
    used: Iterable[int] | None,
) -> list[Entry]:
    with view.write_transaction() as tx:
        drafts = outcomes.drafts(tx, run_ids, score, source=source, note=note, used=used, authority=view.authority)
        return view.append(tx, drafts)


class Outcomes(Facet):
    def outcome(
        self,
        run_ids: int | Iterable[int],
        score: float | Reaction,
        *,
        source: Source = "metric",
        note: str = "",
        used: Iterable[int] | None = None,
    ) -> list[Entry]:
        """Say how a run or one reply turned out: from -1 to 1, or as a person's reaction.

        Several runs of one task share the outcome's weight. `used` narrows the credit to those lessons.
        """
        return record_outcome(self._view, run_ids, score, source=source, note=note, used=used)

    def resolve(self, id: int, *, met: bool, note: str = "") -> Decision:
        """Close a decision: was its expectation met? The verdict becomes an outcome of the run that made it."""
        view = self._view
        with view.write_transaction() as tx:
            decision = entries.get(tx, id, "decision")
            view.append(tx, decisions.judge(tx, decision, met=met, note=note, origin=view.authority))
            return decisions.describe(tx, [decision])[0]
