"""A space's transactions. Statements built through `Tx` cannot reach another space."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from itertools import islice
from typing import Any, TypeVar

from sqlalchemy import (
    Column,
    ColumnElement,
    Connection,
    CursorResult,
    Executable,
    FromClause,
    FunctionElement,
    Insert,
    Integer,
    Select,
    Table,
    bindparam,
    func,
    select,
)
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler

from hitherto.errors import InvalidInput, Withdrawn
from hitherto.store import snapshots
from hitherto.store.database import Database
from hitherto.store.schema import spaces
from hitherto.values import glimpse

Clock = Callable[[], datetime]
T = TypeVar("T")

_FIND = select(spaces).where(spaces.c.name == bindparam("name"))
_LOCK = _FIND.with_for_update()
_SAVE = spaces.update().where(spaces.c.id == bindparam("space_id"))


@cache
def _insert(table: Table) -> Insert:
    return table.insert()


def batches(values: Iterable[T], size: int = 500) -> Iterator[list[T]]:
    """Pieces small enough for an `IN` list, since both databases limit a statement's parameters."""
    remaining = iter(values)
    while batch := list(islice(remaining, size)):
        yield batch


class _Opaque(FunctionElement[int]):
    """A space's id, hidden from PostgreSQL's planner so that it plans for a space of average size.

    Given the id, it takes a space that is newer than its statistics for one row, and picks quadratic plans.
    """

    type = Integer()
    inherit_cache = True


@compiles(_Opaque)
def _spell(element: _Opaque, compiler: SQLCompiler, **options: Any) -> str:
    value = compiler.process(element.clauses, **options)
    return f"(SELECT {value})" if compiler.dialect.name == "postgresql" else value


def in_space(table: FromClause, space_id: int | None = None) -> ColumnElement[bool]:
    """The rows of one space: without an id, the one whose `Tx.run` is given the statement."""
    return table.c.space_id == _Opaque(bindparam("space", type_=Integer) if space_id is None else space_id)


def prepared(table: Table, *columns: Any) -> Select[*tuple[Any, ...]]:
    """Like `Tx.select`, for a query built once and given to `Tx.run`: building one costs more than running it."""
    return select(*(columns or [table])).select_from(table).where(in_space(table))


@dataclass
class Tx:
    """One transaction on one space. `counter`, `erasures` and `settings` are saved when a write commits."""

    connection: Connection
    database: Database
    now: datetime
    space_id: int
    counter: int
    erasures: int
    settings: dict[str, Any]

    @property
    def zone(self) -> str | None:
        return self.settings.get("time_zone")

    def new_ids(self, count: int) -> range:
        self.counter += count
        return range(self.counter - count + 1, self.counter + 1)

    def new_id(self) -> int:
        return self.new_ids(1)[0]

    def execute(self, statement: Executable, parameters: Any = None) -> CursorResult[*tuple[Any, ...]]:
        return self.connection.execute(statement, parameters)

    def run(self, statement: Executable, **parameters: Any) -> CursorResult[*tuple[Any, ...]]:
        return self.connection.execute(statement, {"space": self.space_id, **parameters})

    def select(self, table: Table, *columns: Any) -> Select[*tuple[Any, ...]]:
        return select(*(columns or [table])).select_from(table).where(in_space(table, self.space_id))

    def count(self, table: Table, *where: ColumnElement[bool]) -> int:
        return int(self.execute(self.select(table, func.count()).where(*where)).scalar_one())

    def ids(self, wanted: Column[int], column: Column[int], values: Iterable[int]) -> set[int]:
        """The values of `wanted` in the rows whose `column` has one of the `values`."""
        query = self.select(wanted.table, wanted)
        return {id_ for batch in batches(values) for id_ in self.execute(query.where(column.in_(batch))).scalars()}

    def insert(self, table: Table, rows: Iterable[Mapping[str, Any]], *, skip_existing: bool = False) -> None:
        if owned := [{**row, "space_id": self.space_id} for row in rows]:
            statement = self.database.dialect.insert_missing(table) if skip_existing else _insert(table)
            self.execute(statement, owned)

    def update(self, table: Table, /, *where: ColumnElement[bool], **values: Any) -> int:
        return self.execute(table.update().where(in_space(table, self.space_id), *where).values(values)).rowcount

    def delete(self, table: Table, *where: ColumnElement[bool]) -> int:
        return self.execute(table.delete().where(in_space(table, self.space_id), *where)).rowcount

    def delete_in(self, column: Column[int], values: Iterable[int]) -> int:
        """Delete the rows whose `column` has one of the `values`."""
        return sum(self.delete(column.table, column.in_(batch)) for batch in batches(values))

    def database_time(self) -> float:
        """The one clock that all of a store's processes share. Leases use it."""
        return float(self.connection.exec_driver_sql(f"SELECT {self.database.dialect.now_sql}").scalar_one())


@dataclass(frozen=True)
class Space:
    database: Database
    name: str
    clock: Clock

    def now(self) -> datetime:
        moment = self.clock()
        if not isinstance(moment, datetime) or moment.tzinfo is None:
            raise InvalidInput(f"the clock must return a datetime with a time zone, not {glimpse(moment)}")
        return moment.astimezone(UTC)

    def read(self) -> AbstractContextManager[Tx]:
        """A snapshot. A space that was never written to reads as empty, and is not created."""
        return snapshots.reused(self, self._read)

    @contextmanager
    def _read(self) -> Iterator[Tx]:
        with self.database.transaction(write=False) as connection:
            row = connection.execute(_FIND, {"name": self.name}).first()
            state = (row.id, row.counter, row.erasures, row.settings) if row else (0, 0, 0, {})
            yield Tx(connection, self.database, self.now(), *state)

    @contextmanager
    def write(self, *, read_at: int | None = None, dry_run: bool = False) -> Iterator[Tx]:
        """Locks the space. A dry run is rolled back at the end.

        Derived work passes, as `read_at`, the count of `erasures` at which it read its sources.
        """
        snapshots.release()
        with self.database.transaction(write=True) as connection:
            row = connection.execute(_LOCK, {"name": self.name}).first()
            if row is None:
                new = {"name": self.name, "counter": 0, "erasures": 0, "settings": {}}
                connection.execute(self.database.dialect.insert_missing(spaces), new)
                row = connection.execute(_LOCK, {"name": self.name}).one()
            if read_at is not None and read_at != row.erasures:
                raise Withdrawn("something was erased or rewound meanwhile, so nothing was stored: try again")
            tx = Tx(connection, self.database, self.now(), row.id, row.counter, row.erasures, dict(row.settings))
            yield tx
            if dry_run:
                connection.rollback()
                return
            state = {"counter": tx.counter, "erasures": tx.erasures, "settings": tx.settings}
            if changed := {key: value for key, value in state.items() if value != getattr(row, key)}:
                connection.execute(_SAVE, {"space_id": row.id, **changed})
