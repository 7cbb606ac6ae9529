"""The ranking signals, each a number per passage. Each has a stated reason, and helps on more than one corpus."""

from collections.abc import Sequence
from datetime import UTC
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hitherto.recall.index import cards, vectors
from hitherto.recall.index.vectors import Floats
from hitherto.recall.search import spelling
from hitherto.recall.search.catalog import Catalog
from hitherto.recall.search.keywords import Keywords
from hitherto.recall.search.query import Query, Word
from hitherto.text.dates import Period
from hitherto.text.terms import is_identifier

Rows = NDArray[np.intp]


class Weights(NamedTuple):
    """What each signal counts for. The first five sum to 1, so a perfect match scores about 1."""

    words: float = 0.16
    """Each query word's best match in the passage, by late interaction, weighted by the word's rarity."""
    meaning: float = 0.05
    """The cosine of the whole query and the whole passage."""
    answer: float = 0.3
    """As `words`, with the question that the passage follows: an answer rarely repeats its question."""
    nearby: float = 0.33
    """As `words`, with the two turns on each side: people spread one thought over several messages."""
    scene: float = 0.16
    """The best `meaning` in the same stretch of talk (no pause over an hour), which tends to keep to one subject."""
    speaker: float = 0.24
    """The query names the speaker, or says "I" or "you"."""
    date: float = 0.18
    """The query names a period, and the passage was written in it or speaks of it."""
    exact: float = 0.5
    """The passage contains the query's identifiers exactly. A similar identifier names something else."""
    faded: float = -0.03
    """Consolidation found it stale, or a model found it trivial. The penalty only decides near ties."""


WEIGHTS = Weights()
SITTING_GAP_SECONDS = 3600
SHORT_TOKENS = 18
MOST_LITERAL = 0.7
JUST_OUTSIDE = 0.85
"""What a time just outside a named period gets, so that one within it comes first."""
MOST_BORROWED = 0.35
"""The most by which `nearby` may exceed `words`, so that a good match's neighbour scores less than it."""


class Evidence(NamedTuple):
    ids: Rows
    signals: Floats
    """A row for each passage and a column for each signal, in the order of `Weights`."""
    coverage: Floats
    """The share of the query's weight that each passage holds literally."""
    pooled: Floats
    trust: float = 1.0
    """How far the vectors were believed. The rest of the evidence came from spelling."""
    size: float = 0.0
    """How many rare words the query amounts to, if `trust` is not full."""
    is_only_a_time: bool = False

    def of(self, signal: str) -> Floats:
        return self.signals[:, Weights._fields.index(signal)]

    def take(self, rows: Rows) -> "Evidence":
        return Evidence(self.ids[rows], self.signals[rows], self.coverage[rows], self.pooled[rows], *self[4:])


