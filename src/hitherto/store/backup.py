"""Copies of a store, and files that are either whole or absent."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy.exc import DBAPIError

from hitherto.errors import Conflict, InvalidInput, StoreError
from hitherto.store.database import Database
from hitherto.store.dialects import Sqlite


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Yields a private place to make a file or a folder, and moves that to `path` once it is on disk."""
    try:
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=f".{path.name[:50]}.partial-") as folder:
            yield (draft := Path(folder, "draft"))
            for made in [draft, *draft.rglob("*")]:
                made.chmod(0o700 if made.is_dir() else 0o600)
                _sync(made)
            draft.replace(path)
        _sync(path.parent)
    except OSError as error:
        raise StoreError(f"cannot write {path}: {error.strerror}") from error


def _sync(path: Path) -> None:
    if os.name == "nt" and path.is_dir():
        return  # Windows cannot open a folder.
    descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def backup(database: Database, path: Path) -> None:
    """One snapshot of every space. Writers go on meanwhile."""
    if not isinstance(database.dialect, Sqlite):
        raise InvalidInput("only a SQLite store is backed up this way: use pg_dump, or export each space")
    if path.exists():
        raise Conflict(f"{path} exists, and may be a store that is in use: name a new file")
    with atomic_path(path) as draft:
        try:
            with database.dialect.engine.connect() as connection:
                connection.exec_driver_sql("VACUUM INTO ?", (str(draft),))
        except DBAPIError as error:
            raise StoreError(f"cannot copy {database.dialect.location} to {path}: {error.orig}") from error
