"""What differs between SQLite and PostgreSQL in connecting, locking and telling the time."""

import os
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import lru_cache
from pathlib import Path
from typing import Any, Protocol

from sqlalchemy import URL, Connection, Engine, Insert, NullPool, Table, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError, DatabaseError, DBAPIError
from sqlalchemy.util import LRUCache

from hitherto.errors import StoreError, needs_extra

LOCK_WAIT_SECONDS = 30
_PAGE_BYTES = 4096
_UNSPILLED_PAGES = 10_000
_MOST_STATEMENTS = 1000
_POLL_SECONDS = 0.11
"""A little longer than SQLite sleeps between two tries at a lock that another process holds."""
_TURN_SECONDS = 0.2

# libpq's own defaults wait for hours on a server that has vanished. A URL's parameters outrank these.
_LIBPQ = {
    "connect_timeout": "10",
    "keepalives_idle": "30",
    "keepalives_interval": "10",
    "keepalives_count": "3",
    "tcp_user_timeout": "60000",
    "client_encoding": "UTF8",
}


def cause(error: DBAPIError) -> str:
    """The driver's first line. Later ones may quote stored text."""
    return str(error.orig).strip().partition("\n")[0]


class _Compiled(LRUCache[Any, Any]):
    """Compiled statements that several engines share. SQLAlchemy starts each key with one engine's own dialect."""

    def get(self, key: Any, default: Any = None) -> Any:
        return super().get(key[1:], default)

    def __setitem__(self, key: Any, value: Any) -> None:
        super().__setitem__(key[1:], value)


@lru_cache(maxsize=8)
def _engine_options(server: str) -> dict[str, Any]:
    """Compiling its statements is most of a new `Memory`'s first turn, so a process does it once for each server."""
    return {"hide_parameters": True, "execution_options": {"compiled_cache": _Compiled(_MOST_STATEMENTS)}}


class Dialect(Protocol):
    engine: Engine
    location: str
    """Where the store is, without any password."""
    now_sql: str
    """The database's clock, in seconds since the epoch."""
    shares_database: bool
    """Whether other programs' tables may live beside ours."""
    empty_because: str | None
    """Why a database that has no tables may have had some, if that can be told."""

    def writer_turn(self) -> AbstractContextManager[object]: ...
    def give_way(self) -> None: ...
    def begin(self, connection: Connection, *, write: bool) -> None: ...
    def before_migrating(self, connection: Connection) -> None: ...
    def adopt(self) -> None: ...
    def insert_missing(self, table: Table) -> Insert: ...
    def purge(self) -> None: ...
    def damage(self, connection: Connection) -> list[str]: ...


class Sqlite:
    now_sql = "(julianday('now') - 2440587.5) * 86400.0"
    shares_database = False

    def __init__(self, path: Path, *, create: bool) -> None:
        self.path = path.expanduser().absolute()
        self.location = str(path)
        if not self.path.exists():
            if not create:
                raise StoreError(f"there is no store at {path}: check the path, or write something first")
            try:
                self.path.touch(mode=0o600)
            except OSError as error:
                raise StoreError(f"cannot create a store at {path}: {error.strerror}") from error
        file = self.path.resolve()  # SQLite keeps its other files beside the target of a link.
        self.log = file.with_name(f"{file.name}-wal")
        self.read_only = not (os.access(file, os.W_OK) and os.access(file.parent, os.W_OK))
        self.empty_because: str | None = None
        # A new store's tables are only in the log until it is closed, or has grown by about 4 MB.
        if not self.log.exists() and 0 < file.stat().st_size <= _PAGE_BYTES:
            self.empty_because = (
                f"if it was copied while in use, its data is still in the original's {self.log.name}: "
                "copy that too, or use `hitherto backup`"
            )
        options = _engine_options("sqlite")
        if self.read_only:
            self.engine = create_engine("sqlite://", creator=self._reader, poolclass=NullPool, **options)
        else:
            self.engine = create_engine(
                URL.create("sqlite", database=str(self.path)),
                connect_args={"timeout": LOCK_WAIT_SECONDS, "isolation_level": None},
                max_overflow=-1,
                **options,
            )
        event.listen(self.engine, "connect", self._configure)
        self._writer = threading.Lock()
        self._freed_at = self._held_for = 0.0

    def _reader(self) -> sqlite3.Connection:
        """Made for each transaction, since another user may start or stop writing to the file between two."""
        # Without a log nobody is writing. Unless told so, SQLite would try to create one, and fail or leave it behind.
        mode = "mode=ro" if self.log.exists() else "immutable=1"
        return sqlite3.connect(
            f"{self.path.as_uri()}?{mode}", uri=True, timeout=LOCK_WAIT_SECONDS, isolation_level=None
        )

    @staticmethod
    def _configure(connection: sqlite3.Connection, _record: Any) -> None:
        connection.executescript("PRAGMA synchronous=FULL; PRAGMA fullfsync=ON; PRAGMA secure_delete=ON")
        # Terms land all over their index. A write that spilled pages to the log early would write each many times.
        connection.execute(f"PRAGMA cache_spill={_UNSPILLED_PAGES}")

    @contextmanager
    def writer_turn(self) -> Iterator[None]:
        # SQLite waits for a lock by sleeping, so this process's threads queue here instead.
        if not self._writer.acquire(timeout=LOCK_WAIT_SECONDS):
            raise StoreError(f"{self.location} stayed locked by another write for {LOCK_WAIT_SECONDS} s")
        started = time.monotonic()
        try:
            yield
        finally:
            earlier = self._held_for if started - self._freed_at < _POLL_SECONDS else 0
            self._freed_at = time.monotonic()
            self._held_for = earlier + self._freed_at - started
            self._writer.release()

    def give_way(self) -> None:
        """Other processes poll for the lock, so they are sure to find it free only if it stays so for a while."""
        if self._held_for > _TURN_SECONDS:
            time.sleep(max(self._freed_at + _POLL_SECONDS - time.monotonic(), 0))

    def begin(self, connection: Connection, *, write: bool) -> None:
        connection.exec_driver_sql("BEGIN IMMEDIATE" if write else "BEGIN")

    def before_migrating(self, connection: Connection) -> None:
        """A write already holds the whole file."""

    def adopt(self) -> None:
        """Switch to write-ahead logging, once the file is known to be ours to change."""
        give_up = time.monotonic() + LOCK_WAIT_SECONDS
        with self.engine.connect() as connection:
            cursor = connection.connection.cursor()
            while True:
                try:
                    cursor.execute("PRAGMA journal_mode=WAL")
                    return cursor.close()
                except sqlite3.OperationalError as error:
                    # This pragma does not wait for another process that is making the same switch.
                    if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > give_up:
                        raise StoreError(f"{self.location}: {error}") from error
                    time.sleep(0.01)

    def insert_missing(self, table: Table) -> Insert:
        return table.insert().prefix_with("OR IGNORE")

    def purge(self) -> None:
        """Empty the write-ahead log, which still holds the pages that a deletion overwrote."""
        try:
            with self.engine.connect() as connection:
                busy = connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one()[0]
        except DBAPIError as error:
            raise StoreError(f"erased text stays in {self.location}-wal ({cause(error)}): erase again") from error
        if busy:
            raise StoreError(f"a long read keeps erased text in {self.location}-wal: erase again later")

    def damage(self, connection: Connection) -> list[str]:
        try:
            found: list[str] = list(connection.exec_driver_sql("PRAGMA integrity_check").scalars())
        except DatabaseError as error:
            connection.rollback()
            found = [str(error.orig)]
        return [] if found == ["ok"] else [f"the file is damaged ({found[0]}): restore a backup"]


