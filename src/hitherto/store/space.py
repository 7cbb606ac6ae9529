"""A space's transactions. Statements built through `Tx` cannot reach another space."""

import secrets
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field, replace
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
    Row,
    Select,
    Table,
    UpdateBase,
    bindparam,
    func,
    select,
)
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler

from hitherto.errors import InvalidInput, Withdrawn
from hitherto.store import snapshots
from hitherto.store.database import Database
from hitherto.store.schema import Json, spaces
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


class _WithIds(FunctionElement[bool]):
    """Its clauses are a table's `space_id` and `id`, the space's id, and a list of ids in JSON."""

    inherit_cache = True


@compiles(_WithIds)
def _spell_ids(element: _WithIds, compiler: SQLCompiler, **options: Any) -> str:
    space_id, id_, space, ids = (compiler.process(each, **options) for each in element.clauses)
    if compiler.dialect.name == "postgresql":
        return f"({space_id}, {id_}) IN (SELECT {space}, unnest(CAST(translate({ids}, '[]', '{{}}') AS bigint[])))"
    return f"{space_id} = {space} AND {id_} IN (SELECT value FROM json_each({ids}))"


def prepared_by_ids(table: Table, *columns: Any) -> Select[*tuple[Any, ...]]:
    """Like `prepared`, for the rows whose ids are in the list `ids`.

    Among many small spaces PostgreSQL takes every space for small, and given `in_space` it would read all of a
    large one rather than look up each id.
    """
    given = _Opaque(bindparam("space", type_=Integer)), bindparam("ids", type_=Json)
    return select(*columns).select_from(table).where(_WithIds(table.c.space_id, table.c.id, *given))


@dataclass
class Tx:
    """One transaction on one space. `counter`, `erasures`, `settings` and `versions` are saved when a write commits."""

    connection: Connection
    database: Database
    now: datetime
    began: float
    """By `time.monotonic`, no later than its snapshot."""
    space_id: int = 0
    counter: int = 0
    erasures: int = 0
    settings: dict[str, Any] = field(default_factory=dict)
    versions: dict[str, int] = field(default_factory=dict)

    def on(self, row: Row[*tuple[Any, ...]]) -> "Tx":
        """The same transaction, on the space with this row of `spaces`."""
        state = {"counter": row.counter, "erasures": row.erasures, "settings": dict(row.settings)}
        return replace(self, space_id=row.id, versions=dict(row.versions), **state)

    @property
    def zone(self) -> str | None:
        return self.settings.get("time_zone")

    def new_ids(self, count: int) -> range:
        self.counter += count
        return range(self.counter - count + 1, self.counter + 1)

    def new_id(self) -> int:
        return self.new_ids(1)[0]

    def execute(self, statement: Executable, parameters: Any = None) -> CursorResult[*tuple[Any, ...]]:
        result = self.connection.execute(statement, parameters)
        # An insert's count is not reliable in every driver.
        is_change = isinstance(statement, Insert) or (isinstance(statement, UpdateBase) and result.rowcount)
        if is_change and isinstance(table := getattr(statement, "table", None), Table) and table.info.get("versioned"):
            self.versions[self._version_key(table)] = _version()
        return result

    def count_erasure(self) -> None:
        """Work in flight is refused, and all that any process has cached of the space's tables is read again."""
        self.erasures += 1
        self.versions[""] = _version()

    def version_of(self, tables: Iterable[Table]) -> tuple[int | None, ...]:
        """It differs whenever one of these `versioned` tables does. Its first part differs after each erasure."""
        return self.versions.get(""), *(self.versions.get(self._version_key(table)) for table in tables)

    def _version_key(self, table: Table) -> str:
        return table.name if self.space_id >= 0 else f"annex {table.name}"

    def run(self, statement: Executable, **parameters: Any) -> CursorResult[*tuple[Any, ...]]:
        return self.execute(statement, {"space": self.space_id, **parameters})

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

    def append(self, table: Table, rows: Iterable[Mapping[str, Any]]) -> None:
        """Like `insert`, for rows that no cached read depends on: the table keeps its version."""
        if owned := [{**row, "space_id": self.space_id} for row in rows]:
            self.connection.execute(_insert(table), owned)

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
        return snapshots.reused((self.database, self.name, self.clock), self._read)

    @contextmanager
    def _read(self) -> Iterator[Tx]:
        began = time.monotonic()
        with self.database.transaction(write=False) as connection:
            row = connection.execute(_FIND, {"name": self.name}).first()
            tx = Tx(connection, self.database, self.now(), began)
            yield tx.on(row) if row else tx

    @contextmanager
    def write(self, *, read_at: int | None = None, dry_run: bool = False) -> Iterator[Tx]:
        """Locks the space. A dry run is rolled back at the end.

        Derived work passes, as `read_at`, the count of `erasures` at which it read its sources.
        """
        snapshots.release()
        with self.database.transaction(write=True) as connection:
            row = locked(connection, self.database, self.name)
            if read_at is not None and read_at != row.erasures:
                raise Withdrawn("something was erased or rewound meanwhile, so nothing was stored: try again")
            tx = Tx(connection, self.database, self.now(), time.monotonic()).on(row)
            yield tx
            if dry_run:
                connection.rollback()
                return
            state = {"counter": tx.counter, "erasures": tx.erasures, "settings": tx.settings, "versions": tx.versions}
            if changed := {key: value for key, value in state.items() if value != getattr(row, key)}:
                connection.execute(_SAVE, {"space_id": row.id, "rests_until": None, **changed})

    def give_way(self) -> None:
        """Call it before each write of a long series, so that the writers who are waiting get their turn."""
        self.database.dialect.give_way()


def locked(connection: Connection, database: Database, name: str) -> Row[*tuple[Any, ...]]:
    """The space's row, which is made if need be: only a row can be locked against a writer who is about to make it."""
    if row := connection.execute(_LOCK, {"name": name}).first():
        return row
    new = {"name": name, "counter": 0, "erasures": 0, "settings": {}, "versions": {"": _version()}}
    connection.execute(database.dialect.insert_missing(spaces), new)
    return connection.execute(_LOCK, {"name": name}).one()


def _version() -> int:
    """Random, since a space's id can be used again and a store can be put back from a backup."""
    return secrets.randbits(48)
