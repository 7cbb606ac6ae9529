"""What differs between SQLite and PostgreSQL in finding passages. Both give the same answers."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import TextClause, text

from hitherto.store.space import Tx

Ids = NDArray[np.int32]
TermsOf = Callable[[str | None, str], set[int]]
"""A passage's terms, from its speaker and its text."""

_PAGE = 50_000
_PASSAGES_IN_A_ROW = 63
_ANALYSIS_OVER_SCAN = 100
"""About how many passages' postings can be scanned in the time that it takes to analyse one."""
# The subquery hides the id from the planner, as `in_space` does.
_IN_PAGE = "WHERE space_id = (SELECT :space) AND id > :after AND id <= :upto"
_PASSAGES_OF = "FROM passages WHERE space_id = :space AND entry_id IN (SELECT value FROM json_each(:entries))"


class Search(ABC):
    scans_sketches: bool
    """Whether the database can find the nearest sketches itself."""
    _CARDS: TextClause
    _SKETCHES: TextClause

    @abstractmethod
    def terms_values(self, tx: Tx, passages: Sequence[Collection[int]]) -> list[str]:
        """The `terms` of some passages of one entry, which get consecutive ids."""

    @abstractmethod
    def sketch_value(self, sketch: bytes) -> bytes | str: ...

    @abstractmethod
    def sketch_from(self, value: Any) -> bytes: ...

    @abstractmethod
    def every_posting(self, tx: Tx) -> tuple[NDArray[np.int64], Ids]:
        """Each term of each passage, and beside it the passage's id."""

    @abstractmethod
    def postings(self, tx: Tx, terms: Sequence[int], limit: int) -> list[Ids]:
        """For each term, the newest `limit` passages that hold it, in ascending order."""

    def cards(self, tx: Tx, after: int, upto: int) -> Iterator[bytes]:
        """Cards end to end, in pages. A row apiece would make a new process ten times slower to start."""
        return self._pages(tx, self._CARDS, after, upto)

    def sketches(self, tx: Tx, after: int, upto: int) -> Iterator[bytes]:
        """Like `cards`, with each sketch behind its passage's id in four big-endian bytes."""
        return self._pages(tx, self._SKETCHES, after, upto)

    def nearest(self, tx: Tx, sketch: bytes, upto: int, limit: int) -> tuple[Ids, Ids]:
        """The closest passages up to that id, and their Hamming distances, for a database that `scans_sketches`."""
        raise NotImplementedError

    def stray_postings(self, tx: Tx) -> int:
        """By how many the inverted index differs from the passages' terms, where we keep it ourselves."""
        return 0

    def remove_postings(self, tx: Tx, entry_ids: Collection[int], total: int, terms_of: TermsOf) -> None:  # noqa: B027
        """Before these entries' passages are deleted, where we keep the inverted index. The space has `total`."""

    def _pages(self, tx: Tx, statement: TextClause, after: int, upto: int) -> Iterator[bytes]:
        for start in range(after, upto, _PAGE):
            if page := tx.run(statement, after=start, upto=min(start + _PAGE, upto)).scalar():
                yield bytes.fromhex(page) if isinstance(page, str) else page


