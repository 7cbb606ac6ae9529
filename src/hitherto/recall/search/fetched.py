"""The texts, vectors and postings that a process has read of a space's passages."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Column, ScalarSelect, bindparam, select

from hitherto.log import Kind, Origin, entries, threads
from hitherto.models.tokenizer import Tokenizer
from hitherto.recall.index import cards
from hitherto.recall.tables import passage_cards, passage_sketches, passage_vectors, passages
from hitherto.store import Tx
from hitherto.store.search import Ids, search_in
from hitherto.store.space import batches, prepared, prepared_by_ids

_NO_IDS = np.zeros(0, np.int32)
MOST_POSTINGS = 10_000
"""A term in more passages than this says little, so only its newest are read."""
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


def is_capped(postings: Ids) -> bool:
    return len(postings) >= MOST_POSTINGS


class Fetched:
    """Only what queries have touched, unless it `is_whole`. Its catalog keeps it in step with the store."""

    def __init__(self) -> None:
        self.nbytes = 0
        self._vectors: dict[int, bytes] = {}
        self._tokens: dict[int, int] = {}
        self.forget_rows()
        self.forget_postings()

    def forget_rows(self) -> None:
        self._rows: dict[int, Row] = {}
        self._offsets: dict[int, int | None] = {}

    def forget_postings(self) -> None:
        self._postings: dict[int, Ids] = {}
        self.is_whole = False
        self.queries = 0
        """How many have used these postings."""

    def read_after(self, tx: Tx, after: int, embedded: int) -> tuple[bytes, bytes]:
        """All that is stored of the passages after this one, in one statement. Returns their cards and sketches."""
        search, found = search_in(tx), tx.run(_WHOLE, after=after).all()
        rows, sketches = [Row(*each[3:]) for each in found], []
        for row, (_, sketch, packed, *_) in zip(rows, found, strict=True):
            if row.id <= embedded:
                self._vectors[row.id] = packed or b""
                self.nbytes += len(packed or b"") + 150
                sketches += [row.id.to_bytes(4), search.sketch_from(sketch)] if sketch else []
        self._hold(rows)
        return b"".join(each[0] or b"" for each in found), b"".join(sketches)

    def read_the_rest(self, tx: Tx) -> None:
        """Once `read_after` has read every passage, this makes it whole."""
        self.utc_offsets(tx, {row.entry_id for row in self._rows.values()})
        terms, ids = search_in(tx).every_posting(tx)
        order = np.lexsort((ids, terms))
        codes, starts = np.unique(terms[order], return_index=True)
        by_term = zip(codes.tolist(), np.split(ids[order], starts[1:]), strict=False)
        self._postings = {code: held[-MOST_POSTINGS:] for code, held in by_term}
        self.nbytes += ids.nbytes + 200 * len(codes)
        self.is_whole = True

    def add_postings(self, tx: Tx, new: Sequence[int]) -> None:
        for row in self.rows(tx, new):
            terms, id_ = cards.term_codes(row.speaker, row.text), np.array([row.id], np.int32)
            for term in terms if self.is_whole else terms & self._postings.keys():
                self.nbytes += 4 if term in self._postings else 200
                self._postings[term] = np.concatenate([self._postings.get(term, _NO_IDS), id_])[-MOST_POSTINGS:]

    def keep_postings(self, live: NDArray[np.bool_]) -> None:
        # A list that was cut short has room for an older passage now, so it is read again.
        stale = {term: held for term, held in self._postings.items() if not live[held].all()}
        for term, held in stale.items():
            self._postings[term] = held[live[held]]
            if is_capped(held):
                del self._postings[term]

    def postings(self, tx: Tx, terms: Sequence[str]) -> dict[str, Ids]:
        codes = {term: cards.term_code(term) for term in terms}
        if not self.is_whole and (missing := [code for code in codes.values() if code not in self._postings]):
            for code, ids in zip(missing, search_in(tx).postings(tx, missing, MOST_POSTINGS), strict=True):
                self._postings[code] = ids
                self.nbytes += ids.nbytes + 200
        return {term: self._postings.get(code, _NO_IDS) for term, code in codes.items()}

    def packed(self, tx: Tx, ids: Sequence[int], embedded: int) -> list[bytes]:
        """As `vectors.pack` made them; empty for a passage that has none."""
        for batch in batches(id_ for id_ in set(ids).difference(self._vectors) if id_ <= embedded):
            rows: Any = tx.run(_VECTORS, ids=batch).all()
            found = dict(rows)
            self._vectors.update({id_: found.get(id_, b"") for id_ in batch})
            self.nbytes += sum(map(len, found.values())) + 150 * len(batch)
        return [self._vectors.get(id_, b"") for id_ in ids]

    def rows(self, tx: Tx, ids: Sequence[int]) -> list[Row]:
        for batch in batches(set(ids).difference(self._rows)):
            self._hold([Row(*row) for row in tx.run(_ROWS, ids=batch).all()])
        return [self._rows[id_] for id_ in ids]

    def _hold(self, rows: Sequence[Row]) -> None:
        self._rows.update({row.id: row for row in rows})
        self.nbytes += sum(2 * len(row.text) + 700 for row in rows)

    def utc_offsets(self, tx: Tx, entry_ids: Collection[int]) -> Mapping[int, int | None]:
        """By entry id, of these entries at least."""
        if missing := set(entry_ids).difference(self._offsets):
            self._offsets |= entries.utc_offsets(tx, missing)
            self.nbytes += 100 * len(missing)
        return self._offsets

    def token_counts(self, tx: Tx, ids: Sequence[int], tokenizer: Tokenizer) -> Iterator[int]:
        """Lazily, so that texts far past a budget are not read."""
        for batch in batches(ids, 64):
            if missing := [id_ for id_ in batch if id_ not in self._tokens]:
                counts = tokenizer.count([row.text for row in self.rows(tx, missing)])
                self._tokens.update(zip(missing, counts, strict=True))
            yield from map(self._tokens.__getitem__, batch)
