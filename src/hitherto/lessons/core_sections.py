"""Lessons in core. Each has a section of its own, so that it can come and go without touching another's."""

import re
from collections.abc import Callable, Collection, Iterable

from hitherto.errors import CoreFull
from hitherto.lessons.catalogue import Catalogue
from hitherto.lessons.storage import Lesson
from hitherto.oversight import core
from hitherto.oversight.core import CoreEdit
from hitherto.oversight.tables import core_edits
from hitherto.store import Tx

MAX_BYTES = 2_048
"""The most of core that promoted lessons take. The rest is the operator's."""
LONGEST_LESSON = 400


def section_of(lesson_id: int) -> str:
    return f"Lesson {lesson_id}"


def text_of(lesson: Lesson) -> str:
    """One line with a fixed prefix, so that the lesson's text cannot be read as a Markdown heading."""
    return f"Learned from outcomes: {' '.join(lesson.text.split())}"


def promoted(edits: Iterable[CoreEdit]) -> dict[int, CoreEdit]:
    """The sections that consolidation wrote, by lesson. One that a person has edited since is theirs."""
    ours = (edit for edit in edits if edit.text and edit.changeset_id and edit.origin == "agent")
    return {int(found[1]): edit for edit in ours if (found := re.fullmatch(r"Lesson (\d+)", edit.section))}


def demote(tx: Tx, edits: Collection[CoreEdit], changeset_id: int | None = None) -> list[int]:
    """Returns the ids of the edits that no longer show."""
    if edits:
        core.write(tx, {edit.section: "" for edit in edits}, "agent", changeset_id)
    return [edit.id for edit in edits]


def demote_until_it_fits(tx: Tx, write: Callable[[], object]) -> None:
    """Make a write to core, demoting as many lessons as it needs the room of, the newest first."""
    while True:
        try:
            write()
            return
        except CoreFull:
            if not demote(tx, list(promoted(core.current(tx)).values())[-1:]):
                raise


def demote_ended(tx: Tx, catalogue: Catalogue, changeset_id: int | None = None) -> list[int]:
    """Take out the lessons that were retired, merged away or undone."""
    live = {lesson.id for lesson in catalogue.lessons() if lesson.status != "retired"}
    return demote(tx, [edit for id_, edit in promoted(core.current(tx)).items() if id_ not in live], changeset_id)


def delete(tx: Tx, lesson_ids: Collection[int]) -> list[int]:
    """Delete these lessons from core and its history, and return the ids of the edits."""
    names = set(map(section_of, lesson_ids))
    rows = tx.execute(tx.select(core_edits, core_edits.c.id, core_edits.c.section)).all() if names else []
    if ids := [row.id for row in rows if row.section in names]:
        tx.delete(core_edits, core_edits.c.id.in_(ids))
    return ids
