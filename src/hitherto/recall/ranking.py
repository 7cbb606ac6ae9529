"""From evidence to an order: by score, the newest first among equals, and with repeats held back."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hitherto.recall import vectors
from hitherto.recall.signals import Evidence, Rows, Weights
from hitherto.recall.vectors import Floats

EQUAL_WITHIN = 0.1
"""Two passages match equally if they hold the same words of the query and score within this share."""
SAME_SUBJECT = 0.55
REPEAT_FROM, REPEAT_AT = 0.85, 0.95
"""The cosines at which a passage starts to count as a repeat of a better one, and counts in full."""
REPEAT_PENALTY = 0.12
_COMPARED = 200


class Ranking(NamedTuple):
    evidence: Evidence
    """Best first."""
    scores: Floats
    repeats: Floats
    """How many better passages say the same."""


def rank(evidence: Evidence, weights: Weights, at: NDArray[np.float64], shapes: NDArray[Any]) -> Ranking:
    """`at` and `shapes` are by passage id."""
    scores = evidence.signals @ np.array(weights, np.float32)
    order = np.lexsort((-evidence.ids, -at[evidence.ids], -scores.round(5)))
    evidence, scores = evidence.take(order), scores[order]
    if not len(order):
        return Ranking(evidence, scores, scores)
    top = evidence.take(np.arange(min(len(order), _COMPARED)))
    alike = vectors.likeness(top.pooled)
    alike[shapes[top.ids][:, None] == shapes[top.ids]] = 1

    # The places keep their scores, so that scores still fall down the list.
    order = np.arange(len(scores))
    order[: len(alike)] = moved = _newest_first(top, alike, at[top.ids])
    evidence = evidence.take(order)
    sameness = np.clip((alike[moved][:, moved] - REPEAT_FROM) / (REPEAT_AT - REPEAT_FROM), 0, 1)
    repeats = np.zeros(len(scores), np.float32)
    repeats[: len(alike)] = np.tril(sameness, -1).sum(axis=1)
    repeats = np.maximum(repeats, earlier_copies(shapes[evidence.ids]), dtype=np.float32)
    # One repeat is free: it may be the statement that the other corrects.
    scores -= REPEAT_PENALTY * np.log2(np.maximum(repeats, 1))
    order = np.argsort(-scores, kind="stable")
    return Ranking(evidence.take(order), scores[order], repeats[order])


def earlier_copies(shapes: NDArray[np.uint32]) -> Rows:
    """For each, how many before it are the same."""
    order = np.argsort(shapes, kind="stable")
    ordered = shapes[order]
    copies = np.empty(len(shapes), np.intp)
    copies[order] = np.arange(len(shapes)) - np.searchsorted(ordered, ordered)
    return copies


def _newest_first(evidence: Evidence, alike: Floats, at: NDArray[np.float64]) -> Rows:
    """Reorder the passages that match as well as the leader, and likewise each set of copies."""
    order = np.arange(len(at))
    words = evidence.of("words")
    circumstances = np.array([evidence.of(name) for name in ("speaker", "date", "exact", "faded")])
    free = np.ones(len(at), bool)
    has_copies = np.count_nonzero(alike[:20] >= REPEAT_AT, axis=1) > 1
    for leader in dict.fromkeys([0, *np.flatnonzero(has_copies).tolist()]):
        if not free[leader]:
            continue
        equal = (
            free
            & (alike[leader] >= (REPEAT_AT if leader else SAME_SUBJECT))
            & (np.abs(words - words[leader]) <= EQUAL_WITHIN * abs(words[leader]))
            & (evidence.coverage >= evidence.coverage[leader] - 0.01)
            & (np.abs(circumstances - circumstances[:, leader, None]).max(axis=0) < 0.05)
            # A bare answer ranks by its question, and its own words say nothing.
            & (evidence.of("answer") >= (1 - 2 * EQUAL_WITHIN) * evidence.of("answer")[leader])
        )
        places = np.flatnonzero(equal)
        order[places] = places[np.lexsort((-evidence.ids[places], -at[places]))]
        free[places] = False
    return order
