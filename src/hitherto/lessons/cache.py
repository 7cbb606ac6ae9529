"""The lessons that a process holds in memory, with their vectors. Every read checks them against the store."""

import math
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from weakref import WeakKeyDictionary

import numpy as np
from sqlalchemy import bindparam

from hitherto.consolidation import state
from hitherto.errors import ModelError
from hitherto.lessons import selection, storage, triggers
from hitherto.lessons.catalogue import Catalogue
from hitherto.lessons.storage import Row
from hitherto.lessons.tables import situation_vectors, situations
from hitherto.lru import Lru
from hitherto.recall import Index
from hitherto.recall.index.vectors import Floats
from hitherto.store import Database, Space, Tx
from hitherto.store.space import batches, prepared
from hitherto.text.terms import analyse

MAX_BYTES = 128 * 2**20
MOST_ATTEMPTS = 500
_BYTES_PER_SITUATION = 2_000
_VECTORS = prepared(situation_vectors, situation_vectors.c.id, situation_vectors.c.vector).where(
    situation_vectors.c.embedder == bindparam("embedder"),
    situation_vectors.c.id.in_(bindparam("ids", expanding=True)),
)


def _vectors_of(index: Index, rows: Sequence[Row]) -> Floats:
    return index.vectors([triggers.embedded_as(row.trigger, row.text) for row in rows])


class LessonCache:
    """One space's. Hold `lock` while using it."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.catalogue = Catalogue([], {}, [])
        self._epoch = self._stamp = 0
        self._embedder: str | None = None
        self._clear_vectors()

    def _clear_vectors(self) -> None:
        self._ids: list[int] = []
        self._places: dict[str, list[int]] = {}
        self.rejected: list[int] = []
        """The situations that the embedder gave no vector."""
        self._matrix: Floats = np.zeros((0, 0), np.float32)
        self._missing = [row.id for row in self.catalogue.rows.values() if not self.catalogue.is_retired(row)]

    @property
    def size(self) -> int:
        return self._matrix.nbytes + _BYTES_PER_SITUATION * (len(self.catalogue.rows) + 1)

    def refresh(self, tx: Tx) -> None:
        now = state.read(tx)
        if now.epoch != self._epoch:
            self.catalogue = Catalogue.read(tx)
            self._epoch, self._stamp = now.epoch, now.stamp
            self._clear_vectors()
        elif now.stamp > self._stamp:
            rows = storage.changed_since(tx, self._stamp)
            new = [row.id for row in rows if row.id not in self.catalogue.rows]
            self.catalogue.update(
                rows, storage.wordings(tx, {row.lesson_id for row in rows} - self.catalogue.wordings.keys())
            )
            self._missing += [id_ for id_ in new if id_ in self.catalogue.rows]
            self._stamp = now.stamp

    def load_vectors(self, tx: Tx, embedder: str) -> None:
        if embedder != self._embedder:
            self._embedder = embedder
            self._clear_vectors()
        stored = [row for ids in batches(self._missing) for row in tx.run(_VECTORS, embedder=embedder, ids=ids)]
        if stored:
            flat = np.frombuffer(b"".join(row.vector for row in stored), np.float16)
            self._extend([row.id for row in stored], flat.reshape(len(stored), -1).astype(np.float32))

    def _extend(self, ids: Sequence[int], vectors: Floats) -> None:
        start, end = len(self._ids), len(self._ids) + len(ids)
        if start and vectors.shape[1] != self._matrix.shape[1]:
            raise ModelError("the embedder's vectors changed their size: give it a new id")
        if end > len(self._matrix):
            self._matrix = np.resize(self._matrix, (end + end // 4 + 16, vectors.shape[1]))
        self._matrix[start:end] = vectors
        self._ids += ids
        self.rejected += [ids[place] for place in np.flatnonzero(~vectors.any(axis=1)).tolist()]
        for place, id_ in enumerate(ids, start):
            kind = self.catalogue.wordings[self.catalogue.rows[id_].lesson_id].kind
            self._places.setdefault(kind, []).append(place)
        self._missing = sorted(set(self._missing) - set(ids))

    def vectors(self, index: Index) -> dict[int, Floats]:
        """By situation. May raise `ModelError`."""
        self._embed_missing(index)
        return dict(zip(self._ids, self._matrix, strict=False))

    def _embed_missing(self, index: Index) -> None:
        if missing := self._missing:
            self._extend(missing, _vectors_of(index, [self.catalogue.rows[id_] for id_ in missing]))

    def nearest(self, index: Index, cue: Floats) -> list[tuple[float, Row]]:
        """The most similar situations. Each kind is ranked apart, so that none crowds out another."""
        self._embed_missing(index)
        if not self._ids:
            return []
        similarity = np.einsum("ij,j->i", self._matrix[: len(self._ids)], cue)
        similarity = (similarity - index.floor) / (1 - index.floor)
        found = []
        for kind, places in self._places.items():
            most = min(MOST_ATTEMPTS if kind == "action" else selection.NEIGHBOURS, len(places))
            best = [places[at] for at in np.argpartition(-similarity[places], most - 1)[:most].tolist()]
            found += [(float(similarity[at]), self.catalogue.rows[self._ids[at]]) for at in best]
        return found

    def by_words(self, cue: str, among: Iterable[int]) -> list[tuple[float, Row]]:
        """For situations that cannot be compared by their vectors."""
        asked = set(analyse(cue))
        scored = []
        for row in (self.catalogue.rows[id_] for id_ in among):
            if not self.catalogue.is_retired(row) and (shared := asked & (terms := set(analyse(row.text)))):
                scored.append((len(shared) / math.sqrt(len(asked) * len(terms)), row))
        return sorted(scored, reverse=True)[: selection.NEIGHBOURS]


_caches: WeakKeyDictionary[Database, Lru[LessonCache]] = WeakKeyDictionary()


@contextmanager
def current(tx: Tx) -> Iterator[LessonCache]:
    """The space's cache, brought up to date. Only for a read transaction, because a write may still roll back."""
    held = _caches.get(tx.database) or _caches.setdefault(tx.database, Lru(MAX_BYTES))
    cached = held.get(tx.space_id) or LessonCache()
    with cached.lock:
        cached.refresh(tx)
        yield held.put(tx.space_id, cached, cached.size)


