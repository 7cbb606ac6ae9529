"""Lessons, the situations that they apply in, and their track records."""

from sqlalchemy import BigInteger, Boolean, Column, Double, Index, LargeBinary

from hitherto.store.schema import String, assertion_columns, id_column, refers_to, space_table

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
    *assertion_columns("situations"),
    Column("lesson_id", BigInteger, nullable=False, info=refers_to("lessons.id")),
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
    id_column(info=refers_to("situations.id")),
    Column("embedder", String, nullable=False),
    Column("vector", LargeBinary, nullable=False),
    exported=False,
)

# What was decided about a lesson or a situation: promoted, retired, merged into `target_id`, and so on.
verdicts = space_table(
    "verdicts",
    *assertion_columns("verdicts"),
    Column("about_id", BigInteger, nullable=False),
    Column("verdict", String, nullable=False),
    Column("target_id", BigInteger),
    Column("reason", String, nullable=False),
)

# An outcome's share for one situation. Of those with the same `judged_id` and `judge`, the latest counts.
credits = space_table(
    "credits",
    id_column("situation_id", info=refers_to("situations.id")),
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
