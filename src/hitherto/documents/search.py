"""Searching the documents of a space and of the shared spaces that it reads, with recall's own machinery."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import bindparam

from hitherto.documents import index, storage
from hitherto.documents.tables import document_passages, documents
from hitherto.kinds import Shared
from hitherto.recall.index import cards
from hitherto.recall.index.vectors import Encoder, Floats
from hitherto.recall.search import gate
from hitherto.recall.search.catalog import Catalog, Catalogs
from hitherto.recall.search.filters import Filters
from hitherto.recall.search.hits import Hit
from hitherto.recall.search.searcher import Search, searching
from hitherto.recall.search.signals import Weights
from hitherto.store import Space, Tx, sharing
from hitherto.store.annex import Annex, annex_of
from hitherto.store.cache import cached
from hitherto.store.space import batches, prepared

# A passage has no speaker and no date, and brings its own context in its headings. `scene` is the whole document.
WEIGHTS = Weights(words=0.55, meaning=0.3, answer=0, nearby=0, scene=0.15, speaker=0, date=0, faded=0)

PER_DOUBLING = 0.012
"""Subtracted from relevance for each doubling of the passages, since chance matches get better."""

_ANY = prepared(documents, documents.c.id).limit(1)
_NAMES = prepared(documents, documents.c.name).where(documents.c.name.in_(bindparam("names", expanding=True)))
_PLACES = (
    prepared(document_passages, *document_passages.c["id", "document_id", "position", "section"])
    .add_columns(*documents.c["name", "updated_at"])
    .join(
        documents,
        (documents.c.space_id == document_passages.c.space_id) & (documents.c.id == document_passages.c.document_id),
    )
)
_SOME_PLACES = _PLACES.where(document_passages.c.id.in_(bindparam("ids", expanding=True)))


class Found(NamedTuple):
    """A passage of a document."""

    text: str
    name: str
    document_id: int
    section: int
    position: int
    at: datetime
    shared: Shared | None
    score: float
    why: dict[str, float]
    relevance: float
    """Unlike the score, it is comparable from one query and one space to the next."""
    vector: Floats

    def hit(self) -> Hit:
        return Hit(
            self.text,
            None,
            "tool",
            "external",
            "document",
            self.at,
            0,
            None,
            None,
            self.score,
            self.why,
            document=self.name,
        )


@dataclass(frozen=True)
class Scope(Filters):
    """Which documents are searched."""

    prefix: str = ""
    ids: Sequence[int] | None = None
    only_recalled: bool = True
    has_shared: bool = True

    def allowed(self, tx: Tx, catalog: Catalog) -> NDArray[np.bool_] | None:
        allowed = catalog["live"].copy()
        if self.only_recalled:
            allowed &= catalog["role"] == cards.ROLES.index(index.RECALLED)
        if self.prefix or self.metadata:
            ids = storage.matching(annex_of(tx), self.prefix, self.metadata or {}).values()
            allowed &= np.isin(catalog["thread"], list(ids))
        if self.ids is not None:
            allowed &= np.isin(catalog["thread"], self.ids)
        return None if np.count_nonzero(allowed) == catalog.count else allowed


@dataclass
class Results:
    passages: list[Found] = field(default_factory=list)
    """Best first."""
    degraded: str | None = None


class Searcher:
    """One for a store. All readers of a shared space use the one catalog of it."""

    def __init__(self, encoder: Encoder) -> None:
        self._encoder, self._catalogs = encoder, Catalogs()

    def search(self, space: Space, text: str, scope: Scope, most: int, background: str = "") -> Results:
        """The `most` best passages, however weak."""
        with space.read() as tx:
            others = sharing.shared(tx) if scope.has_shared else {}
            sources = {name: each for name, each in {space.name: tx, **others}.items() if _has_any(each)}
        results, earlier = Results(), list[int]()
        for name, source in sources.items():
            # Counted before the search, so a change during it makes the prompt stale rather than wrong.
            shared = Shared(name, source.erasures) if name in others else None
            annex = Annex(space.database, name, space.clock)
            with searching(annex, self._catalogs, self._encoder, text, background) as search:
                found = list(_ranked(search, scope, most, shared))
                hidden = _names_in(search.tx, earlier, {each.name for each in found})
                results.passages += [each for each in found if each.name not in hidden]
                unindexed = None if search.catalog.state.epoch else "not indexed yet: `hitherto reindex` does that"
                if problem := search.degraded or unindexed:
                    results.degraded = f"the documents of {name!r}: {problem}"
            earlier.append(source.space_id)
        results.passages = sorted(results.passages, key=lambda each: -each.score)[:most]
        return results


@cached(documents)
def _has_any(tx: Tx) -> bool:
    return tx.run(_ANY).first() is not None


def _names_in(tx: Tx, space_ids: Sequence[int], names: Collection[str]) -> set[str]:
    """A name means one document: the space's own, or else that of the first shared space that has it."""
    return {
        name
        for id_ in space_ids
        for batch in batches(names)
        for name in replace(tx, space_id=id_).run(_NAMES, names=batch).scalars()
    }


def _places(tx: Tx, ids: Sequence[int], *, is_small: bool) -> Mapping[int, Any]:
    if is_small:
        return _all_places(tx)
    return {row.id: row for batch in batches(ids) for row in tx.run(_SOME_PLACES, ids=batch)}


@cached(documents, document_passages)
def _all_places(tx: Tx) -> Mapping[int, Any]:
    return {row.id: row for row in tx.run(_PLACES)}


def _ranked(search: Search, scope: Scope, most: int, shared: Shared | None) -> Iterator[Found]:
    evidence = search.evidence(scope, most)
    parts = evidence.signals * np.array(WEIGHTS, np.float32)
    scores = parts.sum(axis=1)
    best = np.argsort(-scores, kind="stable")[:most].tolist()
    relevance = gate.relevance(evidence) - PER_DOUBLING * math.log2(max(search.catalog.count, 16) / 1000)
    rows = search.catalog.fetched.rows(search.tx, evidence.ids[best].tolist())
    places = _places(annex_of(search.tx), [row.entry_id for row in rows], is_small=search.catalog.fetched.is_whole)
    for at, row in zip(best, rows, strict=True):
        place = places[row.entry_id]
        why = {name: round(part, 3) for name, part in zip(Weights._fields, parts[at].tolist(), strict=True) if part}
        yield Found(
            row.text,
            place.name,
            place.document_id,
            place.section,
            place.position,
            place.updated_at,
            shared,
            round(float(scores[at]), 4),
            why,
            float(relevance[at]),
            evidence.pooled[at],
        )
