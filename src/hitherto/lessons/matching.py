"""Finds one space's lessons for what is new in a run."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache, partial

from hitherto.errors import ModelError
from hitherto.kinds import Omissions
from hitherto.lessons import selection, triggers
from hitherto.lessons.cache import LessonCache
from hitherto.lessons.experience import attempts, attribution, steps
from hitherto.lessons.experience.attempts import Record
from hitherto.lessons.selection import Choice, Neighbour
from hitherto.lessons.storage import Row
from hitherto.lessons.triggers import Cue
from hitherto.log import Entry
from hitherto.models.embedder import Embedding
from hitherto.oversight import conditions
from hitherto.recall import Index
from hitherto.recall.index.vectors import Floats
from hitherto.text.terms import analyse

BY_WORDS = 0.3
"""The similarity that a situation needs when the embedder fails, or rejects it."""
_MOST_FITTED = 8
"""How many situations one cue is compared with word by word, since each may need embedding again."""


@dataclass
class Matches:
    choices: list[Choice] = field(default_factory=list)
    records: list[Record] = field(default_factory=list)
    """Of the actions that were tried in situations like this request or observation."""


class Matcher:
    """Shared by a store's spaces."""

    def __init__(self, index: Index) -> None:
        self.index = index
        self._keys = lru_cache(maxsize=256)(self._key_tokens)

    def match(self, held: LessonCache, cues: Sequence[Cue], new: Sequence[Entry], left_out: Omissions) -> Matches:
        """Hold the cache's lock."""
        found = Matches(_exact(held, new))
        for cue in (cue for cue in cues if triggers.can_meet(cue, held.catalogue.triggers)):
            try:
                [embedding] = self.index.encoder.embed([cue.text])
                near = held.nearest(self.index, embedding.vector)
                chosen = selection.choose(_neighbours(held, near), partial(self._is_met, cue, embedding, set()))
                by_words = held.by_words(cue.text, held.rejected) if held.rejected else []
            except ModelError as error:
                left_out += {("lessons by meaning", str(error))} - set(left_out)
                near = by_words = held.by_words(cue.text, held.catalogue.rows)
                chosen = []
            found.choices += chosen + selection.choose(_neighbours(held, by_words), partial(_is_met_by_words, cue))
            if cue.source in ("request", "observation") and not found.records:
                found.records = _records(held, cue, near)
        return found

    def _is_met(self, cue: Cue, embedding: Embedding, fitted: set[int], near: Neighbour) -> bool:
        thresholds = triggers.thresholds(cue, near.row, near.lesson)
        if thresholds is None or near.similarity < triggers.ON_TOPIC:
            return False
        if near.similarity >= thresholds.cosine:
            return True
        if len(fitted) == _MOST_FITTED:
            return False
        fitted.add(near.row.id)
        text = triggers.embedded_as(near.row.trigger, near.row.text)
        if embedding.token_vectors is None or (keys := self._keys(text)) is None:
            return triggers.fit_by_terms(near.similarity, text, analyse(cue.text)) >= thresholds.fit
        return (
            triggers.fit_by_tokens(near.similarity, keys, embedding.token_vectors, self.index.floor) >= thresholds.fit
        )

    def _key_tokens(self, text: str) -> Floats | None:
        return triggers.key_tokens(self.index.encoder.embed([text])[0])


def _records(held: LessonCache, cue: Cue, near: Sequence[tuple[float, Row]]) -> list[Record]:
    """The tries in like situations, and all those of an action that the request names."""
    wordings, tried = held.catalogue.wordings, [pair for pair in near if pair[1].trigger == "attempt"]
    terms = set(analyse(cue.text)) if tried and cue.source == "request" else set()
    actions = {row.lesson_id for _, row in tried}
    named = {id_ for id_ in actions if attribution.mentions_action(terms, steps.spelled(wordings[id_].text))}
    return attempts.records((row for s, row in tried if s >= attempts.ALIKE or row.lesson_id in named), wordings)


def _is_met_by_words(cue: Cue, near: Neighbour) -> bool:
    return triggers.thresholds(cue, near.row, near.lesson) is not None and near.similarity >= BY_WORDS


def _neighbours(held: LessonCache, near: Sequence[tuple[float, Row]]) -> list[Neighbour]:
    found = ((similarity, row, held.catalogue.lesson(row.lesson_id)) for similarity, row in near)
    return [Neighbour(s, row, lesson) for s, row, lesson in found if lesson and lesson.status != "retired"]


def _exact(held: LessonCache, new: Sequence[Entry]) -> list[Choice]:
    """The lessons for a tool that was just called, and for a condition that an observer's newest observation meets."""
    if not (rows := [row for row in held.catalogue.exact.values() if not held.catalogue.is_retired(row)]):
        return []
    called = {name for entry in new for call in steps.calls_in(entry) for name in (call.name, steps.action(call))}
    seen = {entry.speaker: entry for entry in new if entry.kind == "observation"}.values()

    def is_met(row: Row) -> bool:
        if row.trigger == "tool":
            return row.text in called
        verdicts = (conditions.check(row.text, each.text, each.data.get("identify", ())) for each in seen)
        return any(verdict and verdict.met for verdict in verdicts)

    return selection.choose(_neighbours(held, [(1.0, row) for row in rows if is_met(row)]), lambda _: True)
