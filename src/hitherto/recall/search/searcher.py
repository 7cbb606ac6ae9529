"""One query from start to end: embed it, choose candidates, weigh the evidence, read the hits."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np

from hitherto.errors import ModelError
from hitherto.models.embedder import Embedding
from hitherto.models.reranker import Reranker
from hitherto.models.tokenizer import Tokenizer
from hitherto.recall.index import cards, legibility, maintenance, state, vectors
from hitherto.recall.index.vectors import Encoder, model_failure
from hitherto.recall.search import candidates, gate, hits, keywords, query, ranking, signals
from hitherto.recall.search.catalog import Catalog, Catalogs
from hitherto.recall.search.filters import Filters
from hitherto.recall.search.hits import Hit
from hitherto.recall.search.ranking import Ranking
from hitherto.recall.search.requests import Request
from hitherto.recall.search.signals import WEIGHTS, Weights
from hitherto.store import Space, Tx, snapshots
from hitherto.text.times import local

RERANKED = 30
TYPICAL_TOKENS = 40
MOST_SKIPPED = 10
_ECHOES = 32
_SAMPLE_CHARS = 300


@dataclass
class Search:
    """A query against one snapshot of a space."""

    tx: Tx
    catalog: Catalog
    query: query.Query
    degraded: str | None
    encoder: Encoder

    def evidence(self, filters: Filters, wanted: int, ignored: Collection[int] = ()) -> signals.Evidence:
        """For the candidates that pass the filters. Their neighbours count as context, passing or not."""
        tx, catalog = self.tx, self.catalog
        allowed = filters.allowed(tx, catalog)
        words = keywords.weigh(tx, catalog, self.query)
        known = self._known()
        # Neither sketches nor whole words find an inflected word in a language that the embedder cannot read.
        seeds = candidates.SEEDS * (1 if known > legibility.UNREAD else 3)
        ids = candidates.choose(tx, catalog, self.query, words, allowed, max(seeds, wanted))
        if ignored:
            ids = ids[~np.isin(catalog["entry"][ids], list(ignored))]
        packed: list[bytes] = []
        if self.query.embedding:
            stored = catalog.fetched.packed(tx, ids.tolist(), catalog.state.embedded)
            packed = _fill_missing_vectors(stored, catalog["shape"][ids].tolist())
        trust = self._trust(known, ids, packed)
        rows = catalog.fetched.rows(tx, ids.tolist()) if trust < 1 else ()
        texts = [cards.indexed_text(row.speaker, row.text) for row in rows]
        found = signals.gather(catalog, self.query, words, ids, packed, trust, texts)
        return found if allowed is None else found.take(np.flatnonzero(allowed[ids]))

    def _known(self) -> float:
        """The share of the query that the embedder knew."""
        tokens = self.query.embedding.tokens if self.query.embedding else ()
        return legibility.known_share([legibility.letters_known(query.embedded_text(self.query.text), tokens)])

    def _trust(self, known: float, ids: signals.Rows, packed: Sequence[bytes]) -> float:
        """A few short foreign words may all be in the embedder's vocabulary, so the nearest passages count too."""
        embedding, text = self.query.embedding, query.embedded_text(self.query.text)
        if embedding is None or not len(ids) or legibility.is_plain(text):
            return 1.0
        cosines = np.vecdot(vectors.unpack_pooled(packed, len(embedding.vector)), embedding.vector)
        nearest = self.catalog.fetched.rows(self.tx, ids[np.argsort(-cosines)[: legibility.NEAREST]].tolist())
        prose = [row.text for row in nearest if row.role != "tool" and row.kind != "observation"]
        return legibility.trust(min(known, legibility.known_share(map(self._letters_known, prose))))

    def _were_read(self, ids: signals.Rows) -> candidates.Mask:
        """Which passages the embedder could read. ASCII always counts: different texts get different vectors."""
        rows = self.catalog.fetched.rows(self.tx, sorted(set(ids.ravel().tolist())))
        known = {
            row.id: legibility.known_share([self._letters_known(row.text)]) for row in rows if not row.text.isascii()
        }
        return np.array([known.get(id_, 1) >= legibility.READ for id_ in ids.tolist()], bool)

    def _letters_known(self, text: str) -> tuple[int, int]:
        sample = text[:_SAMPLE_CHARS]
        return legibility.letters_known(sample, () if legibility.is_plain(sample) else self.encoder.tokens(sample))

    def best(self, filters: Filters, limit: int, budget: int | None, tokenizer: Tokenizer) -> list[Hit]:
        wanted = limit if budget is None else min(limit, budget // TYPICAL_TOKENS)
        while True:
            ranked = self._rank(self.evidence(filters, wanted))
            ids = ranked.evidence.ids[:limit].tolist()
            if budget is None:
                return self._hits(ranked, range(len(ids)))
            places, full = within(self.catalog.fetched.token_counts(self.tx, ids, tokenizer), budget)
            if full or len(ids) == limit or len(ids) < max(wanted, candidates.SEEDS):
                return self._hits(ranked, places)
            wanted = min(limit, 3 * len(ids))  # The passages are unusually short, and there are more.

    def worth_injecting(self, request: Request, exclude: Collection[int], said: Collection[str]) -> list[Hit]:
        """The hits for a prompt, each dated by its writer's own clock.

        `exclude` has the ids of the entries that are in the prompt, and `said` the recent turns' texts.
        """
        in_prompt = np.isin(self.catalog["entry"], list(exclude))
        ignored = self._asking_entries(request, in_prompt)
        ranked = self._rank(self.evidence(Filters(), 0, ignored), gate.GATE_WEIGHTS)
        found = self._admitted(ranked, in_prompt, request)
        # An earlier copy of this request, and its answer, would outscore newer passages. So rank again without it.
        best = self.catalog.fetched.rows(self.tx, ranked.evidence.ids[:_ECHOES].tolist())
        if echoes := {row.entry_id for row in best if not request.observed and row.text == request.text.strip()}:
            ranked = self._rank(self.evidence(Filters(), 0, ignored | echoes), gate.GATE_WEIGHTS)
            found = [*self._admitted(ranked, in_prompt, request), *found]
        found = gate.without_repeats(found, request, said)
        offsets = self.catalog.fetched.utc_offsets(self.tx, [hit.entry_id for hit in found])
        for hit in found:
            hit.at = local(hit.at, offsets.get(hit.entry_id), self.tx.zone)
        return found

    def _admitted(self, ranked: Ranking, in_prompt: candidates.Mask, request: Request) -> list[Hit]:
        catalog = self.catalog
        worth = gate.admit(catalog, ranked, in_prompt[ranked.evidence.ids], request, self._lengths)
        found = []
        for place, hit in zip(worth, self._hits(ranked, list(worth), gate.GATE_WEIGHTS), strict=True):
            hit.worth = worth[place]
            found.append(hit)
            if hit.kind == "observation":
                ids = [id_ for id_ in gate.responses_to(catalog, ranked.evidence.ids[place]) if not in_prompt[id_]]
                found += [hits.following(hit, row) for row in catalog.fetched.rows(self.tx, ids)]
        return found

    def _lengths(self, ids: signals.Rows) -> list[int]:
        return [len(row.text) for row in self.catalog.fetched.rows(self.tx, ids.tolist())]

    def _asking_entries(self, request: Request, in_prompt: candidates.Mask) -> set[int]:
        """The request is in the index by now, and would be its own best match."""
        rows = self.catalog.fetched.rows(self.tx, np.flatnonzero(in_prompt)[-16:].tolist()[::-1])
        return set([row.entry_id for row in rows if row.text in request.text][:1])

    def _rank(self, evidence: signals.Evidence, weights: Weights = WEIGHTS) -> Ranking:
        catalog = self.catalog
        return ranking.rank(evidence, weights, catalog["at"], catalog["shape"], catalog["entry"], self._were_read)

    def _hits(self, ranked: Ranking, places: Sequence[int], weights: Weights = WEIGHTS) -> list[Hit]:
        return hits.read(self.tx, self.catalog, ranked, weights, list(places)) if places else []


def _fill_missing_vectors(packed: Sequence[bytes], shapes: Sequence[int]) -> list[bytes]:
    """Give a passage without vectors those of one that differs only in numbers, so that it does not rank lower."""
    by_shape = {shape: each for shape, each in zip(shapes, packed, strict=True) if each}
    return [each or by_shape.get(shape, b"") for shape, each in zip(shapes, packed, strict=True)]


def within(costs: Iterable[int], budget: int) -> tuple[list[int], bool]:
    """The places that fit, in order, and whether they used the budget up. One that could never fit is skipped."""
    places, left = [], budget
    for place, cost in enumerate(costs):
        if cost <= left:
            places.append(place)
            left -= cost
        elif cost <= budget or place >= MOST_SKIPPED:
            return places, True
    return places, False


@contextmanager
def searching(
    space: Space, catalogs: Catalogs, encoder: Encoder, text: str, background: str = "", utc_offset: int | None = None
) -> Iterator[Search]:
    """The query is embedded first, so that no transaction waits on a model.

    "Yesterday" is at the asker's `utc_offset`, or else in the space's time zone, or else in the clock's.
    """
    embedding, failure = None, None
    if catalogs.has_vectors(space) or _has_passages(space):
        try:
            embedder_id = encoder.id
            embedding = encoder.embed_query(query.embedded_text(text, background))
        except ModelError as error:
            failure = f"keywords only: {error}"
    now = space.now().astimezone(space.clock().tzinfo)
    with catalogs.open(space) as (tx, catalog):
        if embedding is not None and (failure := _mismatch(catalog.state, embedder_id, embedding)):
            embedding = None
        now = local(now, utc_offset, tx.zone)
        usable = embedding if catalog.state.dimensions else None
        yield Search(
            tx, catalog, query.read(text, now, usable, background), failure or _backlog(catalog.state), encoder
        )


def _has_passages(space: Space) -> bool:
    with space.read() as tx:
        return state.read(tx).last > 0


def _mismatch(stored: state.State, embedder_id: str, embedding: Embedding) -> str | None:
    if stored.embedder not in (None, embedder_id):
        return (
            f"keywords only: this space was indexed by another embedder ({stored.embedder}); "
            "open it with that one, or run `hitherto reindex`"
        )
    if stored.dimensions not in (0, len(embedding.vector)):
        return f"keywords only: {maintenance.resized(stored.dimensions, len(embedding.vector))}"
    return None


def _backlog(stored: state.State) -> str | None:
    if stored.rebuilt is not None:
        return "the index is only partly rebuilt: `hitherto reindex` finishes it"
    if waiting := stored.last - stored.embedded:
        return f"keywords only for {waiting:,} passages that await their vectors: `hitherto reindex` makes them"
    return None


def rerank(reranker: Reranker, text: str, found: list[Hit]) -> list[Hit]:
    """Blend the reranker's opinion of the best hits with their scores, which know of speakers and dates."""
    top = found[:RERANKED]
    texts = [cards.indexed_text(hit.speaker, f"{hit.question or ''} {hit.text}".strip()) for hit in top]
    snapshots.release()
    try:
        opinions = np.array(reranker.score(query.embedded_text(text), texts), float).reshape(len(top))
    except Exception as error:
        raise model_failure("reranker", error) from error
    if not np.isfinite(opinions).all():
        raise ModelError("the reranker gave a score that is not a finite number")
    span = max(top[0].score - top[-1].score, 0.05) * 1.5
    gains = ((opinions - opinions.min()) / (np.ptp(opinions) or 1) * span).round(3).tolist()
    top = [
        replace(hit, score=round(hit.score + gain, 4), why=hit.why | {"reranker": gain})
        for hit, gain in zip(top, gains, strict=True)
    ]
    return sorted(top, key=lambda hit: -hit.score) + found[RERANKED:]
