"""A query's words against the space's postings: how rare each is, and which passages hold it."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hitherto.recall.index.vectors import Floats
from hitherto.recall.search.catalog import Catalog
from hitherto.recall.search.query import Query, Word
from hitherto.store import Tx
from hitherto.store.search import Ids
from hitherto.text.terms import is_identifier

MOST_SCORED_WORDS = 32
BACKGROUND_WORDS = 8
BACKGROUND_SHARE = 0.6
# Lower bounds for the rarity formula, since counts in a small space, or below three, are unreliable.
_FEWEST_PASSAGES = 50
_LOWEST_FREQUENCY = 3


@dataclass
class Keywords:
    words: list[Word]
    weights: Floats
    """They sum to 1."""
    terms: list[list[tuple[Ids, float]]]
    """For each word, its terms' postings and their shares of it. An identifier's whole form comes first."""

    def coverage(self, size: int) -> Floats:
        """By passage id, the share of the query's weight that it holds."""
        covered = np.zeros(size, np.float32)
        for weight, terms in zip(self.weights, self.terms, strict=True):
            for postings, share in terms:
                covered[postings] += weight * share
        return covered

    def held(self, ids: NDArray[np.intp]) -> tuple[Floats, NDArray[np.bool_]]:
        """Two (word, passage) matrices: the share of the word that the passage has, and whether it has it whole."""
        partly = np.zeros((len(self.words), len(ids)), np.float32)
        whole = np.zeros(partly.shape, bool)
        wanted = ids.astype(np.int32)
        for row, terms in enumerate(self.terms):
            for place, (postings, share) in enumerate(terms):
                if len(postings):
                    found = postings.take(postings.searchsorted(wanted), mode="clip") == wanted
                    partly[row] += found * np.float32(share)
                    if not place:
                        whole[row] = found
        return partly, whole


def weigh(tx: Tx, catalog: Catalog, query: Query) -> Keywords:
    """Weights follow rarity in this space alone, so no other space can change them."""
    postings = catalog.fetched.postings(tx, [term for word in query.words for term in word.terms])
    total = max(catalog.count, _FEWEST_PASSAGES)
    rarity = {}
    for term, ids in postings.items():
        frequency = min(max(catalog.frequency(ids), _LOWEST_FREQUENCY), total)
        rarity[term] = math.log(1.05 + (total - frequency + 0.5) / (frequency + 0.5))

    def weight(word: Word) -> float:
        # An id or a file name in a query is deliberate, so it counts double.
        emphasis = word.emphasis * (2 if is_identifier(word.terms[0]) else 1)
        return emphasis * max(rarity[term] for term in word.terms)

    def strongest(background: bool, most: int) -> list[Word]:
        words = [word for word in query.words if word.background == background]
        # Where there are too many, those that no other passage holds are the least use.
        words.sort(
            key=lambda word: (len(postings[word.terms[0]]) > 1, len(word.terms) > 1, weight(word)),
            reverse=True,
        )
        return words[:most]

    own, context = strongest(False, MOST_SCORED_WORDS), strongest(True, BACKGROUND_WORDS)
    weights = np.array([weight(word) for word in own + context], np.float32)
    if own and context:
        weights[: len(own)] *= (1 - BACKGROUND_SHARE) / weights[: len(own)].sum()
        weights[len(own) :] *= BACKGROUND_SHARE / weights[len(own) :].sum()
    terms = [
        [(postings[term], rarity[term] / sum(rarity[each] for each in word.terms)) for term in word.terms]
        for word in own + context
    ]
    return Keywords(own + context, weights / max(weights.sum(), 1e-9), terms)
