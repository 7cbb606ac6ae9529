"""Facts, lessons and the changesets that derive them.

A row with `void` set does not count: its changeset awaits approval, or was rejected or undone.
"""

from typing import Any

from sqlalchemy import BigInteger, Boolean, Column, Double, Index, Integer, LargeBinary

from hitherto.store.schema.base import Json, String, Time, id_column, partial_index, space_table


def _assertion(table: str) -> tuple[Any, ...]:
    """What every asserted row has: whose word it is, when it was made, and by which changeset."""
    return (
        id_column(),
        Column("origin", String, nullable=False),
        Column("at", Time, nullable=False),
        Column("changeset_id", BigInteger),
        Column("void", Boolean, nullable=False),
        Index(f"{table}_by_changeset", "space_id", "changeset_id"),
    )


learning_state = space_table(
    "learning_state",
    # Consolidation has divided the log into episodes up to this entry.
    Column("cursor", BigInteger, nullable=False),
    # And the worker has prepared summaries up to this one.
    Column("summarised", BigInteger, nullable=False),
    # For processes that hold the lessons in memory: `stamp` moves when situations are added or credited,
    # and `epoch` is drawn afresh by any other change.
    Column("epoch", BigInteger, nullable=False),
    Column("stamp", BigInteger, nullable=False),
    Column("faded_at", Time),
    Column("lease_token", BigInteger),
    Column("lease_expires", Double),
    Column("lease_process", String),
)

# One row for each time that something was stated. Facts, and when they held, are worked out from these.
statements = space_table(
    "statements",
    *_assertion("statements"),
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

# Only a wording. A lesson exists while one of its situations does.
lessons = space_table(
    "lessons",
    id_column(),
    Column("kind", String, nullable=False),
    Column("text", String, nullable=False),
    Column("digest", String, nullable=False),
    Index("lessons_by_digest", "space_id", "digest"),
)

situations = space_table(
    "situations",
    *_assertion("situations"),
    Column("lesson_id", BigInteger, nullable=False),
    Column("text", String, nullable=False),
    # Null where the lesson was taught. For a request that it was merely tried on, how that went, from -1 to 1.
    Column("trial", Double),
    Column("entry_id", BigInteger),
    Column("quote", String, nullable=False),
    # Sums over `credits`, as of the space's counter in `stamp`.
    Column("wins", Double, nullable=False),
    Column("losses", Double, nullable=False),
    Column("stamp", BigInteger, nullable=False),
    Index("situations_by_lesson", "space_id", "lesson_id", "void"),
    Index("situations_by_stamp", "space_id", "stamp"),
    Index("situations_by_entry", "space_id", "entry_id"),
)

situation_vectors = space_table(
    "situation_vectors",
    id_column(),
    Column("embedder", String, nullable=False),
    Column("vector", LargeBinary, nullable=False),
)

# What was decided about a lesson or a situation: promoted, retired, merged into `target_id`, and so on.
verdicts = space_table(
    "verdicts",
    *_assertion("verdicts"),
    Column("about_id", BigInteger, nullable=False),
    Column("verdict", String, nullable=False),
    Column("target_id", BigInteger),
    Column("reason", String, nullable=False),
)

# An outcome's share for one situation. Of those with the same `judged_id` and `judge`, the latest counts.
credits = space_table(
    "credits",
    id_column("situation_id"),
    id_column("entry_id"),
    Column("judged_id", BigInteger, nullable=False),
    Column("judge", String, nullable=False),
    Column("score", Double, nullable=False),
    Column("weight", Double, nullable=False),
    Column("changeset_id", BigInteger),
    Column("void", Boolean, nullable=False),
    Index("credits_by_entry", "space_id", "entry_id"),
)

# Everything that a situation's lesson or a core edit drew on, quoted or not, so that erasure can follow.
lineage = space_table("lineage", id_column("source_id"), id_column("derived_id"))

changesets = space_table(
    "changesets",
    id_column(),
    Column("kind", String, nullable=False),
    Column("at", Time, nullable=False),
    Column("status", String, nullable=False),
    Column("applied_at", Time),
    Column("reason", String, nullable=False),
    # Counts only. The changes themselves are the rows that carry its id.
    Column("tally", Json, nullable=False),
    Column("flag", String),
)

# Episodes that still await some of consolidation's work.
backlog = space_table(
    "backlog",
    Column("task", String, primary_key=True),
    id_column("first_id"),
    Column("last_id", BigInteger, nullable=False),
    Column("thread_id", BigInteger),
    Column("run_id", BigInteger),
    Column("priority", Double, nullable=False),
    Column("failures", Integer, nullable=False),
)

DERIVED = (situation_vectors,)
"""Rebuilt when missing, so an export can leave it out."""
