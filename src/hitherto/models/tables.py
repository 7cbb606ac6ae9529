"""The table of model usage."""

from sqlalchemy import BigInteger, Column, Double, Index

from hitherto.store.schema import String, Time, id_column, space_table

usage = space_table(
    "usage",
    id_column(),
    Column("at", Time, nullable=False),
    Column("purpose", String, nullable=False),
    Column("run_id", BigInteger),
    Column("model", String),
    Column("input_tokens", BigInteger, nullable=False),
    Column("cached_tokens", BigInteger, nullable=False),
    Column("output_tokens", BigInteger, nullable=False),
    Column("cost", Double),
    Column("error", String),
    Index("usage_by_time", "space_id", "at"),
    erased=False,  # The daily cap on tokens must outlast an erasure.
)
