"""Which lessons suit a request: the nearest situations vote, each as loudly as its record allows."""

import math
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from hitherto.lessons.storage import Lesson, Row

VOTERS = 64
MOST_LESSONS = 3
ON_TOPIC = 0.3
"""The cosine that a lesson's nearest situation must reach."""
WITHIN = 0.2
"""And it must be within this of the nearest of all."""
SHARPNESS = 0.05
"""A situation that is this much further away has 1/e of the say."""
COUNTER_EXAMPLE = 0.5
"""What a request that the lesson failed on counts against it."""


class Neighbour(NamedTuple):
    similarity: float
    row: Row
    lesson: Lesson


class Choice(NamedTuple):
    lesson: Lesson
    situation_id: int
    """The situation that spoke loudest for the lesson, and that an outcome is credited to."""
    similarity: float


def trust(row: Row, lesson: Lesson) -> float:
    """The chance that the lesson works here. Until the situation has a record, the lesson's stands in."""
    prior = (lesson.wins + 2) / (lesson.wins + lesson.losses + 4)
    wins = row.wins + (row.trial or 0)
    return (wins + 2 * prior) / (wins + row.losses + 2)


def choose(neighbours: Iterable[Neighbour]) -> list[Choice]:
    """Best first."""
    near = sorted(neighbours, key=lambda each: (-round(each.similarity, 3), each.row.id))
    votes: dict[int, float] = defaultdict(float)
    loudest: dict[int, tuple[float, Choice]] = {}
    speaking = [each.similarity for each in near if (each.row.trial or 0) >= 0]
    bar = max(ON_TOPIC, speaking[0] - WITHIN) if speaking else math.inf
    for similarity, row, lesson in near:
        say = math.exp((round(similarity, 3) - 1) / SHARPNESS)
        if row.trial is not None and row.trial < 0:
            votes[lesson.id] += say * row.trial * COUNTER_EXAMPLE
            continue
        vote = say * trust(row, lesson)
        votes[lesson.id] += vote
        if similarity >= bar and (lesson.id not in loudest or vote > loudest[lesson.id][0]):
            loudest[lesson.id] = vote, Choice(lesson, row.id, similarity)
    best = sorted(loudest, key=lambda lesson_id: -votes[lesson_id])
    return [loudest[lesson_id][1] for lesson_id in best[:MOST_LESSONS]]
