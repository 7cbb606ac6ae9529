"""Lessons' triggers, errors that await a fix, hold-outs, and what spaces contribute to a shared one."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def _key(name: str, type_: Any = sa.BigInteger) -> sa.Column[Any]:
    return sa.Column(name, type_, primary_key=True, autoincrement=False)


def _table(name: str, keys: list[sa.Column[Any]], **columns: Any) -> None:
    rest = [sa.Column(column, type_, nullable=False) for column, type_ in columns.items()]
    op.create_table(name, _key("space_id", sa.Integer), *keys, *rest)


def upgrade() -> None:
    op.add_column("situations", sa.Column("trigger", sa.Text, nullable=False, server_default="request"))
    _table("failures", [_key("id")], thread_id=sa.BigInteger)
    op.create_index("failures_by_thread", "failures", ["space_id", "thread_id"])
    _table("comparisons", [_key("judged_id"), _key("lesson_id")], withheld=sa.Boolean, score=sa.Double)
    _table(
        "contributed_credits",
        [_key("entry_id"), _key("situation_id")],
        pool=sa.Text,
        score=sa.Double,
        weight=sa.Double,
        void=sa.Boolean,
    )
    _table("pooled_credits", [_key("situation_id")], wins=sa.Double, losses=sa.Double)
    _table(
        "adoptions",
        [_key("lesson_id"), _key("source", sa.Text), _key("source_lesson_id")],
        gave_wording=sa.Boolean,
        needed=sa.Integer,
    )
