"""Documents, and where each of their passages stands."""

from sqlalchemy import BigInteger, Boolean, Column, Index, Integer

from hitherto.store.schema import Json, String, Time, id_column, refers_to, space_table

documents = space_table(
    "documents",
    id_column(),
    Column("name", String, nullable=False),
    Column("title", String, nullable=False),
    Column("version", Integer, nullable=False),
    # The writer's authority. Replacing or deleting it needs at least as much. The text's origin is always external.
    Column("put_by", String, nullable=False),
    Column("recall", Boolean, nullable=False),
    Column("created_at", Time, nullable=False),
    Column("updated_at", Time, nullable=False),
    # For one that `sync` keeps: that folder's prefix, and the digest of the file.
    Column("folder", String),
    Column("digest", String),
    Column("metadata", Json, nullable=False),
    Column("text", String, nullable=False),
    Index("documents_by_name", "space_id", "name", unique=True),
    versioned=True,
)

# The passages themselves are in the recall index of the space's annex, where `id` stands in for an entry's.
document_passages = space_table(
    "document_passages",
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("document_id", BigInteger, nullable=False, info=refers_to("documents.id")),
    Column("position", Integer, nullable=False),
    # Shared by the passages that one heading was cut into.
    Column("section", Integer, nullable=False),
    Column("digest", String, nullable=False),
    Index("document_passages_by_document", "space_id", "document_id"),
    exported=False,
    versioned=True,
)
