"""Keeps what was read from a table until the table changes.

Each change to a `versioned` table gives it a new version, which is saved in the space's row. Every transaction reads
that row first, so checking a cached result costs no statement, whichever process wrote. Versions are random, so what
was read in a write that rolled back is never used.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Hashable, Iterable, Sized
from typing import TYPE_CHECKING, Any, Concatenate, Generic, ParamSpec, TypeVar, cast

from sqlalchemy import Column, Table

if TYPE_CHECKING:
    from hitherto.store.space import Tx

P = ParamSpec("P")
T = TypeVar("T")

MOST_ROWS = 20_000
"""For all of a store's spaces together."""
_FEW = 500


class Cached(Generic[P, T]):
    def __init__(self, read: Callable[Concatenate[Tx, P], T], tables: Collection[Table]) -> None:
        assert all(table.info["versioned"] for table in tables)
        self._read, self._tables = read, tables

    def __call__(self, tx: Tx, /, *args: P.args, **kwargs: P.kwargs) -> T:
        held = tx.database.reads.get((self, tx.space_id, args, *kwargs.items()))
        if held and held[0] == tx.version_of(self._tables):
            return cast(T, held[1])
        return self.put(tx, self._read(tx, *args, **kwargs), *args, **kwargs)

    def put(self, tx: Tx, result: T, /, *args: P.args, **kwargs: P.kwargs) -> T:
        """For a writer, who knows what a read would now give."""
        size = 1 + (len(result) if isinstance(result, Sized) else 0)
        tx.database.reads.put((self, tx.space_id, args, *kwargs.items()), (tx.version_of(self._tables), result), size)
        return result


def cached(*tables: Table) -> Callable[[Callable[Concatenate[Tx, P], T]], Cached[P, T]]:
    """For a function that reads only these tables, and not `tx.now`. Callers must not change what it returns."""
    return lambda read: Cached(read, tables)


def possibly_in(tx: Tx, column: Column[Any], values: Iterable[Hashable]) -> set[Any]:
    """The values, less any that the column is known not to hold. Most words of a turn name nothing.

    The column's own values are read if they are few, and only the second time that it is asked about unchanged.
    """
    key, version = (column, tx.space_id), tx.version_of([column.table])
    held: Any = tx.database.reads.get(key)
    if not held or held[0] != version:
        held = tx.database.reads.put(key, (version, None))
    elif held[1] is None:
        found = set(tx.execute(tx.select(column.table, column).distinct().limit(_FEW)).scalars())
        held = tx.database.reads.put(key, (version, found), len(found) + 1)
    return set(values) if held[1] is None or len(held[1]) == _FEW else held[1].intersection(values)
