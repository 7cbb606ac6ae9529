"""The recall index of a store: what the rest of hitherto calls."""

from __future__ import annotations

import logging
import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property

from hitherto.credentials import mask
from hitherto.errors import InvalidInput, ModelError, StoreError
from hitherto.kinds import Progress
from hitherto.lazy import np
from hitherto.log import Entry
from hitherto.models.embedder import Embedder, embedder_for
from hitherto.models.llm import Llm
from hitherto.models.reranker import Reranker, reranker_for
from hitherto.models.tokenizer import Tokenizer, surely_fit
from hitherto.recall.index import backlog, cards, maintenance, rebuilding, salience, state, writer
from hitherto.recall.index import vectors as arrays
from hitherto.recall.index.state import State
from hitherto.recall.search import catalog, requests, searcher
from hitherto.recall.search import filters as filtering
from hitherto.recall.search import hits as results
from hitherto.store import Space, Tx
from hitherto.values import checked_text, glimpse

MAX_QUERY_CHARS = 100_000
MAX_HITS = 10_000
LABEL_TOKENS = 8
"""What a hit's speaker and id take in a prompt."""

_EMBEDDED_AHEAD_CHARS = 5_000

logger = logging.getLogger("hitherto")


class Index:
    """One for a store, shared by all of its spaces and safe to share between threads."""

    def __init__(
        self,
        embedder: Embedder | str | os.PathLike[str] | None = None,
        reranker: Reranker | str | os.PathLike[str] | None = None,
        *,
        tokenizer: Tokenizer,
    ) -> None:
        self._embedder = embedder_for(embedder)
        self._reranker = reranker_for(reranker)
        self._tokenizer = tokenizer
        self._last_failure: str | None = None

    @cached_property
    def encoder(self) -> arrays.Encoder:
        return arrays.Encoder(self._embedder)

    @cached_property
    def _catalogs(self) -> catalog.Catalogs:
        return catalog.Catalogs()

    @property
    def _is_embedder_at_hand(self) -> bool:
        return "encoder" in vars(self) and self.encoder.is_at_hand  # Making the encoder would import NumPy.

    @property
    def embedder_id(self) -> str:
        """Raises `ModelError` if the model is not on disk and cannot be downloaded."""
        return self.encoder.id

    @property
    def floor(self) -> float:
        """How much higher unrelated texts' cosine is than with the default model. May raise `ModelError`."""
        return self.encoder.floor

    def vectors(self, texts: Sequence[str]) -> arrays.Floats:
        """A unit vector for each text, and zeros for one that the embedder rejects. May raise `ModelError`."""
        if not texts:
            return np.zeros((0, 0), np.float32)
        found = self.encoder.accepted(texts)
        blank = np.zeros_like((next(iter(found.values()), None) or self.encoder.probe()).vector)
        return np.array([found[text].vector if text in found else blank for text in texts])

    def prepare(self, draft: Entry) -> None:
        """Embed a short message before it is written, so that one commit stores it with its vectors."""
        if len(draft.text) <= _EMBEDDED_AHEAD_CHARS and self._is_embedder_at_hand:
            texts = [cards.indexed_text(draft.speaker, text) for text in writer.passage_texts(draft)]
            if len(texts) <= arrays.FEW_TEXTS:
                with suppress(ModelError):  # `catch_up` tries again, and reports it.
                    self.encoder.embed(texts)

    def add(self, tx: Tx, added: Iterable[Entry], *, at_once: bool = False) -> None:
        """Make entries findable by keyword, in the transaction that appends them.

        Unless it must be `at_once`, much text is left for `catch_up`, which the writer calls before it returns.
        """
        if not (wanted := [entry for entry in added if entry.recall]):
            return
        before = state.read(tx)
        if not (wanted := [entry for entry in wanted if before.rebuilt is None or entry.id <= before.rebuilt]):
            return  # The rebuild will reach them.
        # What follows a writer's own large write waits behind it, so that its passages stay in order.
        if not at_once and (backlog.is_large(wanted) or any(map(backlog.is_own, before.backlog))):
            state.save(tx, backlog=[*before.backlog, backlog.begun(tx, wanted[0].id, wanted[-1].id)])
            return
        wanted = [entry for entry in wanted if not any(job.covers(entry.id) for job in before.backlog)]
        if stored := writer.store(tx, writer.analysed(wanted), before.last):
            last = before.last + len(stored)
            state.save(tx, last=last, embedded=last if self._add_vectors(tx, before, stored) else before.embedded)

    def _add_vectors(self, tx: Tx, before: State, stored: Sequence[writer.Passage]) -> bool:
        """If no earlier passage waits for its vectors, and `prepare` has made all of these."""
        if before.embedded < before.last or not self._is_embedder_at_hand:
            return False
        numbered = enumerate(stored, before.last + 1)
        texts = {id_: cards.indexed_text(each.entry.speaker, each.text) for id_, each in numbered if each.has_vectors}
        made = self.encoder.recent(texts.values())
        if before.embedder != self.encoder.id or len(made) < len(set(texts.values())):
            return False
        if any(len(each.vector) != before.dimensions for each in made.values()):
            return False  # `catch_up` records a space's first vectors' size, and reports any other.
        writer.store_vectors(tx, {id_: arrays.stored_forms(made[text]) for id_, text in texts.items()})
        return True

    def catch_up(self, space: Space, progress: Progress | None = None, source: backlog.Source | None = None) -> int:
        """After a commit, index what was left and make the missing vectors. Returns how many vectors it made."""
        with space.read() as tx:
            current = state.read(tx)
            jobs = backlog.to_finish(tx, current) if current.backlog and current.rebuilt is None else []
        done = 0
        try:
            for job in jobs:
                for fraction, embedded in backlog.finish(space, job, source or backlog.LOG, self.encoder):
                    done += embedded + self._embed_pending(space, None)
                    if progress:
                        progress(int(fraction * 100), 100)
        except StoreError as error:  # The write is stored: to raise would have it written twice.
            logger.warning("stored, but not all found until a later write or `hitherto reindex` succeeds: %s", error)
        if jobs or current.embedded >= current.last:
            return done
        return self._embed_pending(space, progress, current)

    def _embed_pending(self, space: Space, progress: Progress | None, known: State | None = None) -> int:
        """If that fails, searches say so until it works."""
        try:
            done = maintenance.embed_pending(space, self.encoder, progress, on_write=True, known=known)
        except (ModelError, StoreError) as error:  # The write is stored: to raise would have it written twice.
            if str(error) != self._last_failure:
                logger.warning(
                    "stored, but found by keyword only until a later write or `hitherto reindex` succeeds: %s", error
                )
            self._last_failure = str(error)
            return 0
        self._last_failure = None
        return done

    def remove(self, tx: Tx, entry_ids: Iterable[int]) -> None:
        writer.remove(tx, entry_ids)

    def set_fading(self, tx: Tx, fading: Mapping[int, float]) -> None:
        """By entry id, from 0 (fresh) to 1. A faded entry ranks slightly lower, and is never hidden."""
        writer.set_fading(tx, fading)

    def judge_salience(self, space: Space, llm: Llm) -> int:
        """Ask the model about the next few unjudged turns, and return how many. May raise `ModelError`."""
        return salience.judge(space, llm)

    def reindex(self, space: Space, progress: Progress | None = None) -> int:
        """Make every missing vector, replacing another embedder's. Raises `ModelError` if this one fails."""
        rebuilding.finish(space)
        return maintenance.reindex(space, self.encoder, progress)

    def rebuild(self, space: Space, progress: Progress | None = None) -> int:
        """Make the index anew from the log. If the embedder fails, keywords work and vectors come later."""
        rebuilding.begin(space)
        try:
            return self.reindex(space, progress)
        except ModelError as error:
            logger.warning("recall is by keyword only until `hitherto reindex` is run: %s", error)
            return 0

    def search(
        self, space: Space, query: str, filters: filtering.Filters, *, limit: int | None, budget: int | None
    ) -> results.Hits:
        """The best passages, however weak, within `limit` hits and `budget` tokens of text."""
        text = mask(checked_text(query, "a query", MAX_QUERY_CHARS))
        most = checked_limit(limit, budget)
        with searcher.searching(space, self._catalogs, self.encoder, text) as search:
            if self._reranker is None:
                return results.Hits(search.best(filters, most, budget, self._tokenizer), search.degraded)
            found = search.best(filters, searcher.RERANKED, None, self._tokenizer)
            if most > searcher.RERANKED:
                found = max(found, search.best(filters, most, budget, self._tokenizer), key=len)
        hits = self.within(self.reranked(text, results.Hits(found, search.degraded)), budget)
        return results.Hits(hits[:most], hits.degraded)

    def relevant(
        self,
        space: Space,
        conversation: Sequence[Entry],
        *,
        budget: int,
        exclude: Collection[int] = (),
        llm: Llm | None = None,
    ) -> results.Hits:
        """What would add something to a prompt that ends with these turns: often nothing."""
        hits, said, shown = results.Hits(), [turn.text for turn in conversation], set(exclude)
        for request in requests.requests_in(conversation) if budget > LABEL_TOKENS else ():
            asked = requests.rewritten(space, llm, conversation, request) if llm and request.background else request
            offset = conversation[-1].utc_offset
            with searcher.searching(
                space, self._catalogs, self.encoder, asked.text, asked.background, offset
            ) as search:
                found = search.worth_injecting(request, shown, said)
            more = self.reranked(asked.text, results.Hits(found, search.degraded))
            hits = results.Hits([*hits, *more], more.degraded)
            shown.update(hit.entry_id for hit in found)
        return self.within(hits, budget, LABEL_TOKENS)

    def reranked(self, text: str, hits: results.Hits) -> results.Hits:
        if self._reranker is None or not hits:
            return hits
        try:
            return results.Hits(searcher.rerank(self._reranker, text, hits), hits.degraded)
        except ModelError as error:
            return results.Hits(hits, "; ".join(filter(None, [hits.degraded, f"not reranked: {error}"])))

    def within(self, hits: results.Hits, budget: int | None, label: int = 0) -> results.Hits:
        if budget is None or not hits:
            return hits
        texts = [f"{hit.question} {hit.text}" if hit.question else hit.text for hit in hits]
        if surely_fit(self._tokenizer, texts, budget - label * len(hits)):
            return hits
        costs = self._tokenizer.count(texts)
        return results.Hits(
            (hits[place] for place in searcher.within((cost + label for cost in costs), budget)[0]), hits.degraded
        )


def checked_limit(limit: int | None, budget: int | None) -> int:
    for name, value in (("limit", limit), ("budget", budget)):
        if value is not None and (not isinstance(value, int) or isinstance(value, bool) or value < 0):
            raise InvalidInput(f"{name} must be a whole number from 0 up, or None, not {glimpse(value)}")
    if limit is None and budget is None:
        raise InvalidInput("recall needs a limit or a budget: both are None")
    if limit is not None and limit > MAX_HITS:
        raise InvalidInput(f"limit is {glimpse(limit)}; a search returns {MAX_HITS:,} hits at most")
    return MAX_HITS if limit is None else limit
