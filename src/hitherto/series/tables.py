"""Series are kept by thread and observer, many to a row. They can be rebuilt from the log, so are not exported."""

from sqlalchemy import BigInteger, Boolean, Column, Integer, LargeBinary

from hitherto.store.schema import String, id_column, refers_to, space_table

heads = space_table(
    "series_heads",
    id_column("thread_id", info=refers_to("threads.id")),
    Column("observer", String, primary_key=True),
    # The last observation that was taken in.
    Column("through", BigInteger, nullable=False),
    # Set while observations are still to be read from the log. New ones then wait their turn.
    Column("behind", Boolean, nullable=False),
    # How many of the recent readings are in no other block yet.
    Column("unsealed", Integer, nullable=False),
    # The last observation whose numbers were worth waking the model for, and the last in which one had drifted.
    Column("notable", BigInteger, nullable=False),
    Column("drifted", BigInteger, nullable=False),
    exported=False,
    versioned=True,
)

blocks = space_table(
    "series_blocks",
    id_column("thread_id", info=refers_to("threads.id")),
    Column("observer", String, primary_key=True),
    Column("kind", String, primary_key=True),
    # The start of its hour or day, in seconds since the epoch.
    Column("start", BigInteger, primary_key=True, autoincrement=False),
    # Tells apart the blocks of readings from one hour.
    Column("part", BigInteger, primary_key=True, autoincrement=False),
    Column("data", LargeBinary, nullable=False),
    exported=False,
    versioned=True,
)
