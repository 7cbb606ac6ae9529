"""Chooses the lessons for a request.

Lessons are ranked by how similar their situations are to the request, weighted by their success rate.
"""

import math
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from hitherto.lessons.storage import Lesson, Row

NEIGHBOURS = 64
"""How many of the most similar situations are considered."""
MOST_LESSONS = 3
ON_TOPIC = 0.3
"""The cosine that a lesson's nearest situation must reach."""
WITHIN = 0.2
"""And it must be within this of the nearest of all."""
SHARPNESS = 0.05
"""A situation that is this much further away has 1/e of the weight."""
COUNTER_EXAMPLE = 0.5
"""The weight against a lesson of a similar request that it failed on."""


class Neighbour(NamedTuple):
    similarity: float
    row: Row
    lesson: Lesson


class Choice(NamedTuple):
    lesson: Lesson
    situation_id: int
    """The situation that added most to the lesson's score. An outcome is credited to it."""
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
    strongest: dict[int, tuple[float, Choice]] = {}
    in_favour = [each.similarity for each in near if (each.row.trial or 0) >= 0]
    bar = max(ON_TOPIC, in_favour[0] - WITHIN) if in_favour else math.inf
    for similarity, row, lesson in near:
        weight = math.exp((round(similarity, 3) - 1) / SHARPNESS)
        if row.trial is not None and row.trial < 0:
            votes[lesson.id] += weight * row.trial * COUNTER_EXAMPLE
            continue
        vote = weight * trust(row, lesson)
        votes[lesson.id] += vote
        if similarity >= bar and (lesson.id not in strongest or vote > strongest[lesson.id][0]):
            strongest[lesson.id] = vote, Choice(lesson, row.id, similarity)
    best = sorted(strongest, key=lambda lesson_id: -votes[lesson_id])
    return [strongest[lesson_id][1] for lesson_id in best[:MOST_LESSONS]]