def vectors(space: Space, index: Index) -> dict[int, Floats]:
    """Those of the situations that are not retired. May raise `ModelError`."""
    embedder = index.embedder_id
    with space.read() as tx, current(tx) as cached:
        cached.load_vectors(tx, embedder)
    with cached.lock:
        return cached.vectors(index)


def store_vectors(space: Space, index: Index) -> int:
    """Make the vectors that are missing or another embedder's, and count them. May raise `ModelError`."""
    table = situation_vectors
    with space.read() as tx:
        if not tx.execute(tx.select(situations, situations.c.id).limit(1)).first():
            return 0
    embedder = index.embedder_id
    with space.read() as tx:
        done = tx.select(table, table.c.id).where(table.c.embedder == embedder)
        missing = storage.rows(tx, situations.c.id.not_in(done))
    if missing:
        with space.write() as tx:
            tx.delete(table, table.c.embedder != embedder)
    embed(space, index, missing)
    return len(missing)


def embed(space: Space, index: Index, rows: Sequence[Row]) -> None:
    """Store the vectors of those of the situations that still exist by then. May raise `ModelError`."""
    for batch in batches(rows):
        vectors = dict(zip((row.id for row in batch), _vectors_of(index, batch), strict=True))
        with space.write() as tx:
            still = storage.rows(tx, situations.c.id.in_(vectors))
            storage.save_vectors(tx, index.embedder_id, {row.id: vectors[row.id] for row in still})
