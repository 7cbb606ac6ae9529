"""The log: threads, runs and entries."""

from sqlalchemy import BigInteger, Boolean, Column, Double, Index, Integer

from hitherto.store.schema import Json, String, Time, id_column, partial_index, refers_to, space_table

BY_A_PERSON = "kind = 'message' AND role = 'user'"
QUOTING = """metadata LIKE '%"quotes"%'"""
"""Holds for the results of memory tools, which list what they quote."""

threads = space_table(
    "threads",
    id_column(),
    Column("name", String, nullable=False),
    Column("created_at", Time, nullable=False),
    # The run that holds the thread. Its id is the fencing token.
    Column("lease_run_id", BigInteger, info=refers_to("runs.id")),
    Column("lease_expires", Double),
    Column("lease_process", String),
    Index("threads_by_name", "space_id", "name", unique=True),
    versioned=True,
)

runs = space_table(
    "runs",
    id_column(),
    Column("thread_id", BigInteger, nullable=False, info=refers_to("threads.id")),
    Column("started_at", Time, nullable=False),
    Column("ended_at", Time),
    Column("status", String, nullable=False),
    Index("runs_by_thread", "space_id", "thread_id", "id"),
)

# Appending messages and observations does not change its version, so a cached read must not depend on those.
entries = space_table(
    "entries",
    id_column(),
    Column("thread_id", BigInteger, info=refers_to("threads.id")),
    Column("run_id", BigInteger, info=refers_to("runs.id")),
    Column("kind", String, nullable=False),
    Column("role", String, nullable=False),
    Column("origin", String, nullable=False),
    Column("speaker", String),
    Column("at", Time, nullable=False),
    Column("key", String),
    Column("digest", String),
    Column("about_id", BigInteger),
    # Set while a decision or an approval is open, so that finding those never scans the closed ones.
    Column("due_at", Time),
    Column("recall", Boolean, nullable=False),
    Column("withdrawn", Boolean, nullable=False),
    # The space's id counter at the rewind. Only prompts with ids up to this could have shown the entry.
    Column("withdrawn_after", BigInteger),
    Column("data", Json, nullable=False),
    Column("metadata", Json, nullable=False),
    Column("text", String, nullable=False),
    Column("message", Json),
    # The minutes that `at` was ahead of UTC when it was given. Without them, the space's time zone applies.
    Column("utc_offset", Integer),
    Index("entries_by_thread", "space_id", "thread_id", "id"),
    Index("entries_by_kind", "space_id", "kind", "thread_id", "id"),
    partial_index("entries_by_run", "run_id", "id", where="run_id IS NOT NULL"),
    partial_index("entries_by_subject", "about_id", "id", where="about_id IS NOT NULL"),
    partial_index("entries_by_key", "key", "thread_id", where="key IS NOT NULL"),
    partial_index("entries_by_due", "due_at", "thread_id", where="due_at IS NOT NULL"),
    partial_index("entries_by_time", "at", "id", where=BY_A_PERSON),
    Index("entries_by_day", "space_id", "at"),
    partial_index("entries_quoting", "id", where=QUOTING),
    versioned=True,
)

# Large observations. Their entries' own text is empty. See `packing.py`.
observations = space_table(
    "observations",
    id_column("entry_id", info=refers_to("entries.id")),
    Column("previous_id", BigInteger, info=refers_to("entries.id")),
    # Shared by the observations that must be read together.
    Column("chain_id", BigInteger, nullable=False),
    # Whether it was compressed against the previous one.
    Column("is_delta", Boolean, nullable=False),
    Column("is_partial", Boolean, nullable=False),
    Column("is_large", Boolean, nullable=False),
    Column("changes", String),
    # A Zstandard frame, in Base64.
    Column("packed", String, nullable=False),
    Index("observations_by_chain", "space_id", "chain_id", "entry_id"),
    Index("observations_by_previous", "space_id", "previous_id"),
)

# Images and files, stored once however many messages carry them.
blobs = space_table("blobs", Column("digest", String, primary_key=True), Column("data", String, nullable=False))

attachments = space_table(
    "attachments",
    id_column("entry_id", info=refers_to("entries.id")),
    Column("position", Integer, primary_key=True, autoincrement=False),
    Column("path", Json, nullable=False),
    Column("digest", String, nullable=False, info=refers_to("blobs.digest")),
    Index("attachments_by_digest", "space_id", "digest"),
)

# Digests of erased entries' keys, so that importing the same file again restores nothing.
tombstones = space_table("tombstones", Column("digest", String, primary_key=True), erased=False)
