"""Credits an outcome, at once, to the lessons that the run acted on."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from sqlalchemy import bindparam

from hitherto.consolidation import episodes
from hitherto.consolidation.backlog import Task
from hitherto.context import records
from hitherto.context.tables import prompt_items, prompts
from hitherto.kinds import Evidence, is_request
from hitherto.lessons import LESSON, lift, storage, writer
from hitherto.lessons.catalogue import Catalogue
from hitherto.lessons.experience import attempts, attribution
from hitherto.lessons.storage import Row
from hitherto.lessons.tables import contributed_credits, credits, lineage, pooled_credits, situations
from hitherto.log import Entry, entries
from hitherto.oversight import outcomes
from hitherto.store import Tx, sharing
from hitherto.store.space import in_space, prepared

TURN, STEP, SITUATION = "turn", "step", "situation"
"""The kinds of prompt item that record a choice: the request or a later step, then each lesson with its situation."""
DRAWN, WITHHELD = "drawn", "withheld"
"""The kinds of prompt item that record whether the random hold-out showed a lesson or withheld it."""
REMEMBERED = 200
"""Only this many of a situation's latest outcomes count, so that its record reflects current conditions."""

_CHOICES = (
    prepared(prompt_items, prompt_items.c.kind, prompt_items.c.source_id)
    .where(prompt_items.c.kind.in_((TURN, STEP, LESSON, SITUATION, DRAWN, WITHHELD)))
    .order_by(prompt_items.c.prompt_id, prompt_items.c.position)
)
_OF_RUN = _CHOICES.where(
    prompt_items.c.prompt_id.in_(prepared(prompts, prompts.c.id).where(prompts.c.run_id == bindparam("run")))
)
_RECORD = (
    prepared(credits, *credits.c["judged_id", "judge", "score", "weight"])
    .where(credits.c.situation_id == bindparam("situation"), ~credits.c.void)
    .order_by(credits.c.entry_id.desc())
    .limit(REMEMBERED)
)
_POOLED = prepared(pooled_credits).where(pooled_credits.c.situation_id == bindparam("situation"))
_EXISTING = prepared(situations, situations.c.id).where(situations.c.id.in_(bindparam("ids", expanding=True)))
_SAVE = situations.update().where(in_space(situations), situations.c.id == bindparam("situation"))


class Shown(NamedTuple):
    request_id: int
    """0 if it was chosen at a later step."""
    lesson_id: int
    """Negative, like the situation's, if it is a shared space's."""
    situation_id: int


@dataclass
class Choices:
    """What the prompts of one run or reply record."""

    shown: list[Shown] = field(default_factory=list)
    withheld: dict[int, bool] = field(default_factory=dict)
    """For each lesson in the random hold-out, whether it was withheld."""

    @classmethod
    def read(cls, items: Iterable[Any]) -> "Choices":
        found, request_id, lesson_id = cls(), 0, 0
        for kind, source_id in items:
            if kind in (TURN, STEP):
                request_id = source_id or 0
            elif kind == LESSON:
                lesson_id = source_id
            elif kind == SITUATION:
                found.shown.append(Shown(request_id, lesson_id, source_id))
            else:
                found.withheld.setdefault(source_id, kind == WITHHELD)
        return found

    def first_of_each(self) -> dict[int, Shown]:
        """A lesson that was chosen several times is still judged once."""
        return {each.lesson_id: each for each in reversed(self.shown)}


def of_run(tx: Tx, run_id: int) -> Choices:
    return Choices.read(tx.run(_OF_RUN, run=run_id))


def _choices_judged(tx: Tx, outcome: Entry) -> Choices:
    """For a reply, those of the turn that it answered."""
    if not outcome.data.get("reply"):
        return of_run(tx, outcome.about_id or 0)
    in_thread = (prompts.c.thread_id == outcome.thread_id, prompts.c.id < outcome.about_id)
    earlier = tx.select(prompts, prompts.c.id).where(*in_thread).order_by(prompts.c.id.desc()).limit(200)
    items = tx.run(_CHOICES.where(prompt_items.c.prompt_id.in_(list(tx.execute(earlier).scalars())))).all()
    last_turn = max((place for place, item in enumerate(items) if item.kind == TURN), default=0)
    return Choices.read(items[last_turn:])


