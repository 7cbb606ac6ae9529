"""The statements that facts are worked out from."""

from sqlalchemy import BigInteger, Boolean, Column, Index, LargeBinary

from hitherto.store.schema import (
    Json,
    String,
    Time,
    assertion_columns,
    id_column,
    partial_index,
    refers_to,
    space_table,
)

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
    # The subject's longest word, preferring one with a digit. Used to find the subjects that a text mentions.
    Column("subject_word", String, nullable=False),
    Column("valid_from", Time, nullable=False),
    Column("expires", Time),
    Column("pinned", Boolean, nullable=False),
    Column("entry_id", BigInteger),
    Column("quote", String, nullable=False),
    # The rest are null unless a model read the statement from a conversation.
    Column("text", String),
    Column("about", Json),
    Column("happened", String),
    Column("context_ids", Json),
    Index("statements_by_subject", "space_id", "subject_key", "attribute_key"),
    Index("statements_by_attribute", "space_id", "attribute_key"),
    Index("statements_by_word", "space_id", "subject_word"),
    Index("statements_by_entry", "space_id", "entry_id"),
    partial_index("statements_pinned", "id", where="pinned", sqlite_where="pinned = 1"),
    versioned=True,
)

# The vector of each statement's `text`.
fact_vectors = space_table(
    "fact_vectors",
    id_column(info=refers_to("statements.id")),
    Column("embedder", String, nullable=False),
    Column("vector", LargeBinary, nullable=False),
    exported=False,
    versioned=True,
)