def gather(
    catalog: Catalog,
    query: Query,
    keywords: Keywords,
    ids: Rows,
    packed: Sequence[bytes],
    trust: float = 1.0,
    texts: Sequence[str] = (),
) -> Evidence:
    """With less than full `trust` in the vectors, the passages' `texts` are needed."""
    held, whole = keywords.held(ids)
    weights = keywords.weights
    if trust < 1:
        held, weights = spelling.held(keywords.words, texts, held), spelling.weights(keywords.words, weights, trust)
    dated = date(catalog, query.periods, ids)
    # A tool's result is about whatever its call asked for.
    calls = catalog["call"][ids]
    if has_calls := calls.any():
        held, whole = map(np.maximum, (held, whole), keywords.held(calls))
        dated = np.maximum(dated, date(catalog, query.periods, calls) * (calls > 0))
    coverage = weights @ held
    sizes = np.fromiter(map(len, packed), np.intp, len(packed)) if packed else np.zeros(len(ids), np.intp)
    lengths = vectors.token_count(sizes, catalog.state.dimensions)
    if query.embedding is None:
        pooled, meaning, matches = np.zeros((len(ids), 1), np.float32), coverage, held
    else:
        pooled = vectors.unpack_pooled(packed, catalog.state.dimensions)
        cosine = above_floor(np.vecdot(pooled, query.embedding.vector), catalog.state.floor)
        meaning = np.where(sizes > 0, trust * _above_usual(cosine, trust) + (1 - trust) * coverage, 0.6 * coverage)
        matches = _word_matches(query, keywords.words, held, meaning, packed, catalog.state.floor, trust)

    if has_calls:
        place = np.minimum(ids.searchsorted(calls), len(ids) - 1)
        matches = np.maximum(matches, matches[:, place] * (ids[place] == calls))

    # One more column, of zeros, stands for every neighbour that is not among the candidates.
    padded = np.concatenate([matches, np.zeros((len(matches), 1), np.float32)], axis=1)
    around = _neighbours(catalog, ids)
    flags = catalog["flags"]
    asked = (flags[catalog["previous"][ids]] & cards.ASKS != 0) & (flags[ids] & cards.MESSAGE != 0)
    words = weights @ matches
    # A long neighbour matches something of any query, and is more likely a thought of its own.
    lent = padded * np.append(
        np.sqrt(SHORT_TOKENS / np.maximum(lengths, SHORT_TOKENS), dtype=np.float32), np.float32(0)
    )
    identifiers = np.array([is_identifier(word.terms[0]) for word in keywords.words], bool)
    ceiling = words + MOST_BORROWED
    columns = (
        words,
        meaning,
        weights @ np.maximum(matches, padded.take(around[0], axis=1) * asked),
        np.minimum(weights @ np.maximum(matches, lent.take(around, axis=1).max(axis=1)), ceiling),
        best_in_sitting(catalog, ids, meaning),
        speaker(catalog, query, ids),
        dated,
        (weights * identifiers) @ whole,
        catalog["fade"][ids],
    )
    size = spelling.size(keywords.words, weights) if trust < 1 else 0.0
    return Evidence(ids, np.array(columns, np.float32).T, coverage, pooled, trust, size, query.is_only_a_time)


def _word_matches(
    query: Query, words: list[Word], held: Floats, meaning: Floats, packed: Sequence[bytes], floor: float, trust: float
) -> Floats:
    """A (word, passage) matrix of match scores. Without token vectors, keywords and whole-text vectors are used."""
    matches: Floats = held + 0.55 * trust * (meaning - held)
    tokens = query.embedding.token_vectors if query.embedding else None
    if tokens is None:
        return matches
    rows = [row for row, word in enumerate(words) if word.tokens]
    columns = [column for column, each in enumerate(packed) if len(each) > tokens.shape[1]]
    if rows and columns:
        places = [words[row].tokens[:6] for row in rows]
        counts = np.array([len(each) for each in places])
        by_token = vectors.best_matches(tokens[np.concatenate(places)], [packed[column] for column in columns])
        alike = np.add.reduceat(by_token, np.cumsum(counts) - counts) / counts[:, None]
        literal = np.array([max(_literalness(words[row]), MOST_LITERAL * (1 - trust)) for row in rows])[:, None]
        block = (rows,) if len(columns) == len(packed) else np.ix_(rows, columns)
        matches[block] = (1 - literal) * _above_usual(above_floor(alike, floor), trust) + literal * held[block]
    return matches


def _above_usual(cosines: Floats, trust: float) -> Floats:
    """Discount cosines by their median as `trust` falls: texts that the embedder cannot read all look alike."""
    if trust == 1:
        return cosines
    usual = np.minimum((1 - trust) * np.median(cosines, axis=-1, keepdims=True), 0.9)
    above: Floats = (cosines - usual) / (1 - usual)
    return above


def _literalness(word: Word) -> float:
    """How far to trust spelling over the model, which blurs numbers and words that it has to spell out."""
    spelt_out = len(word.tokens) * 2 > len(word.text) and not word.text.isascii()
    return 0.5 if spelt_out or any(character.isdigit() for character in word.text) else 0.1


def _neighbours(catalog: Catalog, ids: Rows) -> Rows:
    """Places among `ids` of the turns one before, one after, two before and two after; -1 if not there."""
    previous, following = catalog["previous"], catalog["next"]
    chain = [previous[ids], following[ids], previous[previous[ids]], following[following[ids]]]
    place = np.zeros(len(previous), np.int32)
    place[ids] = np.arange(1, len(ids) + 1)
    places: Rows = place[np.array(chain)].astype(np.intp) - 1
    return places


