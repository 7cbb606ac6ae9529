"""Facts that a model reads from a conversation have a sentence, which has a vector."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    for name in ("text", "about", "happened", "context_ids"):
        op.add_column("statements", sa.Column(name, sa.Text))
    op.create_table(
        "fact_vectors",
        sa.Column("space_id", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("id", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("embedder", sa.Text, nullable=False),
        sa.Column("vector", sa.LargeBinary, nullable=False),
    )
