"""Lessons, the situations that they apply in, and their track records."""

from sqlalchemy import BigInteger, Boolean, Column, Double, Index, Integer, LargeBinary

from hitherto.store.schema import String, assertion_columns, id_column, refers_to, space_table

# Only the lesson's text. A lesson exists as long as one of its situations does.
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
    # What `text` is: a request, a tool's name, an error, a condition on the observation, or an action's attempt.
    Column("trigger", String, nullable=False, default="request", server_default="request"),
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
# One whose outcome was overruled is `void`.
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

# The tool results that are errors, and that no success has followed yet.
failures = space_table(
    "failures",
    id_column(),
    Column("thread_id", BigInteger, nullable=False),
    Index("failures_by_thread", "space_id", "thread_id"),
)

# The score of each judged run or reply for which a lesson was either shown or withheld at random.
comparisons = space_table(
    "comparisons",
    id_column("judged_id"),
    id_column("lesson_id", info=refers_to("lessons.id")),
    Column("withheld", Boolean, nullable=False),
    Column("score", Double, nullable=False),
)

# In a space that contributes to a shared one: its outcomes' shares for the situations of that space, `pool`.
contributed_credits = space_table(
    "contributed_credits",
    id_column("entry_id"),
    id_column("situation_id"),
    Column("pool", String, nullable=False),
    Column("score", Double, nullable=False),
    Column("weight", Double, nullable=False),
    Column("void", Boolean, nullable=False),
)

# In a shared space: the sums of its contributors' credits.
pooled_credits = space_table(
    "pooled_credits",
    id_column("situation_id", info=refers_to("situations.id")),
    Column("wins", Double, nullable=False),
    Column("losses", Double, nullable=False),
)

# In a shared space: the contributors' lessons that one of its own rests on. `source` is a digest of a space's name.
adoptions = space_table(
    "adoptions",
    id_column("lesson_id", info=refers_to("lessons.id")),
    Column("source", String, primary_key=True),
    id_column("source_lesson_id"),
    # Whether the shared lesson has this one's words, and so cannot outlast it.
    Column("gave_wording", Boolean, nullable=False),
    # How many spaces the shared lesson needs.
    Column("needed", Integer, nullable=False),
)
