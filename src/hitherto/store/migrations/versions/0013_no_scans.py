"""What spares the worker, `stats`, erasure and metadata filters from reading everything."""

import json

import sqlalchemy as sa
from alembic import op

from hitherto.values import labels_of

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    op.add_column("spaces", sa.Column("rests_until", sa.DateTime(timezone=True)))
    op.add_column("spaces", sa.Column("rests_with_model", sa.Boolean))
    op.create_index("entries_by_day", "entries", ["space_id", "at"])
    op.create_index("prompts_by_time", "prompts", ["space_id", "at"])
    quoting = sa.text("""metadata LIKE '%"quotes"%'""")
    op.create_index("entries_quoting", "entries", ["space_id", "id"], sqlite_where=quoting, postgresql_where=quoting)
    keys = {"space_id": sa.Integer, "label": sa.BigInteger, "entry_id": sa.BigInteger}
    labels = op.create_table(
        "entry_labels",
        *(sa.Column(name, type_, primary_key=True, autoincrement=False) for name, type_ in keys.items()),
        sqlite_with_rowid=False,
    )
    connection = op.get_bind()
    page = sa.text(
        """SELECT space_id, id, metadata FROM entries
        WHERE (space_id, id) > (:space, :id) AND metadata != '{}' AND recall AND NOT withdrawn
        ORDER BY space_id, id LIMIT 1000"""
    )
    after = {"space": 0, "id": 0}
    while rows := connection.execute(page, after).all():
        found = [(row, label) for row in rows for label in labels_of(json.loads(row.metadata))]
        op.bulk_insert(labels, [{"space_id": row.space_id, "label": label, "entry_id": row.id} for row, label in found])
        after = {"space": rows[-1].space_id, "id": rows[-1].id}
    op.create_index("entry_labels_by_entry", "entry_labels", ["space_id", "entry_id"])
