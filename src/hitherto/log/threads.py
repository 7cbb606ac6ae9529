"""Threads by name."""

from collections.abc import Mapping

from sqlalchemy import Label, Table, bindparam, case, func, literal_column, select, tuple_

from hitherto.log.tables import threads as table
from hitherto.store import Tx
from hitherto.store.cache import cached
from hitherto.store.space import prepared
from hitherto.values import checked_name

_NAMED = prepared(table, table.c.id).where(table.c.name == bindparam("name"))


@cached(table)
def find(tx: Tx, name: str) -> int:
    """The thread's id, or 0, which no row has, if nothing was ever written to it."""
    return tx.run(_NAMED, name=name).scalar() or 0


def find_if_named(tx: Tx, name: str | None) -> int | None:
    """For a caller's argument, in which None stands for every thread."""
    return None if name is None else find(tx, checked_name(name, "a thread's name"))


def find_or_create(tx: Tx, name: str) -> int:
    if not (thread_id := find(tx, name)):
        thread_id = tx.new_id()
        tx.insert(table, [{"id": thread_id, "name": name, "created_at": tx.now}])
    return thread_id


def name_of(rows: Table) -> Label[str]:
    """One more column for a query on a table that has a `thread_id`."""
    key, wanted = tuple_(table.c.space_id, table.c.id), tuple_(rows.c.space_id, func.coalesce(rows.c.thread_id, 0))
    # Where most spaces have one thread, PostgreSQL would find an equal key by reading all of the space's names.
    first = select(case((key == wanted, table.c.name))).where(key >= wanted).order_by(table.c.space_id, table.c.id)
    return first.limit(literal_column("1")).correlate_except(table).scalar_subquery().label("thread")


@cached(table)
def names(tx: Tx, *ids: int) -> Mapping[int, str]:
    """Names by id, oldest thread first: of these threads, or of all."""
    query = tx.select(table, table.c.id, table.c.name).order_by(table.c.id)
    return {row.id: row.name for row in tx.execute(query.where(table.c.id.in_(ids)) if ids else query)}