class SqliteSearch(Search):
    scans_sketches = False

    _POSTINGS = text(
        """SELECT (SELECT group_concat(iif(held_by = 1, id, -id || ',' || held_by)) FROM (
            SELECT id, held_by FROM passage_postings WHERE space_id = :space AND term = wanted.value
            ORDER BY id DESC LIMIT :limit
        )) FROM json_each(:terms) AS wanted ORDER BY wanted.key"""
    )
    _EVERY_POSTING = text(
        """SELECT group_concat(term), group_concat(id), group_concat(held_by)
        FROM passage_postings WHERE space_id = :space"""
    )
    _CARDS = text(f"SELECT group_concat(hex(card), '') FROM passage_cards {_IN_PAGE}")
    _SKETCHES = text(f"SELECT group_concat(printf('%08x', id) || hex(sketch), '') FROM passage_sketches {_IN_PAGE}")

    _STRAY = text(
        """SELECT abs((SELECT count(*) FROM passage_postings WHERE space_id = :space)
        - (SELECT total(terms) FROM passages WHERE space_id = :space))"""
    )

    _OF_ENTRIES = text(f"SELECT id, speaker, text, CAST(terms AS INTEGER) AS postings {_PASSAGES_OF} LIMIT :limit")
    _DELETE_POSTING = text("DELETE FROM passage_postings WHERE space_id = :space AND term = :term AND id = :id")
    _DELETE_POSTINGS = text(
        f"DELETE FROM passage_postings WHERE space_id = :space AND id IN (SELECT id {_PASSAGES_OF})"
    )

    def stray_postings(self, tx: Tx) -> int:
        return int(tx.run(self._STRAY).scalar_one())

    def terms_values(self, tx: Tx, passages: Sequence[Collection[int]]) -> list[str]:
        """The first of every few passages carries the terms of them all. A log repeats most of its words."""
        values = ["0"] * len(passages)
        for first in range(0, len(passages), _PASSAGES_IN_A_ROW):
            held_by: dict[int, int] = {}
            for place, terms in enumerate(passages[first : first + _PASSAGES_IN_A_ROW]):
                for term in terms:
                    held_by[term] = held_by.get(term, 0) | 1 << place
            values[first] = json.dumps(held_by, sort_keys=True)
        return values

    def remove_postings(self, tx: Tx, entry_ids: Collection[int], total: int, terms_of: TermsOf) -> None:
        """Postings are in order of term. A few are found by analysing the texts again, and many by reading them all."""
        wanted = json.dumps(list(entry_ids))
        most = total // _ANALYSIS_OVER_SCAN
        rows = tx.run(self._OF_ENTRIES, entries=wanted, limit=most + 1).all()
        if len(rows) <= most:
            postings, first = set(), 0
            for row in sorted(rows):
                first = row.id if row.postings else first
                postings |= {(term, first) for term in terms_of(row.speaker, row.text)}
            keys = [{"space": tx.space_id, "term": term, "id": id_} for term, id_ in sorted(postings)]
            deleted = tx.execute(self._DELETE_POSTING, keys).rowcount if keys else 0
            if deleted == sum(row.postings for row in rows):
                return  # Otherwise they were made by a release that analysed the text differently.
        tx.run(self._DELETE_POSTINGS, entries=wanted)

    def sketch_value(self, sketch: bytes) -> bytes | str:
        return sketch

    def sketch_from(self, value: Any) -> bytes:
        return bytes(value)

    def every_posting(self, tx: Tx) -> tuple[NDArray[np.int64], Ids]:
        terms, ids, held_by = (np.fromstring(each or "", "<i8", sep=",") for each in tx.run(self._EVERY_POSTING).one())
        row, place = _set_bits(held_by)
        return terms[row], (ids[row] + place).astype(np.int32)

    def postings(self, tx: Tx, terms: Sequence[int], limit: int) -> list[Ids]:
        found = tx.run(self._POSTINGS, terms=json.dumps(terms), limit=limit)
        return [np.sort(_spread(np.fromstring(ids or "", "<i8", sep=",")))[-limit:] for ids in found.scalars()]


def _spread(numbers: NDArray[np.int64]) -> Ids:
    """Each number is a passage's id, unless it is negative: then it is a row's id, and the next is its `held_by`."""
    rows = np.flatnonzero(numbers < 0)
    if len(rows):
        row, place = _set_bits(numbers[rows + 1])
        numbers = np.append(np.delete(numbers, np.append(rows, rows + 1)), place - numbers[rows[row]])
    return numbers.astype(np.int32)


def _set_bits(numbers: NDArray[np.int64]) -> tuple[NDArray[np.intp], ...]:
    """For each bit that is set, the place of its number and its own place in that."""
    return np.nonzero(np.unpackbits(numbers[:, None].view(np.uint8), axis=1, bitorder="little"))


