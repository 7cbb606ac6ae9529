"""Takes entries out of everything that was derived from them."""

from collections.abc import Sequence
from itertools import groupby

from hitherto.consolidation import unlearning
from hitherto.context import records
from hitherto.context.summaries import tree
from hitherto.errors import NotFound
from hitherto.log import Entry, Origin, entries, origins
from hitherto.log.tables import entries as log
from hitherto.oversight import decisions
from hitherto.recall import Index
from hitherto.store import Tx
from hitherto.store.space import batches


def rewind(tx: Tx, index: Index, thread_id: int, entry_id: int, authority: Origin) -> list[int]:
    """Withdraw that entry and the thread's later ones, and return their ids.

    Standing instructions stay: regenerating a reply must not undo the operator's word.
    """
    if entries.get(tx, entry_id).thread_id != thread_id:
        raise NotFound(f"entry {entry_id} is not in this thread")
    later = (log.c.thread_id == thread_id, log.c.id >= entry_id, entries.LIVE)
    gone = [entry for entry in entries.scan(tx, *later) if entry.kind not in ("rule", "revocation")]
    if any(entry.kind in ("feedback", "answer") and entry.origin == "operator" for entry in gone):
        origins.require(authority, "operator", "rewind past the operator's feedback")
    withdraw(tx, index, gone)
    return [entry.id for entry in gone]


def withdraw(tx: Tx, index: Index, gone: Sequence[Entry]) -> None:
    """The log keeps the entries, and nothing else does."""
    if not gone:
        return
    for ids in batches(entry.id for entry in gone):
        tx.update(log, log.c.id.in_(ids), withdrawn=True, withdrawn_after=tx.counter)
    # A request or an alert whose answer is taken back waits for one again.
    for ids in batches(entry.about_id or 0 for entry in gone if entry.kind == "answer"):
        tx.update(log, log.c.id.in_(ids), entries.LIVE, due_at=log.c.at)
    retract(tx, index, gone)
    unlearning.unlearn(tx, [entry.id for entry in gone])


def retract(tx: Tx, index: Index, gone: Sequence[Entry]) -> list[int]:
    """For entries already withdrawn or deleted. Returns the ids of the summaries that were rewritten."""
    ids = [entry.id for entry in gone]
    index.remove(tx, ids)
    decisions.reopen(tx, [entry.about_id for entry in gone if entry.kind == "resolution" and entry.about_id])
    summaries = []
    in_threads = sorted((entry.thread_id, entry.id) for entry in gone if entry.thread_id)
    for thread_id, group in groupby(in_threads, lambda pair: pair[0]):
        summaries += tree.retract(tx, thread_id, [id_ for _, id_ in group])
        records.restart(tx, thread_id)
    records.withdraw(tx, ids + summaries)
    return summaries
