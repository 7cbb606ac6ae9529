"""Large writes are indexed in pieces, and SQLite keeps each term of a passage once."""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    op.add_column("recall_state", sa.Column("backlog", sa.Text))
    op.add_column("passage_postings", sa.Column("held_by", sa.BigInteger, nullable=False, server_default="1"))
    if op.get_bind().dialect.name == "sqlite":
        op.execute("DROP TRIGGER passage_added")
        op.execute("DROP TRIGGER passage_removed")
        op.execute("UPDATE passages SET terms = json_array_length(terms)")
        op.execute(
            """CREATE TRIGGER passage_added AFTER INSERT ON passages WHEN new.terms != '0' BEGIN
            INSERT INTO passage_postings SELECT new.space_id, key, new.id, value FROM json_each(new.terms);
            UPDATE passages SET terms = changes() WHERE rowid = new.rowid;
        END"""
        )