def best_in_sitting(catalog: Catalog, ids: Rows, values: Floats) -> Floats:
    """For each passage, the highest value in its stretch of the thread. A long pause ends a stretch."""
    if not len(ids):
        return values
    order = np.argsort(catalog["thread"][ids], kind="stable")
    thread, at = catalog["thread"][ids[order]], catalog["at"][ids[order]]
    opens = np.ones(len(ids), bool)
    opens[1:] = (thread[1:] != thread[:-1]) | (np.abs(at[1:] - at[:-1]) > SITTING_GAP_SECONDS) | (thread[1:] == 0)
    best = np.empty_like(values)
    best[order] = np.maximum.reduceat(values[order], np.flatnonzero(opens))[np.cumsum(opens) - 1]
    return best


def above_floor(cosine: Floats, floor: float) -> Floats:
    return (cosine - floor) / (1 - floor) if floor else cosine


def speaker(catalog: Catalog, query: Query, ids: Rows) -> Floats:
    signal = np.zeros(len(ids), np.float32)
    named = [catalog.speakers[name] for name in query.names if name in catalog.speakers]
    # A name counts half, since `words` matches it too. The first one named is usually the subject.
    for place, codes in reversed(list(enumerate(named))):
        for code in codes:
            signal[catalog["speaker"][ids] == code] = 0.25 if place else 0.5
    if query.about and not named:
        role = catalog["role"][ids]
        # Tool results, decisions and observations may be about either of them.
        signal[(role == cards.ROLES.index("tool")) | (catalog["flags"][ids] & cards.MESSAGE == 0)] = 0.7
        signal[role == cards.ROLES.index(query.about)] = 1.0
    return signal


def date(catalog: Catalog, periods: Sequence[Period], ids: Rows) -> Floats:
    signal = written_in(catalog["at"][ids], periods)
    if not periods:
        return signal
    first, last = (catalog[day][ids].astype(np.float64) * cards.DAY for day in ("first_day", "end_day"))
    for period in periods:
        start, end = _on_calendar(period)
        overlap = np.maximum(np.minimum(end, last) - np.maximum(start, first), 0)
        spoken_of = np.sqrt(overlap / np.maximum(last - first, 1))
        signal = np.maximum(signal, spoken_of.astype(np.float32))
    return signal


def written_in(at: NDArray[np.float64], periods: Sequence[Period]) -> Floats:
    """1 for a time in one of the periods, fading outside: people tell of a thing later, and misremember when."""
    signal = np.zeros(len(at), np.float32)
    for period in periods:
        start, end = period.start.timestamp(), period.end.timestamp()
        near = JUST_OUTSIDE * np.exp(-np.maximum(np.maximum(start - at, at - end), 0) / _slack(period))
        signal = np.maximum(signal, np.where((start <= at) & (at < end), 1, near).astype(np.float32))
    return signal


def in_periods(catalog: Catalog, periods: Sequence[Period]) -> NDArray[np.bool_]:
    """By passage id, whether it was written in or near one of the periods, or mentions a day in one."""
    at, found = catalog["at"], np.zeros(len(catalog["at"]), bool)
    for period in periods:
        start, end = period.start.timestamp(), period.end.timestamp()
        found |= (at >= start - _slack(period) / 2) & (at < end + _slack(period) / 2)
        first, last = (int(moment // cards.DAY) for moment in _on_calendar(period))
        found |= (catalog["first_day"] <= last) & (catalog["end_day"] > first)
    found &= catalog["live"]
    return found


def _on_calendar(period: Period) -> tuple[float, float]:
    """As cards count days: on the writer's own clock, whatever its offset."""
    return period.start.replace(tzinfo=UTC).timestamp(), period.end.replace(tzinfo=UTC).timestamp()


def _slack(period: Period) -> float:
    seconds = (period.end - period.start).total_seconds()
    return max(min(2 * seconds, 2 * cards.DAY), seconds / 4, 60)
