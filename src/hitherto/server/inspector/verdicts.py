"""What came of a stretch of the log afterwards: its runs' outcomes, its decisions' states and its calls' approvals."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from hitherto.context.tables import prompts
from hitherto.log import Entry, entries, runs
from hitherto.log.runs import RunRecord
from hitherto.log.tables import entries as log
from hitherto.oversight import decisions
from hitherto.oversight.decisions import Decision
from hitherto.oversight.outcomes import score_of, standing
from hitherto.server.inspector import health
from hitherto.store import Tx
from hitherto.store.space import batches

_SOURCES = {"human": "a person", "metric": "a metric", "check": "a check"}
_ORIGINS = {"operator": "the operator", "user": "the user", "agent": "the agent", "external": "an observation"}


@dataclass(frozen=True)
class Outcome:
    entry: Entry
    judge: str
    decision: Entry | None
    """What it judges, if not the whole run."""
    counts: bool
    """False if it was replaced or overruled, or is the agent's own word without evidence."""


@dataclass(frozen=True)
class Verdicts:
    """How a run ended, and the outcomes recorded for it."""

    record: RunRecord
    outcomes: list[Outcome]
    score: float | None

    @classmethod
    def of(cls, tx: Tx, run_id: int) -> "Verdicts":
        record, judged = runs.get(tx, run_id), _about(tx, [run_id], "outcome")
        counted = {entry.id for entry in standing(judged)}
        ids = {entry.data["decision_id"] for entry in judged if "decision_id" in entry.data}
        made = {entry.id: entry for entry in entries.by_ids(tx, ids, payloads=False)}
        closings = _about(tx, sorted(ids), "resolution")

        def outcome(entry: Entry) -> Outcome:
            decision_id = entry.data.get("decision_id")
            closers = [each.origin for each in closings if each.about_id == decision_id and each.id < entry.id]
            origin = closers[-1] if closers else "agent" if entry.origin == "agent" else None
            judge = _ORIGINS[origin] if origin else _SOURCES[entry.data["source"]]
            return Outcome(entry, judge, made.get(decision_id or 0), entry.id in counted)

        return cls(health.settled(tx, record), list(map(outcome, judged)), score_of(judged))

    @property
    def by_person(self) -> Entry | None:
        """The judgement that the operator's next one would replace."""
        given = (each.entry for each in reversed(self.outcomes) if each.judge == _SOURCES["human"])
        return next((entry for entry in given if entry.data["share"] == 1 and entry.data["used"] is None), None)


def decisions_among(tx: Tx, shown: Sequence[Entry]) -> dict[int, Decision]:
    made = [entry for entry in shown if entry.kind == "decision" and not entry.withdrawn]
    return {each.id: each for each in decisions.describe(tx, made)}


def prompted_among(tx: Tx, run_ids: Iterable[int]) -> set[int]:
    """The runs that built a prompt."""
    return tx.ids(prompts.c.run_id, prompts.c.run_id, run_ids)


def requests_among(tx: Tx, shown: Sequence[Entry]) -> dict[tuple[int, str], str]:
    """What became of each call that needed approval, by its entry's id and its own."""
    asked = _about(tx, [entry.id for entry in shown if entry.role == "assistant"], "approval")
    answers = {each.about_id: each for each in _about(tx, [entry.id for entry in asked], "answer")}

    def label(request: Entry) -> str:
        if (answer := answers.get(request.id)) is None:
            return "Wants to call"
        return "Refused" if not answer.data["approved"] else "Will call" if answer.due_at else "Called"

    return {(each.about_id or 0, each.data["call_id"]): label(each) for each in asked}


def _about(tx: Tx, ids: Sequence[int], kind: str) -> list[Entry]:
    found = (entries.find(tx, log.c.about_id.in_(some), entries.LIVE, payloads=False) for some in batches(ids))
    return [entry for some in found for entry in some if entry.kind == kind]
