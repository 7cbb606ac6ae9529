"""What rewind, retention and erasure share: entries leave the log, and each kind withdraws what came from them."""

from collections.abc import Sequence

from hitherto.kinds import Kind, Withdrawal
from hitherto.log import Entry, attachments, tombstones
from hitherto.log.tables import entries as log
from hitherto.store import Tx


def withdraw(tx: Tx, kinds: Sequence[Kind], withdrawal: Withdrawal) -> None:
    tx.count_erasure()
    for kind in kinds:
        kind.withdraw(tx, withdrawal)


def delete_entries(tx: Tx, gone: Sequence[Entry]) -> None:
    ids = [entry.id for entry in gone]
    tombstones.record_erased(tx, ids)
    tx.delete_in(log.c.id, ids)
    attachments.delete(tx, ids)