def record_judged(tx: Tx, outcome: Entry) -> list[Entry]:
    judged = outcome.about_id or 0
    return episodes.record_of(
        tx, Task("", judged, judged, outcome.thread_id, None if outcome.data.get("reply") else judged)
    )


def shares(tx: Tx, lesson_ids: Collection[int], record: Sequence[Entry]) -> dict[int, float]:
    """How much of the run's outcome goes to each of the lessons that it was shown."""
    texts = {id_: each.text for id_, each in storage.wordings(tx, lesson_ids).items()}
    if pool := sharing.shared(tx).get(tx.settings.get("contributes_to", "")):
        texts |= {-id_: each.text for id_, each in storage.wordings(pool, [-id_ for id_ in lesson_ids]).items()}
    return attribution.shares(texts, record)


def credit_outcome(tx: Tx, outcome: Entry, record: Sequence[Entry]) -> None:
    """Credit a stored outcome. `record` is that of the run or reply which it judges."""
    used, score, weight = outcome.data["used"], outcome.data["score"], outcomes.weight(outcome)
    choices = _choices_judged(tx, outcome)
    chosen = {id_: each for id_, each in choices.first_of_each().items() if used is None or abs(id_) in used}
    parts = dict.fromkeys(chosen, 1.0) if used is not None or not chosen else shares(tx, chosen, record)
    weights = {chosen[id_].situation_id: weight * part for id_, part in parts.items()}
    # The caller may have used one that no prompt showed. Where spaces are shared, that id may be another's.
    for lesson_id in () if tx.settings.get("reads") else set(used or ()) - chosen.keys():
        taught = [row.id for row in storage.situations_of(tx, lesson_id) if row.trial is None]
        weights |= dict.fromkeys(taught[-1:], weight)
    give(tx, weights, outcome.id, outcome.about_id or 0, outcomes.judge(outcome), score)
    if pool := tx.settings.get("contributes_to"):
        row = {"entry_id": outcome.id, "pool": pool, "score": score, "void": False}
        tx.insert(
            contributed_credits, [row | {"situation_id": -id_, "weight": w} for id_, w in weights.items() if id_ < 0]
        )
    # Only a verdict on this very lesson, for this very request, says where the lesson does or does not apply.
    is_specific = used is not None and len({each.request_id for each in choices.shown} - {0}) == 1
    for each in (each for each in chosen.values() if each.request_id and each.lesson_id > 0):
        _note_trial(tx, each, outcome, score * weight, is_specific=is_specific)
    _reassess(tx, outcome, record, choices, is_first=sum(entry.kind == "outcome" for entry in record) == 1)


def _reassess(tx: Tx, outcome: Entry, record: Sequence[Entry], choices: Choices, *, is_first: bool) -> None:
    """Bring what follows from all of a run's outcomes up to date, after one has come or gone."""
    judged = [entry for entry in record if entry.kind == "outcome"]
    if not is_first:
        ids, standing = [entry.id for entry in judged], [entry.id for entry in outcomes.standing(judged)]
        for table in (credits, contributed_credits):
            tx.update(table, table.c.entry_id.in_(ids), void=table.c.entry_id.not_in(standing))
        recount(tx, tx.ids(credits.c.situation_id, credits.c.entry_id, ids))
    score = outcomes.score_of(judged)
    if choices.withheld:
        known = storage.wordings(tx, choices.withheld)
        lift.note(tx, outcome.about_id or 0, {id_: choices.withheld[id_] for id_ in known}, score)
    attempts.note(tx, record)
    if score is not None and score < 0 and not is_first:
        retire_examples(tx, examples_from(tx, record))


