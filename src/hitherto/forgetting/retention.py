"""Retention: entries older than the space's retention period are deleted."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from hitherto.forgetting.withdrawal import delete_entries, withdraw
from hitherto.kinds import Kind, Withdrawal
from hitherto.log import Entry, entries
from hitherto.log.tables import entries as log
from hitherto.oversight import rules, settings
from hitherto.store import Space, Tx

_AT_ONCE = 2_000


def _expired(tx: Tx, cutoff: datetime) -> list[Entry]:
    """Standing instructions stay while they are in force, and so does whatever is still open."""
    is_open = log.c.due_at.is_not(None) & ((log.c.kind != "decision") | (log.c.due_at >= cutoff))
    found = entries.find(tx, log.c.at < cutoff, log.c.kind != "rule", ~is_open, limit=_AT_ONCE, payloads=False)
    revoked = {entry.about_id or 0 for entry in found if entry.kind == "revocation"}
    return found + entries.by_ids(tx, revoked | {rule.id for rule in rules.ended_before(tx, cutoff)})


def enforce(space: Space, kinds: Sequence[Kind]) -> int:
    """Delete the entries past the period, and count them. What was learned stays, without its quotes."""
    deleted = 0
    while True:
        with space.read() as tx:
            if (days := settings.read(tx).retention_days) is None:
                break
        with space.write() as tx:
            cutoff = tx.now - timedelta(days=days)
            if not (gone := _expired(tx, cutoff)):
                break
            delete_entries(tx, gone)
            withdraw(tx, kinds, Withdrawal("retention", gone, cutoff=cutoff))
        deleted += len(gone)
    if deleted:
        space.database.dialect.purge()
    return deleted
