"""What a process keeps in memory about a space's passages, checked against the store at every query."""

import threading
import time
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Column, ScalarSelect, Text, bindparam, cast, func, or_, select

from hitherto.errors import StoreError
from hitherto.log import Kind, Origin, entries, threads
from hitherto.lru import Lru
from hitherto.models.tokenizer import Tokenizer
from hitherto.recall.index import cards, state, vectors
from hitherto.recall.index.state import State
from hitherto.recall.tables import passage_cards, passage_sketches, passage_vectors, passages
from hitherto.store import Space, Tx, snapshots
from hitherto.store.search import Ids, search_in
from hitherto.store.space import batches, prepared, prepared_by_ids
from hitherto.text.terms import fold

CACHE_BYTES = 160 << 20
"""For all spaces together. The one in use is kept even if it alone is larger, at 110 bytes a passage."""
FETCHED_BYTES = 32 << 20
"""For one space's postings, vectors and texts."""
MOST_HELD_WHOLE = 5_000
"""A space with up to this many passages is read whole, once its queries have fetched about as many piece by piece."""
_FETCHED_BY_A_QUERY = 250
_FEW_NEW = 64
_NO_IDS = np.zeros(0, np.int32)
MOST_POSTINGS = 10_000
"""A term in more passages than this says little, so only its newest are read."""
SCENE_GAP_SECONDS = 12 * 3600
"""Turns further apart than this are not each other's context."""

_COLUMNS = {name: cards.CARD[name] for name in cards.CARD.names or () if name != "id"} | {
    "live": np.dtype(bool),
    "fade": np.dtype(np.float16),
    "previous": np.dtype(np.int32),
    "next": np.dtype(np.int32),
}
_VECTORS = prepared(passage_vectors, *passage_vectors.c["id", "vectors"]).where(
    passage_vectors.c.id.in_(bindparam("ids", expanding=True))
)


class Row(NamedTuple):
    """A passage. After `id`, its fields are the first of a `Hit`'s."""

    id: int
    text: str
    speaker: str | None
    role: str
    origin: Origin
    kind: Kind
    at: datetime
    entry_id: int
    run_id: int | None
    thread: str | None


def _beside(column: Column[Any]) -> ScalarSelect[Any]:
    """From the passage's row in another table."""
    own = column.table.c
    return select(column).where(own.space_id == passages.c.space_id, own.id == passages.c.id).scalar_subquery()