def examples_from(tx: Tx, record: Sequence[Entry]) -> list[Row]:
    """The situations of the worked examples that were taken from this run."""
    asked = situations.c.entry_id.in_([entry.id for entry in record if is_request(entry)])
    rows = storage.rows(tx, asked, situations.c.trial.is_(None))
    wordings = storage.wordings(tx, {row.lesson_id for row in rows})
    return [row for row in rows if wordings[row.lesson_id].kind == "example"]


def retire_examples(tx: Tx, rows: Sequence[Row], changeset_id: int | None = None) -> None:
    catalogue = Catalogue.read(tx) if rows else None
    for row in (row for row in rows if catalogue and row.id in catalogue.rows and not catalogue.is_retired(row)):
        storage.add_verdict(tx, row.id, "retired", "its run was judged a failure", "agent", changeset_id=changeset_id)
        records.withdraw(tx, [row.id])


def _note_trial(tx: Tx, shown: Shown, outcome: Entry, result: float, *, is_specific: bool) -> None:
    found = entries.by_ids(tx, [shown.request_id], payloads=False) if is_specific and result else []
    text = storage.situation_text(found[0].text) if found and not found[0].withdrawn and found[0].recall else ""
    if text:
        same = storage.situations_of(tx, shown.lesson_id, text)
    else:  # It can only correct a trial that an earlier outcome made.
        same = storage.rows(
            tx, situations.c.entry_id == shown.request_id, situations.c.lesson_id + 0 == shown.lesson_id
        )
    if known := [row for row in same if row.trial is not None]:
        tx.update(situations, situations.c.id == known[-1].id, trial=result, stamp=storage.new_stamp(tx))
        tx.insert(lineage, [{"source_id": outcome.id, "derived_id": known[-1].id}], skip_existing=True)
    elif text and any(row.trigger == "request" for row in storage.rows(tx, situations.c.id == shown.situation_id)):
        evidence = Evidence(shown.request_id, "")
        storage.add_situation(
            tx, shown.lesson_id, text, outcome.origin, trial=result, evidence=evidence, drew_on=[outcome.id]
        )
        writer.make_room(tx)


def give(
    tx: Tx,
    weights: dict[int, float],
    entry_id: int,
    judged_id: int,
    judge: str,
    score: float,
    changeset_id: int | None = None,
) -> None:
    """Record one judgement, which rests on the entry `entry_id`, for those of the situations that still exist."""
    if not weights:
        return
    alive = tx.run(_EXISTING, ids=list(weights)).scalars().all()
    row = {"entry_id": entry_id, "judged_id": judged_id, "judge": judge, "score": score, "changeset_id": changeset_id}
    new = [row | {"situation_id": id_, "weight": weights[id_], "void": False} for id_ in alive]
    tx.insert(credits, new, skip_existing=True)
    recount(tx, alive)


def recount(tx: Tx, situation_ids: Collection[int]) -> None:
    stamp = storage.new_stamp(tx) if situation_ids else 0
    for situation_id in situation_ids:
        latest = {
            (row.judged_id, row.judge): row for row in tx.run(_RECORD, situation=situation_id).all()[::-1]
        }.values()
        wins = sum(row.weight * max(row.score, 0) for row in latest)
        losses = sum(row.weight * max(-row.score, 0) for row in latest)
        for pooled in tx.run(_POOLED, situation=situation_id) if tx.settings.get("accepts") else ():
            wins, losses = wins + pooled.wins, losses + pooled.losses
        tx.run(_SAVE, situation=situation_id, wins=wins, losses=losses, stamp=stamp)


def take_back(tx: Tx, gone: Sequence[Entry]) -> None:
    """Remove the credit that rested on entries which were withdrawn or erased. What they overruled counts again."""
    ids = [entry.id for entry in gone]
    tx.delete_in(contributed_credits.c.entry_id, ids)
    if touched := tx.ids(credits.c.situation_id, credits.c.entry_id, ids):
        tx.delete_in(credits.c.entry_id, ids)
        recount(tx, touched)
    for outcome in {entry.about_id: entry for entry in gone if entry.kind == "outcome"}.values():
        _reassess(tx, outcome, record_judged(tx, outcome), _choices_judged(tx, outcome), is_first=False)
