"""Packed observations, and things' histories.

Only the tables are made here. `things/recorder.py` reads an existing log into them a page at a time, so that a large
store opens at once, and a process that is stopped halfway loses nothing.
"""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def _key(name: str, type_: Any = sa.Integer) -> sa.Column[Any]:
    return sa.Column(name, type_, primary_key=True, autoincrement=False)


def _required(name: str, type_: Any) -> sa.Column[Any]:
    return sa.Column(name, type_, nullable=False)


def _partial_index(name: str, *columns: str) -> None:
    is_set = sa.text(f"{columns[0]} IS NOT NULL")
    op.create_index(name, "thing_events", ["space_id", *columns], sqlite_where=is_set, postgresql_where=is_set)


def upgrade() -> None:
    op.create_table(
        "observations",
        _key("space_id"),
        _key("entry_id", sa.BigInteger),
        sa.Column("previous_id", sa.BigInteger),
        _required("chain_id", sa.BigInteger),
        _required("is_delta", sa.Boolean),
        _required("is_partial", sa.Boolean),
        _required("is_large", sa.Boolean),
        sa.Column("changes", sa.Text),
        _required("packed", sa.Text),
    )
    op.create_index("observations_by_chain", "observations", ["space_id", "chain_id", "entry_id"])
    op.create_index("observations_by_previous", "observations", ["space_id", "previous_id"])
    op.create_table(
        "thing_events",
        _key("space_id"),
        _key("entry_id", sa.BigInteger),
        _key("position"),
        _required("name", sa.Text),
        _required("short", sa.Text),
        _required("kind", sa.Text),
        sa.Column("thread_id", sa.BigInteger),
        sa.Column("run_id", sa.BigInteger),
        sa.Column("observer", sa.Text),
        _required("at", sa.DateTime(timezone=True)),
        _required("parts", sa.Text),
        _required("health", sa.Integer),
        _required("is_subject", sa.Boolean),
        sa.Column("signature", sa.BigInteger),
        sa.Column("ended_id", sa.BigInteger),
        sa.Column("ended_at", sa.DateTime(timezone=True)),
        sa.Column("call_id", sa.Text),
        sa.Column("about_id", sa.BigInteger),
    )
    op.create_index("thing_events_by_name", "thing_events", ["space_id", "short", "entry_id"])
    _partial_index("thing_events_by_end", "ended_id")
    _partial_index("thing_events_by_signature", "signature", "entry_id")
    op.create_table(
        "thing_progress", _key("space_id"), sa.Column("through_id", sa.BigInteger), _required("added", sa.Integer)
    )
