"""Keeps what was read from tables that seldom change, such as facts and core, until one of them does.

A write gives each `versioned` table that it changes a new version, in the space's row. Every transaction reads that row
first, so checking a cached result costs no statement, whichever process wrote.
"""

from collections.abc import Callable, Sized
from functools import wraps
from typing import TYPE_CHECKING, Concatenate, ParamSpec, TypeVar, cast

from sqlalchemy import Table

if TYPE_CHECKING:
    from hitherto.store.space import Tx

P = ParamSpec("P")
T = TypeVar("T")

MOST_ROWS = 20_000
"""For all of a store's spaces together."""


def cached(*tables: Table) -> Callable[[Callable[Concatenate["Tx", P], T]], Callable[Concatenate["Tx", P], T]]:
    """For a function that reads only these tables, and not `tx.now`. Callers must not change what it returns."""
    assert all(table.info["versioned"] for table in tables)
    names = [table.name for table in tables]

    def decorate(read: Callable[Concatenate["Tx", P], T]) -> Callable[Concatenate["Tx", P], T]:
        @wraps(read)
        def through_cache(tx: "Tx", /, *args: P.args, **kwargs: P.kwargs) -> T:
            if not tx.written.isdisjoint(names):
                return read(tx, *args, **kwargs)  # This write may still be rolled back.
            key, version = (read, tx.space_id, args, *kwargs.items()), [tx.versions.get(n) for n in ("", *names)]
            if (held := tx.database.reads.get(key)) and held[0] == version:
                return cast(T, held[1])
            found = read(tx, *args, **kwargs)
            tx.database.reads.put(key, (version, found), 1 + (len(found) if isinstance(found, Sized) else 0))
            return found

        return through_cache

    return decorate
