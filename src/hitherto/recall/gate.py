"""Deciding what is worth injecting unasked. It stays in the prompt until the next compaction."""

import numpy as np
from numpy.typing import NDArray

from hitherto.recall import cards
from hitherto.recall.catalog import Catalog
from hitherto.recall.ranking import Ranking
from hitherto.recall.signals import Evidence
from hitherto.recall.vectors import Floats

ON_TOPIC = 0.43
"""Nothing is injected unless some passage is at least this relevant."""
WITHIN = 0.2
"""Then so is whatever scores within this of the best."""
MOST_HITS = 12
COPY = 0.95


def relevance(evidence: Evidence) -> Floats:
    """Unlike a score, which only orders passages, this is comparable from one query to the next."""
    found: Floats = 0.5 * evidence.of("meaning") + 0.5 * evidence.of("words") + 0.5 * evidence.of("exact")
    return found


def admit(catalog: Catalog, ranking: Ranking, shown: NDArray[np.bool_], *, dated: bool) -> list[int]:
    """The places in the ranking to inject. `shown` marks those that the prompt already holds."""
    evidence, scores = ranking.evidence, ranking.scores
    relevant = relevance(evidence) + 0.1 * dated * evidence.of("date")
    if not len(scores) or relevant.max() < ON_TOPIC:
        return []
    ids, pooled = evidence.ids, evidence.pooled
    flags, shapes = catalog["flags"][ids], catalog["shape"][ids]
    # A reply or the action on an observation is as relevant as what prompted it.
    prompts = {
        id_: value
        for id_, value, flag in zip(ids.tolist(), relevant, flags, strict=True)
        if flag & (cards.ASKS | cards.OBSERVATION)
    }
    admitted: list[int] = []
    for place in np.flatnonzero((scores >= scores[0] - WITHIN) & ~shown).tolist():
        if max(relevant[place], prompts.get(int(catalog["previous"][ids[place]]), 0)) < ON_TOPIC - 0.1:
            continue
        better = np.array([*np.flatnonzero(shown[:place]), *admitted], np.intp)
        copies = (pooled[better] @ pooled[place] >= COPY) | (shapes[better] == shapes[place])
        if flags[place] & cards.BARE_ANSWER or not copies.any():
            admitted.append(place)
        if len(admitted) == MOST_HITS:
            break
    return admitted
