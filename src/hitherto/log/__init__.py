"""The append-only record of what happened: messages, entries, threads and runs."""

from hitherto import lazy
from hitherto.log.entries import Entry, Kind
from hitherto.log.origins import Origin

__all__ = ["Entry", "Kind", "Origin"]
__getattr__ = lazy.submodules(__name__)
