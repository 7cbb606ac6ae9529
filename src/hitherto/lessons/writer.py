"""Adding lessons, within the space's bound on situations."""

from collections.abc import Collection
from datetime import datetime

from sqlalchemy import func

from hitherto.kinds import Evidence
from hitherto.lessons import storage, track_record
from hitherto.lessons.catalogue import Catalogue
from hitherto.lessons.storage import Form, Row, Trigger
from hitherto.lessons.tables import situations, verdicts
from hitherto.log import Origin
from hitherto.oversight import settings
from hitherto.store import Tx
from hitherto.store.space import prepared

_COUNT = prepared(situations, func.count()).where(~situations.c.void)


def teach(
    tx: Tx,
    text: str,
    when: str,
    origin: Origin,
    *,
    kind: Form = "rule",
    trigger: Trigger = "request",
    evidence: Evidence | None = None,
    drew_on: Collection[int] = (),
    changeset_id: int | None = None,
    at: datetime | None = None,
    renews: bool = True,
) -> tuple[int, int | None]:
    """The lesson's id, and the new situation's if there is one.

    The same words are the same lesson. Only a person brings a retired one back, and unless `renews`, only for a new
    situation.
    """
    lesson_id = storage.find_or_create(tx, kind, text)
    live = (situations.c.lesson_id == lesson_id, ~situations.c.void, situations.c.trial.is_(None))
    # A changeset can be undone, so a caller's situation is stored even if a changeset added the same one.
    lasting = [] if changeset_id else [situations.c.changeset_id.is_(None)]
    known = storage.rows(tx, *live, *lasting, situations.c.text == when, situations.c.trigger == trigger)
    if origin not in ("user", "operator"):
        if known or _was_retired(tx, lesson_id):
            return lesson_id, None
    elif known and not (renews and _is_retired(tx, known[-1])):
        return lesson_id, None
    return lesson_id, storage.add_situation(
        tx,
        lesson_id,
        when,
        origin,
        trigger=trigger,
        evidence=evidence,
        drew_on=drew_on,
        changeset_id=changeset_id,
        at=at,
    )


def separate(tx: Tx, kind: Form, text: str, origin: Origin) -> None:
    """If these words were merged into another lesson, make them a lesson of their own again, without a record."""
    if (lesson_id := storage.find(tx, kind, text)) and Catalogue.read(tx).root(lesson_id) != lesson_id:
        storage.add_verdict(tx, lesson_id, "separated", "", origin)
        storage.add_verdict(tx, lesson_id, "retired", "corrected", origin)


def _was_retired(tx: Tx, lesson_id: int) -> bool:
    retired = (verdicts.c.about_id == lesson_id, verdicts.c.verdict == "retired", ~verdicts.c.void)
    return bool(storage.find_verdicts(tx, *retired))


def _is_retired(tx: Tx, row: Row) -> bool:
    later = (verdicts.c.id > row.id, verdicts.c.verdict == "retired", ~verdicts.c.void)
    return bool(storage.find_verdicts(tx, *later)) and Catalogue.read(tx).is_retired(row)


def make_room(tx: Tx, changeset_id: int | None = None, *, arriving: int = 0) -> None:
    """Delete the least useful situations past the limit. A changeset only marks them dropped, so it can be undone."""
    bound = max(settings.read(tx).max_situations - arriving, 0)
    if tx.run(_COUNT).scalar_one() <= bound:
        return
    catalogue = Catalogue.read(tx)
    if changeset_id is None:
        # Free 2% more than needed, or every later write would make each process reload the lessons.
        bound -= bound // 50
    rated = [(row, catalogue.is_retired(row)) for row in catalogue.rows.values()]
    spare = [row.id for row in track_record.least_useful(rated, max(len(rated) - bound, 0))]
    if changeset_id is None:
        unused = {row.id for row in storage.rows(tx, ~situations.c.void)} - catalogue.rows.keys()
        storage.delete_situations(tx, [*spare, *unused])
        return
    for situation_id in spare:
        storage.add_verdict(
            tx, situation_id, "dropped", f"past the bound of {bound:,}", "agent", changeset_id=changeset_id
        )
