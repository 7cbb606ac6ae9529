"""The tree of summaries."""

from sqlalchemy import BigInteger, Column, Index, Integer

from hitherto.store.schema import Json, String, id_column, refers_to, space_table

summaries = space_table(
    "summaries",
    id_column(),
    Column("thread_id", BigInteger, nullable=False, info=refers_to("threads.id")),
    Column("parent_id", BigInteger, info=refers_to("summaries.id")),
    Column("level", Integer, nullable=False),
    Column("first_id", BigInteger, nullable=False),
    Column("last_id", BigInteger, nullable=False),
    Column("author", String, nullable=False),
    # Why the model did not write it, when there is a model.
    Column("failure", String),
    Column("body", Json, nullable=False),
    Index("summaries_by_parent", "space_id", "thread_id", "parent_id", "first_id"),
    Index("summaries_by_range", "space_id", "thread_id", "last_id"),
)