class Postgres:
    """Keeps no state on a connection, so that a pooler in transaction mode works."""

    now_sql = "extract(epoch from clock_timestamp())::float8"
    shares_database = True
    empty_because: str | None = None

    def __init__(self, address: str) -> None:
        try:
            url = make_url(address)
        except (ArgumentError, ValueError) as error:
            raise StoreError("the store's URL must look like postgresql://user@host:5432/database") from error
        self.location = url.set(query={}).render_as_string(hide_password=True)
        with needs_extra("postgres"):
            self.engine = create_engine(
                url.set(drivername="postgresql+psycopg", query={**_LIBPQ, **url.query}),
                connect_args={"prepare_threshold": None},
                pool_pre_ping=True,
                **_engine_options(self.location),
            )

    def writer_turn(self) -> AbstractContextManager[object]:
        return nullcontext()

    def give_way(self) -> None:
        """Writers queue for a space's row, and the server wakes the next."""

    def begin(self, connection: Connection, *, write: bool) -> None:
        # A write sees a still space because it locks the space's row; a read needs a snapshot.
        connection.execution_options(isolation_level="READ COMMITTED" if write else "REPEATABLE READ")
        connection.begin()
        if write:
            connection.exec_driver_sql(f"SET LOCAL lock_timeout = '{LOCK_WAIT_SECONDS}s'")

    def before_migrating(self, connection: Connection) -> None:
        connection.exec_driver_sql("SELECT pg_advisory_xact_lock(hashtext('hitherto schema'))")
        needs = f"{self.location} needs pgvector 0.7 or later"
        try:
            connection.exec_driver_sql("CREATE EXTENSION IF NOT EXISTS vector")
        except DBAPIError as error:
            raise StoreError(f"{needs} ({cause(error)}): have a superuser run CREATE EXTENSION vector") from error
        if not connection.exec_driver_sql("SELECT to_regoperator('<~>(bit,bit)')").scalar():
            raise StoreError(f"{needs}, in a schema on the search path: try ALTER EXTENSION vector UPDATE")

    def adopt(self) -> None:
        """There is nothing to set."""

    def insert_missing(self, table: Table) -> Insert:
        from sqlalchemy.dialects.postgresql import insert

        return insert(table).on_conflict_do_nothing()

    def purge(self) -> None:
        """Dead rows and the server's own log are left to its vacuum and retention settings."""

    def damage(self, connection: Connection) -> list[str]:
        return []


def dialect_for(store: str, *, create: bool) -> Dialect:
    scheme, is_url, rest = store.partition("://")
    if not is_url:
        return Sqlite(Path(store), create=create)
    if scheme == "sqlite":
        return Sqlite(Path(rest.removeprefix("/")), create=create)
    if scheme.partition("+")[0] in ("postgresql", "postgres"):
        return Postgres(store)
    raise StoreError(f"a store is a file's path or a postgresql:// URL, not a {scheme}:// URL")