_ROW = (*passages.c[Row._fields[:-1]], threads.name_of(passages))
_ROWS = prepared_by_ids(passages, *_ROW)
_BESIDE = map(_beside, (passage_cards.c.card, passage_sketches.c.sketch, passage_vectors.c.vectors))
_WHOLE = prepared(passages, *_BESIDE, *_ROW).where(passages.c.id > bindparam("after")).order_by(passages.c.id)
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

    Text, vectors and postings are fetched for the passages and terms that a query touches, unless it `is_whole`.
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
        self._forget_fetched()

    def _forget_fetched(self) -> None:
        self._forget_postings()
        self._vectors: dict[int, bytes] = {}
        self._rows: dict[int, Row] = {}
        self._offsets: dict[int, int | None] = {}
        self._tokens: dict[int, int] = {}
        self._fetched_bytes = 0

    def _forget_postings(self) -> None:
        self._postings: dict[int, Ids] = {}
        self.is_whole, self._piecemeal_queries = False, 0

    def __getitem__(self, column: str) -> NDArray[Any]:
        return self._columns[column][: self.state.last + 1]

    @property
    def nbytes(self) -> int:
        columns = sum(column.nbytes for column in self._columns.values())
        return 4096 + columns + self._sketches.nbytes + self._fetched_bytes + 100 * len(self._thread_ends)

    def catch_up(self, tx: Tx) -> None:
        now = state.read(tx)
        version = (tx.space_id, tx.erasures, now.epoch)
        touched = None if version == self._version else self._touched(tx, now)
        is_stale = version != self._version and touched is None
        if is_stale or now.last < self.state.last or now.embedded < self.state.embedded:
            self._reset(version)
            touched = None
        elif touched is not None:
            self._rows, self._offsets = {}, {}  # An erasure can rename a thread, and its text must not stay here.
        if self._fetched_bytes > FETCHED_BYTES:
            self._forget_fetched()
        known, self.state = self.state.last, now
        self.queries += 1
        self._version = None  # If reading is cut short, the next query starts afresh.
        if now.last > known:
            self._read_cards(tx, known)
        if touched:
            self._read_again(tx, touched)
        if not self.is_whole and 0 < self.count <= min(self._piecemeal_queries * _FETCHED_BY_A_QUERY, MOST_HELD_WHOLE):
            self._read_whole(tx)
        self._piecemeal_queries += 1
        self._version = version

    def _touched(self, tx: Tx, now: State) -> set[int] | None:
        """The passages that changed since the last query. None if it is better, or necessary, to start afresh."""
        if self._version is None or self.count <= MOST_HELD_WHOLE or self.is_whole:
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
        live = self["live"]
        # A list that was cut short has room for an older passage now, so it is read again.
        stale = {term: held for term, held in self._postings.items() if not live[held].all()}
        for term, held in stale.items():
            self._postings[term] = held[live[held]]
            if len(held) == MOST_POSTINGS:
                del self._postings[term]
        self["call"][:] *= live[self["call"]]
        self["previous"][:] = self["next"][:] = 0
        self._thread_ends, self.speakers, self._known_speakers = {}, {}, {0}
        self._link(rest := np.flatnonzero(live))
        self._learn_speakers(tx, rest[self["speaker"][rest] != 0])

    def _read_whole(self, tx: Tx) -> None:
        self._forget_fetched()
        self._fetch_after(tx, 0)
        self.utc_offsets(tx, {row.entry_id for row in self._rows.values()})
        terms, ids = search_in(tx).every_posting(tx)
        order = np.lexsort((ids, terms))
        codes, starts = np.unique(terms[order], return_index=True)
        by_term = zip(codes.tolist(), np.split(ids[order], starts[1:]), strict=False)
        self._postings = {code: held[-MOST_POSTINGS:] for code, held in by_term}
        self._fetched_bytes += ids.nbytes + 200 * len(codes)
        self.is_whole = True

    def _fetch_after(self, tx: Tx, after: int) -> bytes:
        """All that is stored of the passages after this one, in one statement. Returns their cards."""
        search, found = search_in(tx), tx.run(_WHOLE, after=after).all()
        rows, sketches = [Row(*each[3:]) for each in found], []
        for row, (_, sketch, packed, *_) in zip(rows, found, strict=True):
            if row.id <= self.state.embedded:
                self._vectors[row.id] = packed or b""
                self._fetched_bytes += len(packed or b"") + 150
                sketches += [row.id.to_bytes(4), search.sketch_from(sketch)] if sketch else []
        self._hold(rows)
        if self._sketched_upto >= after:
            self._hold_sketches([b"".join(sketches)])
        return b"".join(each[0] or b"" for each in found)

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
        if not is_few:
            self._forget_postings()
            return
        for row in self.rows(tx, new.tolist()):
            terms, id_ = cards.term_codes(row.speaker, row.text), np.array([row.id], np.int32)
            for term in terms if self.is_whole else terms & self._postings.keys():
                self._fetched_bytes += 4 if term in self._postings else 200
                self._postings[term] = np.concatenate([self._postings.get(term, _NO_IDS), id_])[-MOST_POSTINGS:]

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
        for code, row in zip(unknown, self.rows(tx, list(unknown.values())), strict=True):
            self._known_speakers.add(code)
            name = fold(row.speaker or "").replace("_", " " if row.role != "tool" else "_").split() or [""]
            for called in {fold(row.speaker or ""), name[0], name[-1]}:
                self.speakers.setdefault(called, []).append(code)

    def postings(self, tx: Tx, terms: Sequence[str]) -> dict[str, Ids]:
        codes = {term: cards.term_code(term) for term in terms}
        if not self.is_whole and (missing := [code for code in codes.values() if code not in self._postings]):
            for code, ids in zip(missing, search_in(tx).postings(tx, missing, MOST_POSTINGS), strict=True):
                self._postings[code] = ids
                self._fetched_bytes += ids.nbytes + 200
        return {term: self._postings.get(code, _NO_IDS) for term, code in codes.items()}

    def frequency(self, postings: Ids) -> float:
        """In how many passages a term is. Past the cap, its newest postings show how dense it is."""
        if len(postings) < MOST_POSTINGS:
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

    def packed(self, tx: Tx, ids: Sequence[int]) -> list[bytes]:
        """As `vectors.pack` made them; empty for a passage that has none."""
        for batch in batches(id_ for id_ in set(ids).difference(self._vectors) if id_ <= self.state.embedded):
            rows: Any = tx.run(_VECTORS, ids=batch).all()
            found = dict(rows)
            self._vectors.update({id_: found.get(id_, b"") for id_ in batch})
            self._fetched_bytes += sum(map(len, found.values())) + 150 * len(batch)
        return [self._vectors.get(id_, b"") for id_ in ids]

    def rows(self, tx: Tx, ids: Sequence[int]) -> list[Row]:
        for batch in batches(set(ids).difference(self._rows)):
            self._hold([Row(*row) for row in tx.run(_ROWS, ids=batch).all()])
        return [self._rows[id_] for id_ in ids]

    def _hold(self, rows: Sequence[Row]) -> None:
        self._rows.update({row.id: row for row in rows})
        self._fetched_bytes += sum(2 * len(row.text) + 700 for row in rows)

    def utc_offsets(self, tx: Tx, entry_ids: Collection[int]) -> Mapping[int, int | None]:
        """By entry id, of these entries at least."""
        if missing := set(entry_ids).difference(self._offsets):
            self._offsets |= entries.utc_offsets(tx, missing)
            self._fetched_bytes += 100 * len(missing)
        return self._offsets

    def token_counts(self, tx: Tx, ids: Sequence[int], tokenizer: Tokenizer) -> Iterator[int]:
        """Lazily, so that texts far past a budget are not read."""
        for batch in batches(ids, 64):
            if missing := [id_ for id_ in batch if id_ not in self._tokens]:
                counts = tokenizer.count([row.text for row in self.rows(tx, missing)])
                self._tokens.update(zip(missing, counts, strict=True))
            yield from map(self._tokens.__getitem__, batch)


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
