"""The database: the only package that knows SQLite from PostgreSQL."""

from hitherto import lazy
from hitherto.store.database import Database
from hitherto.store.space import Clock, Space, Tx

__all__ = ["Clock", "Database", "Space", "Tx"]
__getattr__ = lazy.submodules(__name__)
