"""The index lists its latest small changes, so that a process need not read all of a large one again."""

import sqlalchemy as sa
from alembic import op

revision = "0014"
down_revision = "0013"


def upgrade() -> None:
    op.add_column("recall_state", sa.Column("touched", sa.Text))
