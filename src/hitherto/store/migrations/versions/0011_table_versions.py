"""The versions by which a process checks what it has cached of a space's tables."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    op.add_column("spaces", sa.Column("versions", sa.Text, nullable=False, server_default="{}"))
