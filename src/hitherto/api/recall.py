"""Searching a space, and opening what is found."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from hitherto import telemetry
from hitherto.api.collections import documents as library
from hitherto.api.view import Facet
from hitherto.documents import search as searching
from hitherto.errors import InvalidInput
from hitherto.kinds import Progress
from hitherto.recall.search import episodes
from hitherto.recall.search import filters as filtering
from hitherto.recall.search import hits as results
from hitherto.store import snapshots


class Recall(Facet):
    def recall(
        self,
        query: str,
        *,
        limit: int | None = 10,
        budget: int | None = None,
        since: datetime | str | None = None,
        until: datetime | str | None = None,
        thread: str | None = None,
        speaker: str | None = None,
        role: str | None = None,
        metadata: Mapping[str, Any] | None = None,
        documents: bool = True,
    ) -> results.Hits:
        """The passages that best answer the query, best first. Writes nothing.

        `budget` caps the tokens of their texts, and `limit=None` fills it. `since` is inclusive and `until`
        is not, unless both are the same date. Each key of `metadata` must have that value in the entry's.
        Documents are searched too, unless `documents` is false or there is any filter but `metadata`.
        """
        filters = filtering.Filters.checked(since, until, thread, speaker, role, metadata)
        with telemetry.operation("recall", self._view.space.name) as span, snapshots.shared():
            hits = self._view.index.search(self._view.space, query, filters, limit=limit, budget=budget)
            if documents and filters == filtering.Filters(metadata=filters.metadata):
                written = library.search(self._view, query, searching.Scope(metadata=filters.metadata), limit, budget)
                hits = library.merged(self._view, hits, written, limit, budget)
            span.content("gen_ai.memory.query.text", lambda: query)
            span.records((hit.document or hit.entry_id, hit.text) for hit in hits)
        return hits

    def episode(self, entry: results.Hit | int, *, turns: int | None = None) -> episodes.Episode:
        """The scene of a hit or an entry id: its run and the outcome, or `turns` on each side of it."""
        if isinstance(entry, results.Hit) and entry.document:
            raise InvalidInput(f"this hit is from a document, which `documents.get({entry.document!r})` opens")
        with self._view.space.read() as tx:
            return episodes.around(tx, entry.entry_id if isinstance(entry, results.Hit) else entry, turns)

    def reindex(self, *, progress: Progress | None = None) -> int:
        """Make the vectors that are missing or another embedder's, and count them. It can be resumed."""
        self._view.require("operator", "re-index a space")
        return sum(kind.reindex(self._view.space, progress) for kind in self._view.kinds)
