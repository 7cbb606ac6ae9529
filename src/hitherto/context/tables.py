"""The record of each prompt."""

from sqlalchemy import BigInteger, Boolean, Column, Index, Integer

from hitherto.store.schema import Json, String, Time, id_column, refers_to, space_table

# A frame is the prompts from one compaction to the next. It has the id of its first prompt.
prompts = space_table(
    "prompts",
    id_column(),
    Column("thread_id", BigInteger, nullable=False),
    Column("run_id", BigInteger),
    Column("frame_id", BigInteger, nullable=False, info=refers_to("prompts.id")),
    Column("at", Time, nullable=False),
    Column("last_entry_id", BigInteger, nullable=False),
    Column("budget", Integer, nullable=False),
    # Something that it showed was withdrawn, so the next prompt starts a new frame.
    Column("stale", Boolean, nullable=False),
    Column("layout", Json, nullable=False),
    Column("bill", Json, nullable=False),
    Index("prompts_by_thread", "space_id", "thread_id", "id"),
    Index("prompts_by_frame", "space_id", "frame_id", "id"),
    Index("prompts_by_run", "space_id", "run_id", "id"),
    Index("prompts_by_time", "space_id", "at"),
    versioned=True,
)

# What a prompt added to its frame besides entries. `source_id` is the row that the text came from.
prompt_items = space_table(
    "prompt_items",
    id_column("prompt_id", info=refers_to("prompts.id")),
    Column("position", Integer, primary_key=True, autoincrement=False),
    Column("kind", String, nullable=False),
    Column("source_id", BigInteger),
    Column("frozen", Boolean, nullable=False),
    Column("text", String, nullable=False),
    Column("why", String, nullable=False),
    Column("heading", String),
    Index("prompt_items_by_source", "space_id", "source_id"),
)
