"""Documents."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"


def _key(name: str, type_: Any = sa.Integer) -> sa.Column[Any]:
    return sa.Column(name, type_, primary_key=True, autoincrement=False)


def _required(name: str, type_: Any) -> sa.Column[Any]:
    return sa.Column(name, type_, nullable=False)


def upgrade() -> None:
    op.create_table(
        "documents",
        _key("space_id"),
        _key("id", sa.BigInteger),
        _required("name", sa.Text),
        _required("title", sa.Text),
        _required("version", sa.Integer),
        _required("put_by", sa.Text),
        _required("recall", sa.Boolean),
        _required("created_at", sa.DateTime(timezone=True)),
        _required("updated_at", sa.DateTime(timezone=True)),
        sa.Column("folder", sa.Text),
        sa.Column("digest", sa.Text),
        _required("metadata", sa.Text),
        _required("text", sa.Text),
    )
    op.create_index("documents_by_name", "documents", ["space_id", "name"], unique=True)
    op.create_table(
        "document_passages",
        _key("space_id"),
        _key("id"),
        _required("document_id", sa.BigInteger),
        _required("position", sa.Integer),
        _required("section", sa.Integer),
        _required("digest", sa.Text),
    )
    op.create_index("document_passages_by_document", "document_passages", ["space_id", "document_id"])
