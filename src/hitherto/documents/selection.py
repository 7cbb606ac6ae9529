"""Choosing the passages that a turn gets unasked. Pure functions over what a search found."""

from collections.abc import Sequence

import numpy as np

from hitherto.documents.search import Found
from hitherto.recall.search.gate import COPY

CONSIDERED = 12
ON_TOPIC = 0.42
"""Nothing is offered unless some passage is this relevant."""
WITHIN = 0.12
"""A passage must score within this of the best."""
MOST = 5
SURE_FROM = 0.25
"""How far past the bar the best passage must be for the turn to be surely about a document."""
BEST_WORTH = 0.7


def choose(found: Sequence[Found]) -> list[tuple[Found, float]]:
    """Best first, each with its worth."""
    if not found or (margin := max(each.relevance for each in found) - ON_TOPIC) < 0:
        return []
    sureness = float(np.clip(margin / SURE_FROM, 0.3, 1))
    chosen: list[Found] = []
    for each in found:
        is_copy = any(each.document_id != other.document_id and each.vector @ other.vector >= COPY for other in chosen)
        if each.score >= found[0].score - WITHIN and not is_copy:
            chosen.append(each)
    return [(each, BEST_WORTH * sureness / rank) for rank, each in enumerate(chosen[:MOST], 1)]
