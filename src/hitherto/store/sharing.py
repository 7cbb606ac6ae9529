"""Reading the shared spaces that a space's settings name. Nothing is ever written to them this way."""

from sqlalchemy import select

from hitherto.store import Tx
from hitherto.store.schema import spaces


def shared(tx: Tx) -> dict[str, Tx]:
    """Each shared space that exists, by name, seen in the same transaction. What it shares in turn is not followed."""
    if not (names := tx.settings.get("reads")):
        return {}
    rows = tx.execute(select(spaces).where(spaces.c.name.in_(names), spaces.c.id != tx.space_id))
    return {row.name: tx.on(row) for row in sorted(rows, key=lambda row: names.index(row.name))}
