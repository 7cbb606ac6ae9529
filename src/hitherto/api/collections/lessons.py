"""`memory.lessons`: how to act in a kind of situation, each with its track record."""

from __future__ import annotations

import builtins
from collections.abc import Sequence
from contextlib import suppress
from typing import get_args

from hitherto.api.view import Facet
from hitherto.context import records
from hitherto.credentials import mask
from hitherto.errors import InvalidInput, ModelError, NotFound
from hitherto.lessons import cache, core_sections, writer
from hitherto.lessons import storage as lessons
from hitherto.lessons.catalogue import Catalogue
from hitherto.lessons.storage import Lesson, Status
from hitherto.log.entries import checked_id
from hitherto.oversight import settings
from hitherto.store import Tx
from hitherto.values import checked_text, glimpse

MAX_SITUATIONS_AT_ONCE = 100


def _found(catalogue: Catalogue, lesson_id: int) -> Lesson:
    if lesson := catalogue.lesson(checked_id(lesson_id)):
        return lesson
    raise NotFound(f"this space has no lesson with id {lesson_id}")


class Lessons(Facet):
    def add(self, text: str, when: str | Sequence[str] | None = None) -> Lesson:
        """Teach a lesson for requests like `when`, or like its own text. It starts on probation.

        The same text again is the same lesson, with one more situation.
        """
        self._view.require("agent", "teach a lesson")
        text = mask(checked_text(text, "a lesson", lessons.MAX_CHARS))
        given = [text] if when is None else list(when) if isinstance(when, list | tuple) else [when]
        if not 0 < len(given) <= MAX_SITUATIONS_AT_ONCE:
            raise InvalidInput(f"when must be one situation, or a list of 1 to {MAX_SITUATIONS_AT_ONCE}")
        return self._teach(text, [lessons.situation_text(checked_text(each, "a situation")) for each in given])

    def get(self, id: int) -> Lesson:
        """A lesson that was merged into another gives that one."""
        with self._view.space.read() as tx, cache.current(tx) as held:
            return _found(held.catalogue, id)

    def list(self, status: Status | None = None) -> builtins.list[Lesson]:
        """Oldest first: all of them, retired ones included, or those in one state."""
        if status not in (None, *get_args(Status)):
            raise InvalidInput(f"a lesson's status is probation, proven or retired, not {glimpse(status)}")
        with self._view.space.read() as tx, cache.current(tx) as held:
            return [lesson for lesson in held.catalogue.lessons() if status in (None, lesson.status)]

    def retire(self, id: int, reason: str = "") -> Lesson:
        """Stop showing a lesson. Consolidation will not learn it again."""
        reason = mask(checked_text(reason, "the reason", 1_000)) if reason else f"by the {self._view.authority}"
        with self._view.space.write() as tx:
            self._retire(tx, id, reason)
        return self.get(id)

    def correct(self, id: int, text: str) -> Lesson:
        """Replace a lesson's text. It keeps its situations, and its wins and losses start again from zero."""
        text, old = mask(checked_text(text, "a lesson", lessons.MAX_CHARS)), self.get(id)
        if text.split() == old.text.split():
            return old
        return self._teach(text, [situation.text for situation in old.situations], replacing=old.id)

    def _teach(self, text: str, situations: builtins.list[str], replacing: int | None = None) -> Lesson:
        view = self._view
        vectors, embedder = {}, ""
        with suppress(ModelError):  # The next prompt makes the vectors, or says why it cannot.
            vectors, embedder = (
                dict(zip(situations, view.index.vectors(situations), strict=True)),
                view.index.embedder_id,
            )
        with view.space.write() as tx:
            if replacing:
                self._retire(tx, replacing, "corrected")
            if len(situations) > (bound := settings.read(tx).max_situations):
                raise InvalidInput(f"that is {len(situations):,} situations, and this space holds {bound:,}")
            writer.make_room(tx, arriving=len(situations))
            for when in situations:
                lesson_id, situation_id = writer.teach(tx, text, when, view.authority)
                if situation_id and vectors:
                    lessons.save_vectors(tx, embedder, {situation_id: vectors[when]})
        return self.get(lesson_id)

    def _retire(self, tx: Tx, lesson_id: int, reason: str) -> None:
        catalogue = Catalogue.read(tx)
        lesson = _found(catalogue, lesson_id)
        self._view.require("user", "retire a lesson")
        self._view.require(lesson.origin, "retire this lesson")
        lessons.add_verdict(tx, lesson.id, "retired", reason, self._view.authority)
        shown_as = {row.lesson_id for row in catalogue.members(lesson.id)}
        records.withdraw(tx, [*shown_as, *core_sections.demote_ended(tx, Catalogue.read(tx))])
