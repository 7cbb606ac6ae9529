"""An open store: its connections and transactions."""

import logging
import os
import shutil
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

from sqlalchemy import Connection, select
from sqlalchemy.exc import DBAPIError
from sqlalchemy.exc import TimeoutError as PoolTimeout

from hitherto.errors import InvalidInput, StoreError
from hitherto.lru import Lru
from hitherto.store import cache, versions
from hitherto.store.dialects import Sqlite, cause, dialect_for
from hitherto.store.schema import STAGING, spaces
from hitherto.values import glimpse

_open: "weakref.WeakSet[Database]" = weakref.WeakSet()


def _drop_idle_connections() -> None:
    """A connection that two processes share corrupts either database. After a fork, each side makes its own."""
    for database in list(_open):
        database.dialect.engine.dispose()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_drop_idle_connections)


class Database:
    def __init__(self, store: str | os.PathLike[str], *, create: bool = True) -> None:
        if not isinstance(store, str | os.PathLike) or not (address := os.fspath(store)):
            raise InvalidInput(f"a store is a file's path or a postgresql:// URL, not {glimpse(store)}")
        # Each connection to SQLite's own ":memory:" would get a different database.
        self._scratch = tempfile.TemporaryDirectory(prefix="hitherto-") if address == ":memory:" else None
        if self._scratch:
            address = f"{self._scratch.name}/memory.db"
        self.dialect = dialect_for(address, create=create)
        self._closed = self.is_read_only = False
        self.reads: Lru[tuple[object, object]] = Lru(cache.MOST_ROWS)
        _open.add(self)
        try:
            if isinstance(self.dialect, Sqlite) and self.dialect.read_only:
                self._open_read_only(self.dialect)
            else:
                self._make_current(create)
        except BaseException:
            self.close()
            raise

    def _make_current(self, create: bool) -> None:
        with self.transaction(write=False) as connection:
            version = versions.stored(connection, self.dialect)
        if version is None:
            empty = f"{self.dialect.location} holds no hitherto store"
            if not create:
                raise StoreError(f"{empty}: {self.dialect.empty_because or 'write something first'}")
            if self.dialect.empty_because:
                logging.getLogger("hitherto").warning("%s, so one is started: %s", empty, self.dialect.empty_because)
        self.dialect.adopt()
        if version != versions.CURRENT:
            with self.transaction(write=True) as connection:
                self.dialect.before_migrating(connection)
                versions.upgrade(connection, self.dialect)

    def _open_read_only(self, original: Sqlite) -> None:
        """A file that must be migrated, or have its log indexed, before it can be read is read from a copy."""
        is_readable = not original.log.exists() or Path(str(original.log).removesuffix("wal") + "shm").exists()
        if is_readable:
            with self.transaction(write=False) as connection:
                is_readable = versions.stored(connection, original) == versions.CURRENT
        if not is_readable:
            self._scratch = tempfile.TemporaryDirectory(prefix="hitherto-")
            copy = Path(shutil.copyfile(original.path, f"{self._scratch.name}/copy.db"))
            if original.log.exists():
                shutil.copyfile(original.log, f"{copy}-wal")
            self.dialect = Sqlite(copy, create=False)
            self.dialect.location, self.dialect.empty_because = original.location, original.empty_because
            self._make_current(create=False)
        self.is_read_only = True

    @contextmanager
    def transaction(self, *, write: bool) -> Iterator[Connection]:
        """Commits on a clean exit. The driver's errors come out as `StoreError`."""
        if self._closed:
            raise StoreError(f"{self.dialect.location} has been closed")
        if write and self.is_read_only:
            raise StoreError(
                f"{self.dialect.location} is read-only, so nothing was stored: the file and its folder must be writable"
            )
        try:
            turn = self.dialect.writer_turn() if write else nullcontext()
            with turn, self.dialect.engine.connect() as connection:
                self.dialect.begin(connection, write=write)
                yield connection
                connection.commit()
        except DBAPIError as error:
            raise StoreError(f"{self.dialect.location}: {cause(error)}") from error
        except PoolTimeout as error:
            raise StoreError(f"{self.dialect.location}: every connection stayed busy") from error

    def space_names(self) -> list[str]:
        with self.transaction(write=False) as connection:
            return sorted(name for name in connection.scalars(select(spaces.c.name)) if not name.startswith(STAGING))

    def close(self) -> None:
        self._closed = True
        self.dialect.engine.dispose()
        if self._scratch:
            self._scratch.cleanup()
