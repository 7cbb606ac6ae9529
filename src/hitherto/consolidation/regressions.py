"""Flags the changeset after which outcomes fell."""

import math
import shlex
from collections.abc import Sequence
from datetime import timedelta
from statistics import fmean, pvariance

from hitherto.consolidation import changesets
from hitherto.consolidation.tables import changesets as table
from hitherto.kinds import Kind
from hitherto.oversight import outcomes
from hitherto.store import Tx

WATCHED_FOR = timedelta(days=30)
FEWEST, MOST = 8, 100
"""Outcomes on each side."""
SMALLEST_FALL = 0.2
SURE = 2.5
"""The fall needed, in standard errors. Every pass repeats the test, so 95% confidence would raise false alarms."""


def fall(before: Sequence[float], after: Sequence[float]) -> float:
    """How many standard errors the mean score fell by; 0 if by too little, or on too few outcomes, to tell."""
    if min(len(before), len(after)) < FEWEST or fmean(before) - fmean(after) < SMALLEST_FALL:
        return 0.0
    error = math.sqrt(pvariance([*before, *after]) * (1 / len(before) + 1 / len(after)))
    return (fmean(before) - fmean(after)) / error


def flag(tx: Tx, kinds: Sequence[Kind], space: str) -> None:
    """Neighbouring changesets share most of their outcomes, so only the one at the steepest fall is flagged."""
    recent = tx.select(table).where(table.c.status == "applied", table.c.applied_at >= tx.now - WATCHED_FOR)
    judged, falls = outcomes.recent(tx), []
    for row in tx.execute(recent).all():
        is_after = [(entry.about_id or 0) > row.id and entry.at >= row.applied_at for entry in judged]
        before = [entry.data["score"] for entry, later in zip(judged, is_after, strict=True) if not later][-MOST:]
        after = [entry.data["score"] for entry, later in zip(judged, is_after, strict=True) if later][:MOST]
        if (steepness := fall(before, after)) >= SURE:
            falls.append((steepness, row.id, fmean(before), fmean(after)))
    for _, changeset_id, was, now in sorted(falls, reverse=True):
        if changesets.changes(tx, kinds, changeset_id):
            command = f"hitherto undo {changeset_id}" + ("" if space == "default" else f" --space {shlex.quote(space)}")
            text = f"the mean outcome fell from {was:+.2f} to {now:+.2f} after it. To take it back: {command}"
            return changesets.update(tx, changeset_id, flag=text)
    return None
