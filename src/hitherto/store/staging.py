"""A hidden space that is filled in many transactions, and then takes another's place in one."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from hitherto.store.annex import annex_of
from hitherto.store.schema import STAGING, metadata, spaces
from hitherto.store.space import Space, Tx, locked


def beside(space: Space) -> Space:
    return replace(space, name=STAGING + space.name)


def empty(tx: Tx) -> None:
    for table in metadata.tables.values():
        if "space_id" in table.c:
            tx.delete(table)
            annex_of(tx).delete(table)


def discard(tx: Tx) -> None:
    empty(tx)
    tx.execute(spaces.delete().where(spaces.c.id == tx.space_id))


@contextmanager
def replacing(tx: Tx, name: str) -> Iterator[Tx]:
    """Yields the space of that name, locked. Unless the block raises, `tx`'s space then takes its name."""
    old = tx.on(locked(tx.connection, tx.database, name))
    yield old
    discard(old)
    tx.execute(spaces.update().where(spaces.c.id == tx.space_id).values(name=name))
