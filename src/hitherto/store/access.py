"""What the server keeps: credentials, and the receipts that make a retried write harmless."""

from sqlalchemy import BigInteger, Column, Index, Table

from hitherto.store.schema import Json, String, Time, metadata, space_table

# API keys, sign-in links and browser sessions. Only a digest of each secret is kept.
credentials = Table(
    "credentials",
    metadata,
    Column("digest", String, primary_key=True),
    # A session carries the id of the key that opened it, so that one revocation ends both.
    Column("id", String, nullable=False),
    Column("kind", String, nullable=False),
    Column("name", String, nullable=False),
    Column("role", String, nullable=False),
    # Null stands for every space.
    Column("spaces", Json),
    Column("created_at", Time, nullable=False),
    Column("expires_at", Time),
    Column("revoked_at", Time),
    Column("shared", Json, nullable=False, server_default="[]"),
)

# The ids that a write with an idempotency key gave out. It holds no text, so erasure has nothing to find here.
receipts = space_table(
    "receipts",
    Column("key", String, primary_key=True),
    Column("request", String, nullable=False),
    Column("first_id", BigInteger, nullable=False),
    Column("last_id", BigInteger, nullable=False),
    Column("at", Time, nullable=False),
    Index("receipts_by_time", "space_id", "at"),
    exported=False,
    erased=False,
)
