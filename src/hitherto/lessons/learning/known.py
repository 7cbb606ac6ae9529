"""The lessons known when a pass began and those that it has found since, so that none is found twice."""

from collections.abc import Collection, Mapping
from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np

from hitherto.consolidation.learner import Refused
from hitherto.kinds import Evidence
from hitherto.lessons.catalogue import Catalogue
from hitherto.lessons.experience import attempts
from hitherto.lessons.learning import duplicates
from hitherto.lessons.learning.review import tools_of
from hitherto.lessons.storage import Form, Lesson, Row
from hitherto.log import Origin
from hitherto.recall import Index
from hitherto.recall.index.vectors import Floats
from hitherto.text.terms import analyse

ALIKE_REQUEST = 0.5
SAME_REQUEST = 0.75
"""An example adds nothing to one that makes the same calls for a request this close."""
MOST_RELATED = 8


class Success(NamedTuple):
    """A run that went well, by its request."""

    vector: Floats
    request_id: int
    example: str
    """Empty if it did not become one."""


class Known:
    def __init__(self, catalogue: Catalogue, index: Index) -> None:
        self.catalogue, self.index = catalogue, index
        self._advice = {each.text: each for each in catalogue.lessons() if each.kind in ("rule", "correction")}
        self._drew_on: dict[str, frozenset[int]] = {}
        self._successes: list[Success] = []
        self._attempts: list[tuple[Floats, Row]] = []

    def load(self, vectors: Mapping[int, Floats]) -> None:
        for row in (row for row in self.catalogue.rows.values() if row.id in vectors):
            wording = self.catalogue.wordings[row.lesson_id]
            if wording.kind == "example" and row.trial is None:
                self._successes.append(Success(vectors[row.id], row.entry_id or 0, wording.text))
            elif wording.kind == "action":
                self._attempts.append((vectors[row.id], row))

    def _bar(self, cosine: float) -> float:
        return self.index.floor + cosine * (1 - self.index.floor)

    def _nearest(self, vector: Floats, bar: float) -> list[Success]:
        if not self._successes:
            return []
        similarity = np.array([each.vector for each in self._successes]) @ vector
        return [self._successes[place] for place in np.argsort(-similarity)[:20] if similarity[place] >= self._bar(bar)]

    def successes_like(self, request: str) -> list[int]:
        """The ids of the requests of good runs, the most similar first. May raise `ModelError`."""
        return [each.request_id for each in self._nearest(self.index.vectors([request])[0], ALIKE_REQUEST)]

    def admit_example(self, text: str, request_id: int, request: str) -> bool:
        """Note a good run. It makes no example if it repeats one, or was lucky with an action that mostly fails."""
        vector = self.index.vectors([request])[0]
        alike = [row for other, row in self._attempts if other @ vector >= self._bar(attempts.ALIKE)]
        was_lucky = any(each.is_poor and each.is_in(text) for each in attempts.records(alike, self.catalogue.wordings))
        examples = [each.example for each in self._nearest(vector, SAME_REQUEST) if each.example]
        is_admitted = not was_lucky and tools_of(text) not in map(tools_of, examples)
        self._successes.append(Success(vector, request_id, text if is_admitted else ""))
        return is_admitted

    def related(self, text: str, entry_ids: Collection[int]) -> list[Lesson]:
        """The advice that came from these entries, and then that which shares most of its words with the text."""
        said = set(analyse(text))

        def closeness(lesson: Lesson) -> float:
            terms = set(analyse(lesson.text))
            return any(each.entry_id in entry_ids for each in lesson.sources) + len(terms & said) / (len(terms) + 1)

        rated = [(closeness(lesson), lesson) for lesson in self._advice.values() if lesson.status != "retired"]
        return [lesson for score, lesson in sorted(rated, key=lambda pair: -pair[0])[:MOST_RELATED] if score]

    def wording(self, rule: str) -> str:
        """The rule itself, or the text of a known lesson that says the same. May raise `Refused`."""
        known = [text for text, lesson in self._advice.items() if lesson.kind == "rule" or lesson.status == "retired"]
        if (place := duplicates.duplicate_of(rule, known, self.index.vectors)) is None:
            return rule
        if self._advice[known[place]].status == "retired":
            raise Refused("it was tried and retired")
        return known[place]

    def sources(self, lesson: Lesson) -> frozenset[int]:
        """What a lesson that this pass found was made from."""
        return self._drew_on.get(lesson.text, frozenset())

    def learn(
        self, kind: Form, text: str, origin: Origin, evidence: Evidence, drew_on: frozenset[int], old: Lesson | None
    ) -> None:
        if old:
            self._advice.pop(old.text, None)
        sources, strongest = ((*old.sources, evidence), old.origin) if old else ((evidence,), origin)
        found = Lesson(0, text, kind, "probation", 0, 0, strongest, datetime.min.replace(tzinfo=UTC), (), sources)
        self._advice.setdefault(text, found)
        self._drew_on[text] = self._drew_on.get(text, frozenset()) | drew_on

    def duplicates(self, after: int) -> list[tuple[int, int]]:
        """Pairs of a rule taught after that id and an older rule that says the same."""
        kept: list[Lesson] = []
        merges = []
        for lesson in self.catalogue.lessons():
            if lesson.kind != "rule" or lesson.status == "retired":
                continue
            older = [each.text for each in kept] if lesson.id > after else []
            if (place := duplicates.duplicate_of(lesson.text, older, self.index.vectors)) is None:
                kept.append(lesson)
            else:
                merges.append((lesson.id, kept[place].id))
        return merges
