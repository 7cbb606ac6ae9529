"""Series.

Each thread that has observations is marked as behind. `series/replaying.py` then reads its log a page at a time, so
that a large store opens at once, and a process that is stopped halfway loses nothing.
"""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def _key(name: str, type_: Any) -> sa.Column[Any]:
    return sa.Column(name, type_, primary_key=True, autoincrement=False)


def _required(name: str, type_: Any) -> sa.Column[Any]:
    return sa.Column(name, type_, nullable=False)


def _owner() -> list[sa.Column[Any]]:
    return [_key("space_id", sa.Integer), _key("thread_id", sa.BigInteger), _key("observer", sa.Text)]


def upgrade() -> None:
    op.create_table(
        "series_heads",
        *_owner(),
        _required("through", sa.BigInteger),
        _required("behind", sa.Boolean),
        _required("unsealed", sa.Integer),
        _required("notable", sa.BigInteger),
        _required("drifted", sa.BigInteger),
    )
    op.create_table(
        "series_blocks",
        *_owner(),
        _key("kind", sa.Text),
        _key("start", sa.BigInteger),
        _key("part", sa.BigInteger),
        _required("data", sa.LargeBinary),
    )
    op.execute(
        "INSERT INTO series_heads (space_id, thread_id, observer, through, behind, unsealed, notable, drifted) "
        "SELECT DISTINCT space_id, thread_id, COALESCE(speaker, ''), 0, TRUE, 0, 0, 0 FROM entries "
        "WHERE kind = 'observation' AND thread_id IS NOT NULL"
    )
