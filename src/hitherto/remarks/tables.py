"""The remarks. All of it is derived from the log, and is made again whenever it is missing."""

from sqlalchemy import BigInteger, Column, Index, Integer, LargeBinary, Text

from hitherto.store.schema import id_column, refers_to, space_table

remark_state = space_table(
    "remark_state",
    # Drawn afresh whenever rows are deleted, which tells every process to reload.
    Column("epoch", BigInteger, nullable=False),
    # Every message of a person's up to this entry has been read, or has a row that says that it is waiting.
    Column("listed", BigInteger, nullable=False),
    Column("batch", Integer, nullable=False),
    # The embedder's id and a checksum of the package's classifier. When either changes, all is read again.
    Column("embedder", Text, nullable=False),
    # Fitted for that embedder. Empty for the default one, whose classifier is in the package.
    Column("classifier", LargeBinary, nullable=False),
    exported=False,
    versioned=True,
)

# A row for each message that holds a remark or is waiting to be read. It has offsets and vectors, and no text.
remarks = space_table(
    "remarks",
    id_column("entry_id", info=refers_to("entries.id")),
    # Messages are read in batches, numbered from 1. It is 0 while the message is waiting.
    Column("batch", Integer, nullable=False),
    Column("records", LargeBinary),
    Index("remarks_by_batch", "space_id", "batch", "entry_id"),
    exported=False,
    versioned=True,
)
