"""What differs between SQLite and PostgreSQL in finding passages. Both give the same answers."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import TextClause, text

from hitherto.store.space import Tx

Ids = NDArray[np.int32]

_PAGE = 50_000
# The subquery hides the id from the planner, as `in_space` does.
_IN_PAGE = "WHERE space_id = (SELECT :space) AND id > :after AND id <= :upto"


class Search(ABC):
    scans_sketches: bool
    """Whether the database can find the nearest sketches itself."""
    _CARDS: TextClause
    _SKETCHES: TextClause

    @abstractmethod
    def terms_value(self, tx: Tx, terms: Iterable[int]) -> str: ...

    @abstractmethod
    def sketch_value(self, sketch: bytes) -> bytes | str: ...

    @abstractmethod
    def postings(self, tx: Tx, terms: Sequence[int], limit: int) -> list[Ids]:
        """For each term, the newest `limit` passages that hold it, in ascending order."""

    def cards(self, tx: Tx, after: int, upto: int) -> Iterator[bytes]:
        """Cards end to end, in pages. A row apiece would make a new process ten times slower to start."""
        return self._pages(tx, self._CARDS, after, upto)

    def sketches(self, tx: Tx, after: int, upto: int) -> Iterator[bytes]:
        """Like `cards`, with each sketch behind its passage's id in four big-endian bytes."""
        return self._pages(tx, self._SKETCHES, after, upto)

    def nearest(self, tx: Tx, sketch: bytes, limit: int) -> tuple[Ids, Ids]:
        """The closest passages and their Hamming distances, for a database that `scans_sketches`."""
        raise NotImplementedError

    def stray_postings(self, tx: Tx) -> int:
        """By how many the inverted index differs from the passages' terms, where we keep it ourselves."""
        return 0

    def _pages(self, tx: Tx, statement: TextClause, after: int, upto: int) -> Iterator[bytes]:
        for start in range(after, upto, _PAGE):
            if page := tx.run(statement, after=start, upto=min(start + _PAGE, upto)).scalar():
                yield bytes.fromhex(page) if isinstance(page, str) else page


class SqliteSearch(Search):
    scans_sketches = False

    _POSTINGS = text(
        """SELECT (SELECT group_concat(id) FROM (
            SELECT id FROM passage_postings WHERE space_id = :space AND term = wanted.value
            ORDER BY id DESC LIMIT :limit
        )) FROM json_each(:terms) AS wanted ORDER BY wanted.key"""
    )
    _CARDS = text(f"SELECT group_concat(hex(card), '') FROM passage_cards {_IN_PAGE}")
    _SKETCHES = text(f"SELECT group_concat(printf('%08x', id) || hex(sketch), '') FROM passage_sketches {_IN_PAGE}")

    _STRAY = text(
        """SELECT abs((SELECT count(*) FROM passage_postings WHERE space_id = :space)
        - (SELECT total(json_array_length(terms)) FROM passages WHERE space_id = :space))"""
    )

    def stray_postings(self, tx: Tx) -> int:
        return int(tx.run(self._STRAY).scalar_one())

    def terms_value(self, tx: Tx, terms: Iterable[int]) -> str:
        return f"[{','.join(map(str, terms))}]"

    def sketch_value(self, sketch: bytes) -> bytes | str:
        return sketch

    def postings(self, tx: Tx, terms: Sequence[int], limit: int) -> list[Ids]:
        found = tx.run(self._POSTINGS, terms=json.dumps(terms), limit=limit)
        return [np.sort(np.fromstring(ids or "", np.int32, sep=",")) for ids in found.scalars()]


class PostgresSearch(Search):
    scans_sketches = True

    # A lexeme carries its space, so the index alone finds a small space's rows among a large one's.
    # OFFSET 0 stops the planner from walking the primary key in the hope of an early LIMIT.
    _POSTINGS = text(
        """SELECT (SELECT string_agg(int4send(id), ''::bytea) FROM (
            SELECT id FROM (SELECT id FROM passages WHERE terms @@ wanted.lexeme::tsquery OFFSET 0) AS held
            ORDER BY id DESC LIMIT :limit
        ) AS newest)
        FROM unnest(CAST(:terms AS text[])) WITH ORDINALITY AS wanted(lexeme, place) ORDER BY place"""
    )
    _CARDS = text(f"SELECT string_agg(card, ''::bytea) FROM passage_cards {_IN_PAGE}")
    _SKETCHES = text(
        f"SELECT string_agg(int4send(id) || substr(varbit_send(sketch), 5), ''::bytea) FROM passage_sketches {_IN_PAGE}"
    )
    # An exact scan. A graph index is shared by all spaces, so filling one would change another's results.
    _NEAREST = text(
        """SELECT string_agg(int4send(id) || int4send(distance::int), ''::bytea) FROM (
            SELECT id, sketch <~> CAST(:sketch AS varbit) AS distance FROM passage_sketches
            WHERE space_id = (SELECT :space) ORDER BY distance, id DESC LIMIT :limit
        ) AS closest"""
    )

    def terms_value(self, tx: Tx, terms: Iterable[int]) -> str:
        return " ".join(f"{tx.space_id}x{term:x}" for term in terms)

    def sketch_value(self, sketch: bytes) -> str:
        return f"x{sketch.hex()}"

    def postings(self, tx: Tx, terms: Sequence[int], limit: int) -> list[Ids]:
        found = tx.execute(self._POSTINGS, {"terms": self.terms_value(tx, terms).split(), "limit": limit})
        return [np.sort(np.frombuffer(ids or b"", ">i4").astype(np.int32)) for ids in found.scalars()]

    def nearest(self, tx: Tx, sketch: bytes, limit: int) -> tuple[Ids, Ids]:
        found = tx.run(self._NEAREST, sketch=self.sketch_value(sketch), limit=limit).scalar()
        pairs = np.frombuffer(found or b"", ">i4").astype(np.int32)
        return pairs[0::2], pairs[1::2]


_BY_DIALECT = {"sqlite": SqliteSearch(), "postgresql": PostgresSearch()}


def search_in(tx: Tx) -> Search:
    return _BY_DIALECT[tx.connection.dialect.name]
