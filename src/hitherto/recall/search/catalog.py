"""What a process keeps in memory about a space's passages, checked against the store at every query."""

import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Text, cast, func, or_

from hitherto.errors import StoreError
from hitherto.lru import Lru
from hitherto.recall.index import cards, state, vectors
from hitherto.recall.index.state import State
from hitherto.recall.search.fetched import Fetched, is_capped
from hitherto.recall.tables import passage_cards
from hitherto.store import Space, Tx, snapshots
from hitherto.store.search import Ids, search_in
from hitherto.store.space import prepared, prepared_by_ids
from hitherto.text.terms import fold

CACHE_BYTES = 160 << 20
"""For all spaces together. The one in use is kept even if it alone is larger, at 110 bytes a passage."""
FETCHED_BYTES = 32 << 20
"""For one space's postings, vectors and texts."""
MOST_HELD_WHOLE = 5_000
"""A space with up to this many passages is read whole, once its queries have fetched about as many piece by piece."""
_FETCHED_BY_A_QUERY = 250
_FEW_NEW = 64
SCENE_GAP_SECONDS = 12 * 3600
"""Turns further apart than this are not each other's context."""

_COLUMNS = {name: cards.CARD[name] for name in cards.CARD.names or () if name != "id"} | {
    "live": np.dtype(bool),
    "fade": np.dtype(np.float16),
    "previous": np.dtype(np.int32),
    "next": np.dtype(np.int32),
}
_FADES = prepared_by_ids(passage_cards, *passage_cards.c["id", "fade", "trivial"])
# Most of an old space has faded, and by one of a few amounts.
_FADED = (
    prepared(passage_cards, func.aggregate_strings(cast(passage_cards.c.id, Text), ","))
    .add_columns(*passage_cards.c["fade", "trivial"])
    .where(or_(passage_cards.c.fade > 0, passage_cards.c.trivial))
    .group_by(*passage_cards.c["fade", "trivial"])
)


