"""The tables, one module per area. Importing this package registers all of them on `metadata`."""

from hitherto.store.schema import access, context, learning, log, recall
from hitherto.store.schema.base import metadata

__all__ = ["access", "context", "learning", "log", "metadata", "recall"]
