"""Choosing the few hundred passages that are worth scoring, from postings, sketches and cards."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from hitherto.recall.index import vectors
from hitherto.recall.index.vectors import Floats
from hitherto.recall.search import signals
from hitherto.recall.search.catalog import Catalog
from hitherto.recall.search.keywords import Keywords
from hitherto.recall.search.query import Query
from hitherto.recall.search.ranking import earlier_copies
from hitherto.recall.search.signals import Rows
from hitherto.store import Tx
from hitherto.store.search import search_in

Mask = NDArray[np.bool_]
Found = tuple[Rows, Floats]

SEEDS = 120
PER_SOURCE = 5
"""Each source offers this many passages for every seed."""
SEEDS_WITH_SCENE = 40
RESULTS_WITHIN = 64
"""How many passages after a call its results are looked for."""
CROWD = 20
SCANNED_IN_DATABASE = 5_000
"""A process that keeps asking about a larger space copies its sketches, and scans them itself."""


def choose(tx: Tx, catalog: Catalog, query: Query, keywords: Keywords, allowed: Mask | None, seeds: int) -> Rows:
    """The likeliest passages and the turns around them, in ascending order."""
    most = seeds * PER_SOURCE
    coverage = keywords.coverage(len(catalog["live"]))
    nearest = _Nearest(tx, catalog, query, most)

    def by_keyword(among: Mask | None) -> Found:
        ids = np.flatnonzero(coverage > 0 if among is None else (coverage > 0) & among)
        return _best(ids, coverage[ids], most)

    scopes = [allowed]
    if query.periods:
        in_time = signals.in_periods(catalog, query.periods)
        scopes.append(in_time if allowed is None else in_time & allowed)
    found = [_search_past_copies(catalog, by_keyword, scope, most)[0] for scope in scopes]
    likeness = np.zeros(len(coverage), np.float32)
    least = 0.0
    for scope in scopes if query.embedding else ():
        ids, alike = _search_past_copies(catalog, nearest, scope, most)
        likeness[ids] = alike
        least = least or float(alike.min(initial=1))
        found.append(ids)
    if query.periods and scopes[1] is not None:
        found.append(np.flatnonzero(scopes[1])[-seeds:])  # "What happened yesterday?" has no word to match.
    ids = _distinct(found)
    ids, alike = _level_copies(catalog, ids, np.maximum(likeness[ids], least), allowed)
    match = 0.6 * coverage[ids] + alike
    promise = (
        0.6 * match
        + 0.4 * signals.best_in_sitting(catalog, ids, match)
        + signals.WEIGHTS.speaker * signals.speaker(catalog, query, ids)
        + signals.WEIGHTS.date * signals.date(catalog, query.periods, ids)
    )
    order = np.lexsort((-catalog["at"][ids], -promise))
    ids, promise = ids[order], promise[order]
    promise -= 0.15 * np.log2(np.maximum(earlier_copies(catalog["shape"][ids]), 1), dtype=np.float32)
    best = ids[np.argsort(-promise, kind="stable")[:seeds]]
    before, after = catalog["previous"], catalog["next"]
    top = best[:SEEDS_WITH_SCENE]
    pool = _distinct(
        [best, after[best], before[top], after[after[top]], before[before[top]], *_exchanges(catalog, best)]
    )
    return pool.compress(pool != 0)


def _exchanges(catalog: Catalog, ids: Rows) -> list[Rows]:
    """For tool results among these passages, their calls. For calls, the first passage of each result."""
    call, entry = catalog["call"], catalog["entry"]
    following = np.minimum(ids[:, None] + np.arange(1, RESULTS_WITHIN + 1), len(call) - 1)
    results = following[call[following] == ids[:, None]]
    return [call[ids], results[entry[results] != entry[results - 1]]]


def _distinct(groups: Sequence[NDArray[np.integer]]) -> Rows:
    ids = np.sort(np.concatenate(groups)).astype(np.intp)
    return ids.compress(np.diff(ids, prepend=-1) != 0)


def _best(ids: Rows, scores: Floats, most: int) -> Found:
    """Of ascending ids. The newest wins a tie, as it does in the database."""
    if len(ids) <= most:
        return ids, scores
    cut = np.partition(scores, -most)[-most]
    above = np.flatnonzero(scores > cut)
    kept = np.concatenate([above, np.flatnonzero(scores == cut)[len(above) - most :]])
    return ids[kept], scores[kept]


def _level_copies(catalog: Catalog, ids: Rows, likeness: Floats, allowed: Mask | None) -> Found:
    """Give passages that differ only in numbers the same likeness, so that keywords and time rank them.

    The latest copy of the likeliest templates is added too, since a source may have cut it off.
    """
    shapes, group, counts = np.unique(catalog["shape"][ids], return_inverse=True, return_counts=True)
    if len(shapes) == len(ids):
        return ids, likeness
    best = np.full(len(shapes), -1, np.float32)
    np.maximum.at(best, group, likeness)
    crowded = np.flatnonzero(counts >= CROWD)
    for place in crowded[np.argsort(-best[crowded], kind="stable")[:2]]:
        copies = np.flatnonzero(catalog["shape"] == shapes[place])[::-1]
        copies = copies if allowed is None else copies[allowed[copies]]
        ids = _distinct([ids, copies[[catalog["at"][copies].argmax()]]])
    return ids, best[np.searchsorted(shapes, catalog["shape"][ids])]


def _search_past_copies(
    catalog: Catalog, source: Callable[[Mask | None], Found], among: Mask | None, most: int
) -> Found:
    """If copies of a few templates fill what a source offers, ask it again without them."""
    ids, scores = source(among)
    if len(ids) < most:
        return ids, scores
    shapes, counts = np.unique(catalog["shape"][ids], return_counts=True)
    if len(shapes) > most // 4:
        return ids, scores
    others = ~np.isin(catalog["shape"], shapes[counts > 2])
    more_ids, more_scores = source(others if among is None else others & among)
    return np.concatenate([ids, more_ids]), np.concatenate([scores, more_scores])


class _Nearest:
    """Passages by the likeness of their sketches to the query's. The database and NumPy agree exactly."""

    def __init__(self, tx: Tx, catalog: Catalog, query: Query, most: int) -> None:
        self._tx, self._catalog, self._most = tx, catalog, most
        self._sketch = vectors.sketch(query.embedding.vector if query.embedding else np.zeros(1, np.float32))
        self._distances: NDArray[np.uint16] | None = None

    def __call__(self, among: Mask | None) -> Found:
        catalog, search = self._catalog, search_in(self._tx)
        worth_copying = catalog.fetched.is_whole or (catalog.count > SCANNED_IN_DATABASE and catalog.queries > 1)
        if among is None and search.scans_sketches and not worth_copying:
            ids, distances = search.nearest(self._tx, self._sketch.tobytes(), catalog.state.embedded, self._most)
            return ids.astype(np.intp), self._likeness(distances)
        sketches, has_one = catalog.sketches(self._tx)
        if self._distances is None:
            self._distances = vectors.hamming(sketches, self._sketch)
        eligible = has_one if among is None else has_one & among
        # Any sample's cut-off is at least as far out as the whole's, so it rules out most rows cheaply.
        sample = self._distances[::16][eligible[::16]]
        if len(sample) > self._most:
            eligible = eligible & (self._distances <= np.partition(sample.astype(np.int32), self._most)[self._most])
        rows = np.flatnonzero(eligible)
        return _best(rows, self._likeness(self._distances[rows]), self._most)

    def _likeness(self, distances: NDArray[np.integer]) -> Floats:
        state = self._catalog.state
        return signals.above_floor(vectors.cosine_of(distances, state.dimensions), state.floor)
