"""The statements that facts are worked out from."""

from sqlalchemy import BigInteger, Boolean, Column, Index

from hitherto.store.schema import Json, String, Time, assertion_columns, partial_index, space_table

# One row for each time that something was stated. Facts, and when they held, are worked out from these.
statements = space_table(
    "statements",
    *assertion_columns("statements"),
    Column("verb", String, nullable=False),
    Column("subject", String, nullable=False),
    Column("attribute", String, nullable=False),
    Column("value", Json),
    Column("subject_key", String, nullable=False),
    Column("attribute_key", String, nullable=False),
    # The most telling word of the subject, by which a text that mentions it finds it.
    Column("subject_word", String, nullable=False),
    Column("valid_from", Time, nullable=False),
    Column("expires", Time),
    Column("pinned", Boolean, nullable=False),
    Column("entry_id", BigInteger),
    Column("quote", String, nullable=False),
    Index("statements_by_subject", "space_id", "subject_key", "attribute_key"),
    Index("statements_by_attribute", "space_id", "attribute_key"),
    Index("statements_by_word", "space_id", "subject_word"),
    Index("statements_by_entry", "space_id", "entry_id"),
    partial_index("statements_pinned", "id", where="pinned", sqlite_where="pinned = 1"),
)
