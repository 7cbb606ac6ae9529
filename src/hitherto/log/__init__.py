"""The append-only record of what happened: messages, entries, threads and runs."""

from hitherto.log.entries import Entry, Kind
from hitherto.log.origins import Origin

__all__ = ["Entry", "Kind", "Origin"]
