"""Column types, and the shape that every table of a space shares."""

import json
from datetime import UTC, datetime
from typing import Any, NamedTuple

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Connection,
    DateTime,
    Dialect,
    FunctionElement,
    Index,
    Integer,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    event,
    text,
)
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.schema import SchemaItem
from sqlalchemy.sql.compiler import SQLCompiler

from hitherto.values import storable, to_json

metadata = MetaData()


class String(TypeDecorator[str]):
    """Text that both databases accept."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return None if value is None else storable(value)


class WrittenJson(NamedTuple):
    """A value for a `Json` column that is storable text already."""

    text: str


class Json(TypeDecorator[Any]):
    """JSON kept as text: `jsonb` reorders keys, and a replayed prompt must not change by a byte."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: Any, dialect: Dialect) -> str | None:
        if isinstance(value, WrittenJson):
            return value.text
        return None if value is None else storable(to_json(value))

    def process_result_value(self, value: str | None, dialect: Dialect) -> Any:
        return None if value is None else {} if value == "{}" else json.loads(value)


class Time(TypeDecorator[datetime]):
    """An aware time, in UTC."""

    impl = DateTime(timezone=True)
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return None if value is None else value.astimezone(UTC)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        if value is None:
            return None
        return value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC)


class Day(FunctionElement[str]):
    """A `Time`'s date in UTC, as 2026-03-02."""

    type = Text()
    inherit_cache = True


@compiles(Day)
def _day(element: Day, compiler: SQLCompiler, **options: Any) -> str:
    time = compiler.process(element.clauses, **options)
    is_postgres = compiler.dialect.name == "postgresql"
    return f"to_char({time} AT TIME ZONE 'UTC', 'YYYY-MM-DD')" if is_postgres else f"substr({time}, 1, 10)"


STAGING = "\x01"
"""Starts the name of a space that a restore is still filling. No caller can name one."""

spaces = Table(
    "spaces",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", String, nullable=False, unique=True),
    # The last id given out. Every write locks this row first, so ids are in commit order.
    Column("counter", BigInteger, nullable=False),
    # Counts erasures and rewinds, so that caches and work in flight can tell that they are stale.
    Column("erasures", BigInteger, nullable=False),
    Column("settings", Json, nullable=False),
    # A random number for the last change of each `versioned` table, by its name, and under "" one for all of them.
    Column("versions", Json, nullable=False, server_default="{}"),
    # Until when the worker need not look at it, and whether the worker that found so had a model. See `resting.py`.
    Column("rests_until", Time),
    Column("rests_with_model", Boolean),
)


def partial_index(name: str, *columns: str, where: str, sqlite_where: str | None = None) -> Index:
    """An index on a space's rows that meet a condition. SQLite uses it only for a query that spells that the same."""
    index = Index(name, "space_id", *columns, sqlite_where=text(sqlite_where or where))

    # Passing it now would import SQLAlchemy's PostgreSQL dialect, at 60 ms for every SQLite process.
    @event.listens_for(metadata, "before_create")
    def _condition(_target: object, connection: Connection, **_: Any) -> None:
        if connection.dialect.name == "postgresql":
            index.dialect_options["postgresql"]["where"] = text(where)

    return index


def space_table(
    name: str,
    *columns: SchemaItem,
    exported: bool = True,
    erased: bool = True,
    bookkeeping: bool = False,
    versioned: bool = False,
) -> Table:
    """A table whose rows belong to a space. Its primary key starts with `space_id`.

    A table that can be rebuilt is not `exported`. One that holds no text and must outlast an erasure of the whole
    space is not `erased`. A space whose only rows are `bookkeeping` still counts as empty for a restore. What is read
    from a `versioned` table can be kept between calls: see `store.cache`.
    """
    space_id = Column("space_id", Integer, primary_key=True, autoincrement=False)
    info = {"exported": exported, "erased": erased, "bookkeeping": bookkeeping, "versioned": versioned}
    return Table(name, metadata, space_id, *columns, info=info)


def id_column(name: str = "id", info: dict[str, str] | None = None) -> Column[int]:
    """Part of a primary key, holding an id from the space's counter."""
    return Column(name, BigInteger, primary_key=True, autoincrement=False, info=info)


def refers_to(column: str) -> dict[str, str]:
    """A column's `info`, for `check`: each of its values must be in that "table.column" of the same space."""
    return {"refers_to": column}


def assertion_columns(table: str) -> tuple[SchemaItem, ...]:
    """What every asserted row has: whose word it is, when it was made, and by which changeset.

    A `void` row does not count: its changeset awaits approval, or was rejected or undone.
    """
    return (
        id_column(),
        Column("origin", String, nullable=False),
        Column("at", Time, nullable=False),
        Column("changeset_id", BigInteger, info=refers_to("changesets.id")),
        Column("void", Boolean, nullable=False),
        Index(f"{table}_by_changeset", "space_id", "changeset_id"),
    )
