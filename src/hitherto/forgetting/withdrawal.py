"""What rewind, retention and erasure share: entries leave the log, and each kind withdraws what came from them."""

from collections.abc import Sequence

from hitherto.kinds import Kind, Withdrawal
from hitherto.log import Entry, attachments, intake, threads
from hitherto.log.tables import entries as log
from hitherto.log.tables import tombstones
from hitherto.store import Tx


def withdraw(tx: Tx, kinds: Sequence[Kind], withdrawal: Withdrawal) -> None:
    tx.erasures += 1
    for kind in kinds:
        kind.withdraw(tx, withdrawal)


def delete_entries(tx: Tx, gone: Sequence[Entry]) -> None:
    leave_tombstones(tx, [(entry.thread_id, entry.key) for entry in gone if entry.key])
    ids = [entry.id for entry in gone]
    tx.delete_in(log.c.id, ids)
    attachments.delete(tx, ids)


def leave_tombstones(tx: Tx, keys: Sequence[tuple[int | None, str]]) -> None:
    """Keep a digest of each thread and key, so that importing the same file again restores nothing."""
    names = threads.names(tx) if keys else {}
    digests = {intake.tombstone(names.get(thread_id or 0), key) for thread_id, key in keys}
    tx.insert(tombstones, [{"digest": digest} for digest in digests], skip_existing=True)
