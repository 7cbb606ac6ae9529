"""What happened to each thing."""

from sqlalchemy import BigInteger, Boolean, Column, Index, Integer

from hitherto.store.schema import Json, String, Time, id_column, partial_index, refers_to, space_table

# One row for each state that a thing was in, and for each entry that acted on it or spoke of it.
thing_events = space_table(
    "thing_events",
    id_column("entry_id", info=refers_to("entries.id")),
    Column("position", Integer, primary_key=True, autoincrement=False),
    Column("name", String, nullable=False),
    # What the name is looked up by: folded, and for a file without its folder.
    Column("short", String, nullable=False),
    Column("kind", String, nullable=False),
    Column("thread_id", BigInteger),
    Column("run_id", BigInteger),
    Column("observer", String),
    Column("at", Time, nullable=False),
    Column("parts", Json, nullable=False),
    Column("health", Integer, nullable=False),
    Column("is_subject", Boolean, nullable=False),
    # Equal for the same trouble on different things.
    Column("signature", BigInteger),
    # The first observation that no longer showed it.
    Column("ended_id", BigInteger, info=refers_to("entries.id")),
    Column("ended_at", Time),
    Column("call_id", String),
    # For a tool's result, the entry with its call.
    Column("about_id", BigInteger),
    Index("thing_events_by_name", "space_id", "short", "entry_id"),
    partial_index("thing_events_by_end", "ended_id", where="ended_id IS NOT NULL"),
    partial_index("thing_events_by_signature", "signature", "entry_id", where="signature IS NOT NULL"),
    versioned=True,
)

# How far the log has been read. A space that has entries and no row here is from before there were things.
thing_progress = space_table(
    "thing_progress",
    # The last entry read, or null once each entry is read as it is written.
    Column("through_id", BigInteger),
    # Events added since the table was last pruned.
    Column("added", Integer, nullable=False),
    bookkeeping=True,
    versioned=True,
)
