"""From evidence to an order: by score, the newest first among equals, and with repeats held back."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hitherto.recall.index import vectors
from hitherto.recall.index.vectors import Floats
from hitherto.recall.search.signals import Evidence, Rows, Weights

EQUAL_WITHIN = 0.1
"""Two passages match equally if they hold the same words of the query and score within this share."""
SAME_SUBJECT = 0.55
REPEAT_FROM, REPEAT_AT = 0.85, 0.95
"""The cosines at which a passage starts to count as a repeat of a better one, and counts in full."""
REPEAT_KEEPS, REPEAT_FLOOR = 0.7, 0.2
"""The share of its score that each further repeat keeps, and the least, which leaves it above the irrelevant."""
SAME_ENTRY_PENALTY = 0.03
"""So that one long message does not fill the results."""
_COMPARED = 128


class Ranking(NamedTuple):
    evidence: Evidence
    """Best first."""
    scores: Floats


def rank(
    evidence: Evidence,
    weights: Weights,
    at: NDArray[np.float64],
    shapes: NDArray[Any],
    entries: NDArray[Any],
    were_read: Callable[[Rows], NDArray[np.bool_]] = lambda ids: np.ones(len(ids), bool),
) -> Ranking:
    """`at`, `shapes` and `entries` are by passage id. `were_read` says which passages the embedder could read."""
    scores = np.vecdot(evidence.signals, np.array(weights, np.float32))
    order = np.lexsort((-evidence.ids, -at[evidence.ids], -scores.round(5)))
    scores = scores[order]
    if not len(order):
        return Ranking(evidence, scores)
    # Passages are reordered but the scores are not, so the scores stay in descending order.
    top = evidence.take(order[:_COMPARED])
    order[:_COMPARED] = order[_newest_first(top, at[top.ids], shapes[top.ids])]

    repeats = earlier_copies(shapes[evidence.ids[order]]).astype(np.float32)
    later, cosines = vectors.close_pairs(evidence.pooled[order[:_COMPARED]], REPEAT_FROM)
    # Different texts that the embedder cannot read get the same vector, so for those only wording shows a repeat.
    if len(unread := later[~were_read(evidence.ids[order[later]])]):
        evidence = evidence._replace(pooled=evidence.pooled.copy())
        evidence.pooled[order[unread]] = 0
        cosines[np.isin(later, unread)] = REPEAT_FROM
    sameness = np.minimum((cosines - REPEAT_FROM) / (REPEAT_AT - REPEAT_FROM), 1)
    np.maximum(repeats, np.bincount(later, sameness, len(repeats)), out=repeats, casting="same_kind")
    # The first repeat is not penalised, since one of the two may correct the other.
    scores -= np.abs(scores) * (1 - np.maximum(REPEAT_KEEPS ** np.clip(repeats - 1, 0, 9), REPEAT_FLOOR))
    scores -= SAME_ENTRY_PENALTY * np.minimum(earlier_copies(entries[evidence.ids[order]]), 2)
    final = np.argsort(-scores, kind="stable")
    return Ranking(evidence.take(order[final]), scores[final])


def earlier_copies(shapes: NDArray[Any]) -> Rows:
    """For each, how many before it are the same."""
    order = np.argsort(shapes, kind="stable")
    ordered = shapes[order]
    copies = np.empty(len(shapes), np.intp)
    copies[order] = np.arange(len(shapes)) - np.searchsorted(ordered, ordered)
    return copies


def _newest_first(evidence: Evidence, at: NDArray[np.float64], shapes: NDArray[Any]) -> Rows:
    """Reorder the passages that match as well as the leader, and likewise each set of copies near the top."""
    order = np.arange(len(at))
    words, answer = evidence.of("words"), evidence.of("answer")
    circumstances = np.array([evidence.of(name) for name in ("speaker", "date", "exact", "faded")])
    free = np.ones(len(at), bool)
    has_copies = np.count_nonzero(shapes[:20, None] == shapes, axis=1) > 1
    for leader in dict.fromkeys([0, *np.flatnonzero(has_copies).tolist()]):
        if not free[leader]:
            continue
        same_subject = shapes == shapes[leader]
        if not leader:
            same_subject |= np.vecdot(evidence.pooled, evidence.pooled[0]) >= SAME_SUBJECT
        equal = (
            free
            & same_subject
            & (np.abs(words - words[leader]) <= EQUAL_WITHIN * abs(words[leader]))
            & (evidence.coverage >= evidence.coverage[leader] - 0.01)
            & (np.abs(circumstances - circumstances[:, leader, None]).max(axis=0) < 0.05)
            # An answer ranks by its question, and its own words say little.
            & (answer >= (1 - 2 * EQUAL_WITHIN) * answer[leader])
        )
        places = np.flatnonzero(equal)
        order[places] = places[np.lexsort((-evidence.ids[places], -at[places]))]
        free[places] = False
    return order
