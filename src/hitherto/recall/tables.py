"""The recall index. All of it is derived from the log, and can be rebuilt from it."""

from functools import partial
from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Connection,
    Double,
    Index,
    Integer,
    LargeBinary,
    Text,
    event,
)
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.types import UserDefinedType

from hitherto.store.schema import Json, String, Time, id_column, metadata, space_table


class Terms(UserDefinedType[str]):
    """A passage's hashed search terms: a `tsvector` in PostgreSQL.

    In SQLite a trigger moves them to `passage_postings`, and leaves the number of rows that it made there.
    """

    cache_ok = True
    names = ("TEXT", "TSVECTOR")


class Bits(UserDefinedType[Any]):
    cache_ok = True
    names = ("BLOB", "BIT VARYING")


@compiles(Terms)
@compiles(Bits)
def _type_name(type_: Terms | Bits, compiler: Any, **_: Any) -> str:
    return type_.names[compiler.dialect.name == "postgresql"]


_index_table = partial(space_table, exported=False)


def _passage_id() -> Column[int]:
    """Passages are numbered 1, 2, 3 in each space, apart from its counter, so an id can index an array."""
    return Column("id", Integer, primary_key=True, autoincrement=False)


recall_state = _index_table(
    "recall_state",
    # Drawn afresh whenever anything but an append happens, which tells every process that what it holds is stale.
    Column("epoch", BigInteger, nullable=False),
    Column("last", Integer, nullable=False),
    # Passages up to `embedded` have their vectors, all made by `embedder`.
    Column("embedder", Text),
    Column("embedded", Integer, nullable=False),
    Column("dimensions", Integer, nullable=False),
    Column("floor", Double, nullable=False),
    Column("reindexing", Boolean, nullable=False),
    # How far a rebuild has got, while one is under way. See `index/rebuilding.py`.
    Column("rebuilt", BigInteger),
    Column("judged", Integer, nullable=False),
    # The large writes whose entries are not all indexed yet.
    Column("backlog", Json),
    # The latest small changes: the epoch before each, the epoch after it, and the passages that it removed or faded.
    Column("touched", Json),
    versioned=True,
)

passages = _index_table(
    "passages",
    _passage_id(),
    Column("entry_id", BigInteger, nullable=False),
    Column("thread_id", BigInteger),
    Column("run_id", BigInteger),
    Column("kind", Text, nullable=False),
    Column("role", Text, nullable=False),
    Column("origin", Text, nullable=False),
    Column("speaker", String),
    Column("at", Time, nullable=False),
    Column("has_vectors", Boolean, nullable=False),
    Column("text", String, nullable=False),
    Column("terms", Terms, nullable=False),
    Index("passages_by_entry", "space_id", "entry_id"),
    Index("passages_by_thread", "space_id", "thread_id", "id"),
)

# The next two are read whole by a new process, so they are kept narrow.
passage_cards = _index_table(
    "passage_cards",
    _passage_id(),
    Column("card", LargeBinary, nullable=False),
    Column("fade", Double, nullable=False),
    Column("trivial", Boolean, nullable=False),
)

passage_sketches = _index_table("passage_sketches", _passage_id(), Column("sketch", Bits, nullable=False))

passage_vectors = _index_table("passage_vectors", _passage_id(), Column("vectors", LargeBinary, nullable=False))

# SQLite's inverted index, filled by a trigger. FTS5 would mix the spaces' statistics, and before
# SQLite 3.42 it keeps deleted terms on disk. In PostgreSQL this table stays empty.
passage_postings = _index_table(
    "passage_postings",
    Column("term", BigInteger, primary_key=True, autoincrement=False),
    # A row stands for a few passages of one entry, from `id` on. Bit n is set if passage `id + n` holds the term.
    _passage_id(),
    Column("held_by", BigInteger, nullable=False, server_default="1"),
)

# What a metadata filter looks up: `values.labels_of` each indexed entry's metadata.
entry_labels = _index_table(
    "entry_labels", id_column("label"), id_column("entry_id"), Index("entry_labels_by_entry", "space_id", "entry_id")
)

for _table in (passage_cards, passage_sketches, passage_postings, entry_labels):
    _table.dialect_options["sqlite"]["with_rowid"] = False


_DIALECT_DDL = {
    "sqlite": (
        """CREATE TRIGGER passage_added AFTER INSERT ON passages WHEN new.terms != '0' BEGIN
            INSERT INTO passage_postings SELECT new.space_id, key, new.id, value FROM json_each(new.terms);
            UPDATE passages SET terms = changes() WHERE rowid = new.rowid;
        END""",
    ),
    "postgresql": (
        # With fastupdate, every look-up of a term would also scan a list of recent rows.
        "CREATE INDEX passages_by_term ON passages USING gin (terms) WITH (fastupdate = off)",
    ),
}


@event.listens_for(metadata, "after_create")
def _create_dialect_objects(_target: object, connection: Connection, **_: Any) -> None:
    for statement in _DIALECT_DDL[connection.dialect.name]:
        connection.exec_driver_sql(statement)
