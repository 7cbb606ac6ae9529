"""Chooses the lessons for a cue: a new request, observation, error or tool call.

Lessons are ranked by how similar their situations are to it, weighted by their success rate.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import NamedTuple

from hitherto.lessons.storage import Lesson, Row

NEIGHBOURS = 64
"""How many of the most similar situations are considered."""
MOST = {"correction": 3, "rule": 3, "fix": 2, "example": 1}
"""How many of each kind are chosen, in the order that they are shown."""
WITHIN = 0.15
"""A situation's cosine must be within this of the highest among those whose trigger matches."""
SHARPNESS = 0.05
"""A situation that is this much further away has 1/e of the weight."""
COUNTER_EXAMPLE = 0.5
"""How much a similar request on which the lesson failed counts against it."""


class Neighbour(NamedTuple):
    similarity: float
    row: Row
    lesson: Lesson


class Choice(NamedTuple):
    lesson: Lesson
    situation_id: int
    """The situation that added most to the lesson's score. An outcome is credited to it."""
    similarity: float


def success_rate(row: Row, lesson: Lesson) -> float:
    """The lesson's estimated success rate in this situation, with its overall rate as the prior."""
    prior = (lesson.wins + 2) / (lesson.wins + lesson.losses + 4)
    wins = row.wins + (row.trial or 0)
    return (wins + 2 * prior) / (wins + row.losses + 2)


def choose(neighbours: Iterable[Neighbour], is_met: Callable[[Neighbour], bool]) -> list[Choice]:
    """Best first within each kind. Kinds are ranked separately, or situations copied from runs would always win."""
    near = sorted(neighbours, key=lambda each: (-round(each.similarity, 3), each.row.id))
    chosen = []
    for kind, most in MOST.items():
        of_kind = [each for each in near if each.lesson.kind == kind]
        chosen += _ranked(of_kind, is_met, 1.0 if kind == "correction" else WITHIN)[:most]
    return chosen


def _ranked(near: list[Neighbour], is_met: Callable[[Neighbour], bool], within: float) -> list[Choice]:
    votes: dict[int, float] = defaultdict(float)
    strongest: dict[int, tuple[float, Choice]] = {}
    bar = -math.inf
    for each in near:
        similarity, row, lesson = each
        weight = math.exp((round(similarity, 3) - 1) / SHARPNESS)
        if row.trial is not None and row.trial < 0:
            votes[lesson.id] += weight * row.trial * COUNTER_EXAMPLE
            continue
        vote = weight * success_rate(row, lesson)
        votes[lesson.id] += vote
        if similarity >= bar and (lesson.id not in strongest or vote > strongest[lesson.id][0]) and is_met(each):
            strongest[lesson.id] = vote, Choice(lesson, row.id, similarity)
            bar = max(bar, similarity - within)
    return [strongest[lesson_id][1] for lesson_id in sorted(strongest, key=lambda lesson_id: -votes[lesson_id])]
