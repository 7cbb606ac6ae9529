"""Rewind: the entries leave prompts, recall and what was learned. The log and the record of past prompts keep them."""

from collections.abc import Sequence

from hitherto.errors import NotFound
from hitherto.forgetting import withdrawal
from hitherto.kinds import Kind, Withdrawal
from hitherto.log import Entry, Origin, entries, origins
from hitherto.log.tables import entries as log
from hitherto.store import Tx
from hitherto.store.space import batches


def rewind(tx: Tx, kinds: Sequence[Kind], thread_id: int, entry_id: int, authority: Origin) -> list[int]:
    """Withdraw that entry and the thread's later ones, and return their ids.

    Standing instructions stay: regenerating a reply must not undo the operator's word.
    """
    if entries.get(tx, entry_id).thread_id != thread_id:
        raise NotFound(f"entry {entry_id} is not in this thread")
    later = (log.c.thread_id == thread_id, log.c.id >= entry_id, entries.LIVE)
    gone = [entry for entry in entries.scan(tx, *later) if entry.kind not in ("rule", "revocation")]
    if any(entry.kind in ("feedback", "answer") and entry.origin == "operator" for entry in gone):
        origins.require(authority, "operator", "rewind past the operator's feedback")
    withdraw(tx, kinds, gone)
    return [entry.id for entry in gone]


def withdraw(tx: Tx, kinds: Sequence[Kind], gone: Sequence[Entry]) -> None:
    if not gone:
        return
    for ids in batches(entry.id for entry in gone):
        tx.update(log, log.c.id.in_(ids), withdrawn=True, withdrawn_after=tx.counter)
    # A request or an alert whose answer is taken back waits for one again.
    for ids in batches(entry.about_id or 0 for entry in gone if entry.kind == "answer"):
        tx.update(log, log.c.id.in_(ids), entries.LIVE, due_at=log.c.at)
    withdrawal.withdraw(tx, kinds, Withdrawal("rewind", gone))