class PostgresSearch(Search):
    scans_sketches = True

    # A lexeme carries its space, so the index alone finds a small space's rows among a large one's.
    # OFFSET 0 stops the planner from walking the primary key in the hope of an early LIMIT.
    # That walk is quicker only in a large space, for a term that is in a tenth of its latest passages.
    _NEWEST_FIRST = "SELECT id, terms FROM passages WHERE space_id = (SELECT :space) ORDER BY id DESC"
    _POSTINGS = text(
        f"""WITH sample AS MATERIALIZED ({_NEWEST_FIRST} LIMIT 200)
        SELECT CASE WHEN (SELECT id FROM sample LIMIT 1) > 10 * :limit
            AND (SELECT avg((terms @@ wanted.lexeme)::int) FROM sample) >= 0.1
        THEN (SELECT string_agg(int4send(id), ''::bytea) FROM (
            SELECT id FROM ({_NEWEST_FIRST} OFFSET 0) AS walked WHERE terms @@ wanted.lexeme LIMIT :limit
        ) AS newest)
        ELSE (SELECT string_agg(int4send(id), ''::bytea) FROM (
            SELECT id FROM (SELECT id FROM passages WHERE terms @@ wanted.lexeme OFFSET 0) AS held
            ORDER BY id DESC LIMIT :limit
        ) AS newest) END
        FROM unnest(CAST(CAST(:terms AS text[]) AS tsquery[])) WITH ORDINALITY AS wanted(lexeme, place)
        ORDER BY place"""
    )
    _EVERY_POSTING = text(
        """SELECT string_agg(decode(lpad(split_part(lexeme, 'x', 2), 16, '0'), 'hex') || int8send(id), ''::bytea)
        FROM passages, unnest(tsvector_to_array(terms)) AS lexeme WHERE space_id = (SELECT :space)"""
    )
    _CARDS = text(f"SELECT string_agg(card, ''::bytea) FROM passage_cards {_IN_PAGE}")
    _SKETCHES = text(
        f"SELECT string_agg(int4send(id) || substr(varbit_send(sketch), 5), ''::bytea) FROM passage_sketches {_IN_PAGE}"
    )
    # An exact scan. A graph index is shared by all spaces, so filling one would change another's results.
    # The addition keeps the bound from changing the plan.
    _NEAREST = text(
        """SELECT string_agg(int4send(id) || int4send(distance::int), ''::bytea) FROM (
            SELECT id, sketch <~> CAST(:sketch AS varbit) AS distance FROM passage_sketches
            WHERE space_id = (SELECT :space) AND id + 0 <= :upto ORDER BY distance, id DESC LIMIT :limit
        ) AS closest"""
    )

    def terms_values(self, tx: Tx, passages: Sequence[Collection[int]]) -> list[str]:
        return [" ".join(self._lexemes(tx, terms)) for terms in passages]

    def _lexemes(self, tx: Tx, terms: Iterable[int]) -> list[str]:
        return [f"{tx.space_id}x{term:x}" for term in terms]

    def sketch_value(self, sketch: bytes) -> str:
        return f"x{sketch.hex()}"

    def sketch_from(self, value: Any) -> bytes:
        return int(value, 2).to_bytes(len(value) // 8)

    def every_posting(self, tx: Tx) -> tuple[NDArray[np.int64], Ids]:
        pairs = np.frombuffer(tx.run(self._EVERY_POSTING).scalar() or b"", ">i8")
        return pairs[0::2].astype(np.int64), pairs[1::2].astype(np.int32)

    def postings(self, tx: Tx, terms: Sequence[int], limit: int) -> list[Ids]:
        found = tx.run(self._POSTINGS, terms=self._lexemes(tx, terms), limit=limit)
        return [np.sort(np.frombuffer(ids or b"", ">i4").astype(np.int32)) for ids in found.scalars()]

    def nearest(self, tx: Tx, sketch: bytes, upto: int, limit: int) -> tuple[Ids, Ids]:
        found = tx.run(self._NEAREST, sketch=self.sketch_value(sketch), upto=upto, limit=limit).scalar()
        pairs = np.frombuffer(found or b"", ">i4").astype(np.int32)
        return pairs[0::2], pairs[1::2]


_BY_DIALECT = {"sqlite": SqliteSearch(), "postgresql": PostgresSearch()}


def search_in(tx: Tx) -> Search:
    return _BY_DIALECT[tx.connection.dialect.name]
