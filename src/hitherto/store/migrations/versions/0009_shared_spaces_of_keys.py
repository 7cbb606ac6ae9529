"""The spaces that a key may let its own spaces read."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.add_column("credentials", sa.Column("shared", sa.Text, nullable=False, server_default="[]"))
