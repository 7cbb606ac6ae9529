"""Judging runs and decisions after the fact. None of it needs the thread's lease."""

from collections.abc import Iterable
from dataclasses import replace

from hitherto.api.view import Facet, View
from hitherto.knowledge import decisions, outcomes
from hitherto.knowledge.decisions import Decision
from hitherto.knowledge.outcomes import Source
from hitherto.log import Entry, entries, origins


def record_outcome(
    view: View, run_ids: int | Iterable[int], score: float, *, source: Source, note: str, used: Iterable[int] | None
) -> list[Entry]:
    with view.logging() as tx:
        drafts = outcomes.drafts(tx, run_ids, score, source=source, note=note, used=used, authority=view.authority)
        return view.append(tx, drafts)


class Judging(Facet):
    def outcome(
        self,
        run_ids: int | Iterable[int],
        score: float,
        *,
        source: Source = "metric",
        note: str = "",
        used: Iterable[int] | None = None,
    ) -> list[Entry]:
        """Say how a run turned out, from -1 to 1. Several runs of one task share the outcome's weight."""
        return record_outcome(self._view, run_ids, score, source=source, note=note, used=used)

    def resolve(self, id: int, *, met: bool, note: str = "") -> Decision:
        """Close a decision: was its expectation met? The verdict becomes an outcome of the run that made it."""
        view = self._view
        with view.logging() as tx:
            decision = entries.get(tx, id, "decision")
            verdict = decisions.resolution(tx, decision, met=met, note=note, origin=view.authority)
            [outcome] = outcomes.drafts(
                tx, decision.run_id or 0, 1 if met else -1, source="check", note="", used=None, authority="external"
            )
            origin = origins.weakest(view.authority, "user")
            view.append(tx, [verdict, replace(outcome, origin=origin, data=outcome.data | {"decision_id": id})])
            return decisions.describe(tx, [decision])[0]
