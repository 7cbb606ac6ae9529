"""The recall index."""

from typing import Any

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import postgresql

revision = "0002"
down_revision = "0001"

DIALECT_DDL = {
    "sqlite": (
        """CREATE TRIGGER passage_added AFTER INSERT ON passages BEGIN
            INSERT INTO passage_postings SELECT new.space_id, value, new.id FROM json_each(new.terms);
        END""",
        """CREATE TRIGGER passage_removed AFTER DELETE ON passages BEGIN
            DELETE FROM passage_postings
            WHERE space_id = old.space_id AND id = old.id
            AND term IN (SELECT value FROM json_each(old.terms));
        END""",
    ),
    "postgresql": ("CREATE INDEX passages_by_term ON passages USING gin (terms) WITH (fastupdate = off)",),
}


def _key(name: str, type_: Any = sa.Integer) -> sa.Column[Any]:
    return sa.Column(name, type_, primary_key=True, autoincrement=False)


def _required(name: str, type_: Any) -> sa.Column[Any]:
    return sa.Column(name, type_, nullable=False)


def upgrade() -> None:
    op.create_table(
        "recall_state",
        _key("space_id"),
        _required("epoch", sa.BigInteger),
        _required("last", sa.Integer),
        sa.Column("embedder", sa.Text),
        _required("embedded", sa.Integer),
        _required("dimensions", sa.Integer),
        _required("floor", sa.Double),
        _required("reindexing", sa.Boolean),
        sa.Column("rebuilt", sa.BigInteger),
        _required("judged", sa.Integer),
    )
    op.create_table(
        "passages",
        _key("space_id"),
        _key("id"),
        _required("entry_id", sa.BigInteger),
        sa.Column("thread_id", sa.BigInteger),
        sa.Column("run_id", sa.BigInteger),
        _required("kind", sa.Text),
        _required("role", sa.Text),
        _required("origin", sa.Text),
        sa.Column("speaker", sa.Text),
        _required("at", sa.DateTime(timezone=True)),
        _required("has_vectors", sa.Boolean),
        _required("text", sa.Text),
        _required("terms", sa.Text().with_variant(postgresql.TSVECTOR(), "postgresql")),
    )
    op.create_index("passages_by_entry", "passages", ["space_id", "entry_id"])
    op.create_index("passages_by_thread", "passages", ["space_id", "thread_id", "id"])
    op.create_table(
        "passage_cards",
        _key("space_id"),
        _key("id"),
        _required("card", sa.LargeBinary),
        _required("fade", sa.Double),
        _required("trivial", sa.Boolean),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "passage_sketches",
        _key("space_id"),
        _key("id"),
        _required("sketch", sa.LargeBinary().with_variant(postgresql.BIT(varying=True), "postgresql")),
        sqlite_with_rowid=False,
    )
    op.create_table("passage_vectors", _key("space_id"), _key("id"), _required("vectors", sa.LargeBinary))
    op.create_table(
        "passage_postings", _key("space_id"), _key("term", sa.BigInteger), _key("id"), sqlite_with_rowid=False
    )
    for statement in DIALECT_DDL[op.get_bind().dialect.name]:
        op.execute(statement)
