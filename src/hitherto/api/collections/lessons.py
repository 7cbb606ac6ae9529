"""`memory.lessons`: how to act in a kind of situation, each with its track record."""

from __future__ import annotations

import builtins
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import get_args

from hitherto.api.view import Facet
from hitherto.context import records
from hitherto.credentials import mask
from hitherto.errors import InvalidInput, ModelError, NotFound
from hitherto.lessons import cache, core_sections, lift, writer
from hitherto.lessons import storage as lessons
from hitherto.lessons.catalogue import Catalogue
from hitherto.lessons.pooling import pool
from hitherto.lessons.pooling.agreement import Group
from hitherto.lessons.pooling.pool import Candidate
from hitherto.lessons.storage import Form, Lesson, Status, Trigger
from hitherto.lessons.triggers import embedded_as
from hitherto.log.entries import checked_id
from hitherto.oversight import conditions, settings
from hitherto.store import Tx
from hitherto.values import checked_text, glimpse

MAX_SITUATIONS_AT_ONCE = 100


def _found(catalogue: Catalogue, lesson_id: int) -> Lesson:
    if lesson := catalogue.lesson(checked_id(lesson_id)):
        return lesson
    raise NotFound(f"this space has no lesson with id {lesson_id}")


def _listed(given: object, name: str) -> builtins.list[str]:
    found = [] if given is None else builtins.list(given) if isinstance(given, builtins.list | tuple) else [given]
    if given is not None and not 0 < len(found) <= MAX_SITUATIONS_AT_ONCE:
        raise InvalidInput(f"{name} must be one text, or a list of 1 to {MAX_SITUATIONS_AT_ONCE}")
    return [lessons.situation_text(checked_text(each, "a situation" if name == "when" else name)) for each in found]


def _trigger_of(when: str) -> Trigger:
    """Words such as "card not in wallet" parse as a condition too, so it takes a sign of comparison."""
    return "state" if set(when) & set("<>=") and conditions.is_condition(when) else "request"


