"""Making an index anew from the log, in steps that each hold the lock briefly. It can be killed and run again.

`rebuilt`, in the index's state, is `CLEARING` while the old rows are deleted. Then it is the last entry that a job of
the backlog covers. Entries that are written meanwhile are left for a second job, which keeps passages in order.
"""

from __future__ import annotations

from collections.abc import Callable

from sqlalchemy import func

from hitherto.log.tables import entries as log
from hitherto.recall.index import backlog, state
from hitherto.recall.index.state import CLEARING, State
from hitherto.recall.tables import (
    entry_labels,
    passage_cards,
    passage_postings,
    passage_sketches,
    passage_vectors,
    passages,
)
from hitherto.store import Space, Tx

PASSAGES_AT_ONCE = 2_000
POSTINGS_AT_ONCE = 50_000
_BY_PASSAGE = (passages, passage_cards, passage_sketches, passage_vectors)


def begin(space: Space) -> None:
    with space.write() as tx:
        state.save(tx, rebuilt=CLEARING, reindexing=True, backlog=[])


def is_under_way(space: Space) -> bool:
    with space.read() as tx:
        return state.read(tx).rebuilt is not None


def clear(space: Space, then: Callable[[Tx], object]) -> None:
    """Delete the old rows, if that is still to do. `then` is called in the transaction that deletes the last."""
    while True:
        space.give_way()
        with space.write() as tx:
            if state.read(tx).rebuilt != CLEARING:
                return
            if not _delete_some(tx):
                for table in (entry_labels, *_BY_PASSAGE):
                    tx.delete(table)
                state.save(tx, **State(epoch=state.new_epoch(), reindexing=True, rebuilt=0)._asdict())
                then(tx)
                return


def _delete_some(tx: Tx) -> bool:
    """False if few are left. Postings go first and passages from the last, so that a search finds only whole ones."""
    term = passage_postings.c.term
    through = tx.execute(tx.select(passage_postings, term).order_by(term).offset(POSTINGS_AT_ONCE).limit(1)).scalar()
    tx.delete(passage_postings, *([] if through is None else [term <= through]))
    if through is not None:
        return True
    before = state.read(tx)
    if (last := before.last - PASSAGES_AT_ONCE) <= 0:
        return False
    for table in _BY_PASSAGE:
        tx.delete(table, table.c.id > last)
    state.save(tx, epoch=state.new_epoch(), last=last, embedded=min(before.embedded, last))
    return True


def finish(space: Space) -> None:
    """Go on with a rebuild of the log's index, if one was begun."""
    while is_under_way(space):
        clear(space, _plan)
        backlog.finish_all(space)
        with space.write() as tx:
            _plan(tx)
    backlog.finish_all(space)


def _plan(tx: Tx) -> None:
    """Leave a job for the entries that none has covered. With the second, writers index their own entries again."""
    current = state.read(tx)
    if current.rebuilt is None or current.rebuilt == CLEARING or current.backlog:
        return
    last_id = tx.execute(tx.select(log, func.max(log.c.id))).scalar() or 0
    jobs = [backlog.begun(tx, current.rebuilt + 1, last_id)] if last_id > current.rebuilt else []
    state.save(tx, backlog=jobs, rebuilt=last_id if jobs and not current.rebuilt else None)
