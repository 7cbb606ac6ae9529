"""Observations: what they hold, and how one differs from the last."""

from hitherto.log.observations.changes import Changes, compare
from hitherto.log.observations.intake import compared, draft, previous, snapshot
from hitherto.log.observations.structure import Reading, Snapshot, parse

__all__ = ["Changes", "Reading", "Snapshot", "compare", "compared", "draft", "parse", "previous", "snapshot"]
