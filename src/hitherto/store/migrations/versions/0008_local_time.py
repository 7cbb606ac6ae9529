"""Each entry's UTC offset, and an index that finds people's messages by time."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.add_column("entries", sa.Column("utc_offset", sa.Integer))
    said = sa.text("kind = 'message' AND role = 'user'")
    op.create_index("entries_by_time", "entries", ["space_id", "at", "id"], sqlite_where=said, postgresql_where=said)