class Catalog:
    """Every passage's card, as columns indexed by passage id. Id 0 is no passage, and is its own neighbour.

    Texts, vectors and postings are in `fetched`.
    """

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.read_at = 0.0
        self._reset(None)

    def _reset(self, version: tuple[int, int, int] | None) -> None:
        self._version = version
        self.state = State()
        self.count = 0
        self.queries = 0
        self.speakers: dict[str, list[int]] = {}
        """Speakers' codes by what they may be called: a whole name, a first or a last."""
        self._known_speakers = {0}
        self._columns = {name: np.zeros(1, type_) for name, type_ in _COLUMNS.items()}
        self._thread_ends: dict[int, int] = {}
        self._sketches = np.zeros((0, 0), np.uint64)
        self._sketched = np.zeros(0, bool)
        self._sketched_upto = 0
        self.fetched = Fetched()

    def __getitem__(self, column: str) -> NDArray[Any]:
        return self._columns[column][: self.state.last + 1]

    @property
    def nbytes(self) -> int:
        columns = sum(column.nbytes for column in self._columns.values())
        return 4096 + columns + self._sketches.nbytes + self.fetched.nbytes + 100 * len(self._thread_ends)

    def catch_up(self, tx: Tx) -> None:
        now = state.read(tx)
        version = (tx.space_id, tx.erasures, now.epoch)
        touched = None if version == self._version else self._touched(tx, now)
        is_stale = version != self._version and touched is None
        if is_stale or now.last < self.state.last or now.embedded < self.state.embedded:
            self._reset(version)
            touched = None
        elif touched is not None:
            self.fetched.forget_rows()  # An erasure can rename a thread, and its text must not stay here.
        if self.fetched.nbytes > FETCHED_BYTES:
            self.fetched = Fetched()
        known, self.state = self.state.last, now
        self.queries += 1
        self._version = None  # If reading is cut short, the next query starts afresh.
        if now.last > known:
            self._read_cards(tx, known)
        if touched:
            self._read_again(tx, touched)
        worth_holding = min(self.fetched.queries * _FETCHED_BY_A_QUERY, MOST_HELD_WHOLE)
        if not self.fetched.is_whole and 0 < self.count <= worth_holding:
            self.fetched = Fetched()
            self._fetch_after(tx, 0)
            self.fetched.read_the_rest(tx)
        self.fetched.queries += 1
        self._version = version

    def _touched(self, tx: Tx, now: State) -> set[int] | None:
        """The passages that changed since the last query. None if it is better, or necessary, to start afresh."""
        if self._version is None or self.count <= MOST_HELD_WHOLE or self.fetched.is_whole:
            return None
        space_id, erasures, epoch = self._version
        return now.touched_since(epoch) if space_id == tx.space_id and erasures <= tx.erasures else None

    def _read_again(self, tx: Tx, ids: set[int]) -> None:
        """Leaves what a new catalog would hold."""
        fades = {row.id: row.fade + 2 * row.trivial for row in tx.run(_FADES, ids=list(ids))}
        self["fade"][list(fades)] = list(fades.values())
        if not (gone := [id_ for id_ in ids if id_ not in fades and self["live"][id_]]):
            return
        for column in self._columns.values():
            column[gone] = 0
        self.count -= len(gone)
        self._sketched[[id_ for id_ in gone if id_ < len(self._sketched)]] = False
        self.fetched.keep_postings(live := self["live"])
        self["call"][:] *= live[self["call"]]
        self["previous"][:] = self["next"][:] = 0
        self._thread_ends, self.speakers, self._known_speakers = {}, {}, {0}
        self._link(rest := np.flatnonzero(live))
        self._learn_speakers(tx, rest[self["speaker"][rest] != 0])

    def _fetch_after(self, tx: Tx, after: int) -> bytes:
        """Returns the passages' cards."""
        found, sketches = self.fetched.read_after(tx, after, self.state.embedded)
        if self._sketched_upto >= after:
            self._hold_sketches([sketches])
        return found

    def _read_cards(self, tx: Tx, known: int) -> None:
        last = self.state.last
        self._columns = {name: _with_room(column, last + 1) for name, column in self._columns.items()}
        is_few = known and last - known <= _FEW_NEW
        for page in [self._fetch_after(tx, known)] if is_few else search_in(tx).cards(tx, known, last):
            if len(page) % cards.CARD.itemsize:
                raise StoreError("the recall index is damaged: `hitherto check --repair` rebuilds it from the log")
            read = np.frombuffer(page, cards.CARD)
            ids = read["id"].astype(np.intp)
            for name in _COLUMNS.keys() & (cards.CARD.names or ()):
                self[name][ids] = read[name]
            self["live"][ids] = True
        new = known + 1 + np.flatnonzero(self["live"][known + 1 :])
        self.count += len(new)
        self["call"][new] *= self["live"][self["call"][new]]  # It may have been erased.
        self._link(new)
        self._learn_speakers(tx, new)
        if not known:
            for listed, fade, trivial in tx.run(_FADED):
                self._columns["fade"][np.fromstring(listed, np.intp, sep=",")] = fade + 2 * trivial
        if is_few:
            self.fetched.add_postings(tx, new.tolist())
        else:
            self.fetched.forget_postings()

    def _link(self, new: NDArray[np.intp]) -> None:
        """Chain each new passage to the one before it in its thread. Notes stand alone."""
        new = new[self["thread"][new] != 0]
        if not len(new):
            return
        new = new[np.argsort(self["thread"][new], kind="stable")]
        thread = self["thread"][new]
        starts = np.flatnonzero(np.diff(thread, prepend=0))
        names = thread[starts].tolist()
        before = np.roll(new, 1)
        before[starts] = [self._thread_ends.get(name, 0) for name in names]
        self._thread_ends.update(zip(names, new[np.append(starts[1:], len(new)) - 1].tolist(), strict=True))
        soon = np.abs(self["at"][new] - self["at"][before]) <= SCENE_GAP_SECONDS
        linked = (before != 0) & (soon | (self["flags"][before] & cards.ASKS != 0))
        self["previous"][new[linked]] = before[linked]
        self["next"][before[linked]] = new[linked]

    def _learn_speakers(self, tx: Tx, new: NDArray[np.intp]) -> None:
        codes, first = np.unique(self["speaker"][new], return_index=True)
        unknown = {
            code: id_
            for code, id_ in zip(codes.tolist(), new[first].tolist(), strict=True)
            if code not in self._known_speakers
        }
        for code, row in zip(unknown, self.fetched.rows(tx, list(unknown.values())), strict=True):
            self._known_speakers.add(code)
            name = fold(row.speaker or "").replace("_", " " if row.role != "tool" else "_").split() or [""]
            for called in {fold(row.speaker or ""), name[0], name[-1]}:
                self.speakers.setdefault(called, []).append(code)

    def frequency(self, postings: Ids) -> float:
        """In how many passages a term is. Past the cap, its newest postings show how dense it is."""
        if not is_capped(postings):
            return len(postings)
        return max(len(postings), len(postings) * self.count / (self.state.last - int(postings[0]) + 1))

    def sketches(self, tx: Tx) -> tuple[vectors.Bits, NDArray[np.bool_]]:
        """The sketches, a column per passage and a row per 64-bit word, and which passages have one."""
        self._hold_sketches(search_in(tx).sketches(tx, self._sketched_upto, self.state.embedded))
        return self._sketches[:, : self.state.last + 1], self._sketched[: self.state.last + 1]

    def _hold_sketches(self, pages: Iterable[bytes]) -> None:
        """The pages must have all that are missing."""
        size, words = self.state.last + 1, vectors.bit_words(self.state.dimensions)
        if len(self._sketches) != words:
            self._sketches = np.zeros((words, 0), np.uint64)
        self._sketches, self._sketched = _with_room(self._sketches, size), _with_room(self._sketched, size)
        for page in filter(None, pages):
            read = np.frombuffer(page, [("id", ">i4"), ("sketch", np.uint64, (words,))])
            ids = read["id"].astype(np.intp)
            self._sketches[:, ids] = read["sketch"].T
            self._sketched[ids] = True
        self._sketched_upto = self.state.embedded


def _with_room(array: NDArray[Any], size: int) -> NDArray[Any]:
    if array.shape[-1] >= size:
        return array
    grown = np.zeros((*array.shape[:-1], size + size // 8 + 64), array.dtype)
    grown[..., : array.shape[-1]] = array
    return grown


class Catalogs:
    """The catalogs of a store's spaces. The least recently used go first."""

    def __init__(self) -> None:
        self._held: Lru[Catalog] = Lru(CACHE_BYTES)

    def has_vectors(self, space: Space) -> bool:
        """Whether the space had any when it was last searched."""
        held = self._held.get(space.name)
        return held is not None and held.state.embedded > 0

    @contextmanager
    def open(self, space: Space) -> Iterator[tuple[Tx, Catalog]]:
        catalog = self._held.get(space.name) or self._held.put(space.name, Catalog())
        if not catalog.lock.acquire(blocking=False):
            snapshots.release()  # The lock's holder may need that connection.
            catalog.lock.acquire()
        try:
            snapshots.release(older_than=catalog.read_at)  # No snapshot may be older than the catalog.
            with space.read() as tx:
                catalog.read_at = time.monotonic()
                catalog.catch_up(tx)
                yield tx, catalog
            self._held.put(space.name, catalog, catalog.nbytes)
        finally:
            catalog.lock.release()
