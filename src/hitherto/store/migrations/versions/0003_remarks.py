"""Remarks, and headings for the items of a prompt.

Only the tables are made here. A space's messages are read into them by its next prompt, worker round or consolidation.
This is the first step from release 0.1.0, so it also marks each space's log for `upkeep/upgrade.py`.
"""

import json
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def _key(name: str, type_: Any = sa.Integer) -> sa.Column[Any]:
    return sa.Column(name, type_, primary_key=True, autoincrement=False)


def upgrade() -> None:
    op.create_table(
        "remark_state",
        _key("space_id"),
        sa.Column("epoch", sa.BigInteger, nullable=False),
        sa.Column("listed", sa.BigInteger, nullable=False),
        sa.Column("batch", sa.Integer, nullable=False),
        sa.Column("embedder", sa.Text, nullable=False),
        sa.Column("classifier", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "remarks",
        _key("space_id"),
        _key("entry_id", sa.BigInteger),
        sa.Column("batch", sa.Integer, nullable=False),
        sa.Column("records", sa.LargeBinary),
    )
    op.create_index("remarks_by_batch", "remarks", ["space_id", "batch", "entry_id"])
    op.add_column("prompt_items", sa.Column("heading", sa.Text))
    connection = op.get_bind()
    marked = [
        {"id": row.id, "settings": json.dumps(json.loads(row.settings) | {"unread": [1, row.counter]})}
        for row in connection.execute(sa.text("SELECT id, counter, settings FROM spaces WHERE counter > 0")).all()
    ]
    if marked:
        connection.execute(sa.text("UPDATE spaces SET settings = :settings WHERE id = :id"), marked)