class Lessons(Facet):
    def add(
        self,
        text: str,
        when: str | Sequence[str] | None = None,
        *,
        tool: str | Sequence[str] | None = None,
        error: str | Sequence[str] | None = None,
        condition: str | Sequence[str] | None = None,
    ) -> Lesson:
        """Teach a lesson, to be shown at any step of a run at which one of its triggers is met. It starts on probation.

        `when` is a request or describes a situation, `tool` is a tool's name, `error` is like a tool's error, and
        `condition` tests the observation, as in "queue > 100". With none of them, its own text is its situation.
        The same text again is the same lesson, with more triggers. Only a new trigger brings a retired one back.
        """
        self._view.require("agent", "teach a lesson")
        text = mask(checked_text(text, "a lesson", lessons.MAX_CHARS))
        triggers: builtins.list[tuple[Trigger, str]] = [(_trigger_of(each), each) for each in _listed(when, "when")]
        triggers += [("tool", each) for each in _listed(tool, "tool")]
        triggers += [("error", each) for each in _listed(error, "error")]
        triggers += [("state", conditions.checked(each)) for each in _listed(condition, "condition")]
        return self._teach(text, triggers or [("request", lessons.situation_text(text))])

    def get(self, id: int) -> Lesson:
        """A lesson that was merged into another gives that one."""
        with self._view.space.read() as tx, cache.current(tx) as held:
            found = _found(held.catalogue, id)
            return replace(found, lift=lift.lifts(tx, held.catalogue).get(found.id))

    def list(self, status: Status | None = None) -> builtins.list[Lesson]:
        """Oldest first: all of them, retired ones included, or those in one state."""
        if status not in (None, *get_args(Status)):
            raise InvalidInput(f"a lesson's status is probation, proven or retired, not {glimpse(status)}")
        with self._view.space.read() as tx, cache.current(tx) as held:
            found, lifts = held.catalogue.lessons(), lift.lifts(tx, held.catalogue)
        return [replace(lesson, lift=lifts.get(lesson.id)) for lesson in found if status in (None, lesson.status)]

    def retire(self, id: int, reason: str = "") -> Lesson:
        """Stop showing a lesson. Consolidation will not learn it again."""
        reason = mask(checked_text(reason, "the reason", 1_000)) if reason else f"by the {self._view.authority}"
        with self._view.space.write() as tx:
            self._retire(tx, id, reason)
        return self.get(id)

    def correct(self, id: int, text: str) -> Lesson:
        """Replace a lesson's text. It keeps its situations, and its wins and losses start again from zero."""
        text, old = mask(checked_text(text, "a lesson", lessons.MAX_CHARS)), self.get(id)
        if text.split() == old.text.split() and old.status != "retired":
            return old
        kept = [each for each in old.situations if not each.retired] or old.situations
        return self._teach(text, [(each.trigger, each.text) for each in kept], replacing=old)

    def candidates(self) -> builtins.list[Candidate]:
        """In a shared space: what its contributors have learned, but too few of them for it to be adopted unasked."""
        return builtins.list(self._candidates())

    def adopt(self, id: str, *, text: str | None = None) -> Lesson:
        """Make a candidate a lesson of this shared space, as it is or in words of your own."""
        text = None if text is None else mask(checked_text(text, "a lesson", lessons.MAX_CHARS))
        group = next((group for each, group in self._candidates().items() if each.id == id), None)
        if group is None:
            raise NotFound(f"this space has no candidate {glimpse(id)}")
        with self._view.space.write() as tx:
            lesson_id = pool.adopt(tx, group, text)
            if lesson_id in pool.unsupported(tx, self._view.space.name):
                raise NotFound(f"the candidate {id} has just been withdrawn")
        return self.get(lesson_id)

    def _candidates(self) -> dict[Candidate, Group]:
        self._view.require("operator", "see what other spaces have learned")
        found = pool.groups(self._view.space, self._view.index)
        with self._view.space.read() as tx:
            return pool.candidates(tx, found)

    def _teach(self, text: str, triggers: Sequence[tuple[Trigger, str]], replacing: Lesson | None = None) -> Lesson:
        view, triggers = self._view, builtins.list(dict.fromkeys(triggers))
        kind: Form = "correction" if replacing and replacing.kind == "correction" else "rule"
        vectors, embedder = {}, ""
        with suppress(ModelError):  # The next prompt makes the vectors, or says why it cannot.
            found = view.index.vectors([embedded_as(*each) for each in triggers])
            vectors, embedder = dict(zip(triggers, found, strict=True)), view.index.embedder_id
        with view.space.write() as tx:
            if replacing:
                self._retire(tx, replacing.id, "corrected")
                writer.separate(tx, kind, text, view.authority)
            if len(triggers) > (bound := settings.read(tx).max_situations):
                raise InvalidInput(f"that is {len(triggers):,} situations, and this space holds {bound:,}")
            writer.make_room(tx, arriving=len(triggers))
            for trigger, when in triggers:
                # A program may add its lessons at each start, which must not undo a retirement.
                lesson_id, situation_id = writer.teach(
                    tx, text, when, view.authority, kind=kind, trigger=trigger, renews=replacing is not None
                )
                if situation_id and vectors:
                    lessons.save_vectors(tx, embedder, {situation_id: vectors[trigger, when]})
        return self.get(lesson_id)

    def _retire(self, tx: Tx, lesson_id: int, reason: str) -> None:
        catalogue = Catalogue.read(tx)
        lesson = _found(catalogue, lesson_id)
        self._view.require("user", "retire a lesson")
        self._view.require(lesson.origin, "retire this lesson")
        lessons.add_verdict(tx, lesson.id, "retired", reason, self._view.authority)
        shown_as = {row.lesson_id for row in catalogue.members(lesson.id)}
        records.withdraw(tx, [*shown_as, *core_sections.demote_ended(tx, Catalogue.read(tx))])
