"""Credits an outcome to the lessons that were on show, at once."""

from collections.abc import Collection, Iterable, Iterator
from typing import Any, NamedTuple

from sqlalchemy import bindparam

from hitherto.consolidation import state
from hitherto.context.tables import prompt_items, prompts
from hitherto.kinds import Evidence
from hitherto.lessons import storage, writer
from hitherto.lessons.tables import credits, lineage, situations
from hitherto.log import Entry, entries
from hitherto.oversight import outcomes
from hitherto.store import Tx
from hitherto.store.space import in_space, prepared

TURN, LESSON, SITUATION = "turn", "lesson", "situation"
"""The kinds of prompt item that record a choice: the request, then each lesson with its situation."""
REMEMBERED = 200
"""A situation's record is its latest outcomes, so that it follows a world that changes."""

_CHOICES = (
    prepared(prompt_items, prompt_items.c.kind, prompt_items.c.source_id)
    .where(prompt_items.c.kind.in_((TURN, LESSON, SITUATION)))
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
_EXISTING = prepared(situations, situations.c.id).where(situations.c.id.in_(bindparam("ids", expanding=True)))
_SAVE = situations.update().where(in_space(situations), situations.c.id == bindparam("situation"))


class Shown(NamedTuple):
    request_id: int
    lesson_id: int
    situation_id: int


def _choices(items: Iterable[Any]) -> Iterator[Shown]:
    request_id = lesson_id = 0
    for kind, source_id in items:
        if kind == TURN:
            request_id = source_id
        elif kind == LESSON:
            lesson_id = source_id
        else:
            yield Shown(request_id, lesson_id, source_id)


def shown_to_run(tx: Tx, run_id: int) -> list[Shown]:
    return list(_choices(tx.run(_OF_RUN, run=run_id)))


def _shown_for_reply(tx: Tx, thread_id: int | None, reply_id: int) -> list[Shown]:
    """The lessons chosen for the turn that the reply answered."""
    earlier = tx.select(prompts, prompts.c.id).where(prompts.c.thread_id == thread_id, prompts.c.id < reply_id)
    recent = list(tx.execute(earlier.order_by(prompts.c.id.desc()).limit(200)).scalars())
    items = tx.run(_CHOICES.where(prompt_items.c.prompt_id.in_(recent))).all()
    last_turn = max((place for place, item in enumerate(items) if item.kind == TURN), default=0)
    return list(_choices(items[last_turn:]))


def settle(tx: Tx, outcome: Entry) -> None:
    """Credit a stored outcome."""
    judged, used, weight = outcome.about_id or 0, outcome.data["used"], outcomes.weight(outcome)
    if not weight:
        return
    shown = _shown_for_reply(tx, outcome.thread_id, judged) if outcome.data.get("reply") else shown_to_run(tx, judged)
    # A lesson that was chosen for several turns is still judged once.
    chosen = {each.lesson_id: each for each in reversed(shown) if used is None or each.lesson_id in used}
    targets = [each.situation_id for each in chosen.values()]
    # The caller may have used one that no prompt showed. Where spaces are shared, that id may be another's.
    for lesson_id in () if tx.settings.get("reads") else set(used or ()) - chosen.keys():
        targets += [row.id for row in storage.situations_of(tx, lesson_id) if row.trial is None][-1:]
    score = outcome.data["score"]
    give(tx, targets, outcome.id, judged, outcomes.judge(outcome), score, weight)
    for each in chosen.values():
        # Only a verdict on this very lesson, for this very request, says where the lesson does or does not apply.
        is_specific = used is not None and len({other.request_id for other in shown}) == 1
        _note_trial(tx, each, outcome, score * weight, is_specific=is_specific)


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
        tx.update(situations, situations.c.id == known[-1].id, trial=result, stamp=_stamp(tx))
        tx.insert(lineage, [{"source_id": outcome.id, "derived_id": known[-1].id}], skip_existing=True)
    elif text and storage.wordings(tx, [shown.lesson_id]):
        evidence = Evidence(shown.request_id, "")
        storage.add_situation(
            tx, shown.lesson_id, text, outcome.origin, trial=result, evidence=evidence, drew_on=[outcome.id]
        )
        writer.make_room(tx)


def give(
    tx: Tx,
    situation_ids: Collection[int],
    entry_id: int,
    judged_id: int,
    judge: str,
    score: float,
    weight: float,
    changeset_id: int | None = None,
) -> None:
    """Record one judgement, which rests on the entry `entry_id`, for those of the situations that still exist."""
    if not situation_ids:
        return
    alive = tx.run(_EXISTING, ids=list(situation_ids)).scalars().all()
    row = {"entry_id": entry_id, "judged_id": judged_id, "judge": judge, "score": score, "weight": weight}
    new = [row | {"situation_id": id_, "changeset_id": changeset_id, "void": False} for id_ in alive]
    tx.insert(credits, new, skip_existing=True)
    recount(tx, alive)


def _stamp(tx: Tx) -> int:
    state.save(tx, stamp=(stamp := tx.new_id()))
    return stamp


def recount(tx: Tx, situation_ids: Collection[int]) -> None:
    stamp = _stamp(tx) if situation_ids else 0
    for situation_id in situation_ids:
        latest = {
            (row.judged_id, row.judge): row for row in tx.run(_RECORD, situation=situation_id).all()[::-1]
        }.values()
        wins = sum(row.weight * max(row.score, 0) for row in latest)
        losses = sum(row.weight * max(-row.score, 0) for row in latest)
        tx.run(_SAVE, situation=situation_id, wins=wins, losses=losses, stamp=stamp)


def take_back(tx: Tx, entry_ids: Collection[int]) -> None:
    """Remove the credit that rested on entries which were withdrawn or erased."""
    if touched := tx.ids(credits.c.situation_id, credits.c.entry_id, entry_ids):
        tx.delete_in(credits.c.entry_id, entry_ids)
        recount(tx, touched)
