"""Fading: an entry that no prompt has used for a long time ranks a little lower in recall."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from sqlalchemy import ColumnElement, bindparam, func

from hitherto.consolidation import state
from hitherto.context.tables import prompt_items, prompts
from hitherto.log.tables import threads
from hitherto.recall.index import state as index_state
from hitherto.recall.index import writer
from hitherto.recall.tables import passage_cards, passages
from hitherto.store import Space, Tx
from hitherto.store.space import batches, prepared

FADES_AFTER = tuple(timedelta(days=days) for days in (30, 90, 180, 365))
"""Each of these that passes without use fades an entry by another quarter."""
MOST_AT_ONCE = 2_000
_PAGE = 20_000

_FADES = (
    prepared(passages, *passages.c["entry_id", "thread_id", "at"], passage_cards.c.fade)
    .join(passage_cards, (passage_cards.c.space_id == passages.c.space_id) & (passage_cards.c.id == passages.c.id))
    .where(*(table.c.id.between(bindparam("first"), bindparam("last")) for table in (passages, passage_cards)))
)


def fade_after(unused_for: timedelta) -> float:
    return sum(unused_for >= step for step in FADES_AFTER) / len(FADES_AFTER)


def _last_shown(tx: Tx, *where: ColumnElement[bool]) -> dict[int, datetime]:
    of_prompt = (prompts.c.space_id == prompt_items.c.space_id) & (prompts.c.id == prompt_items.c.prompt_id)
    query = tx.select(prompt_items, prompt_items.c.source_id, func.max(prompts.c.at).label("at")).join(
        prompts, of_prompt
    )
    query = query.where(prompt_items.c.kind == "recall", *where).group_by(prompt_items.c.source_id)
    return {row.source_id: row.at for row in tx.execute(query)}


def _fades(space: Space) -> Iterator[tuple[int, float]]:
    """The entries whose fade is not what it should be. No transaction is open between two of them."""
    with space.read() as tx:
        # Where recall has never put anything into a prompt, being unused says nothing about an entry.
        if not (shown := _last_shown(tx)):
            return
        # An imported entry's time without use counts from when its thread was created in this store.
        arrived = {row.id: row.created_at for row in tx.execute(tx.select(threads, *threads.c["id", "created_at"]))}
        last, now = index_state.read(tx).last, tx.now
    for after in range(0, last, _PAGE):
        with space.read() as tx:
            rows = tx.run(_FADES, first=after + 1, last=after + _PAGE).all()
        for entry_id, thread_id, at, stored in rows:
            if (fade := fade_after(now - max(at, arrived.get(thread_id, at), shown.get(entry_id, at)))) != stored:
                yield entry_id, fade


def next_due(tx: Tx) -> datetime:
    last = state.read(tx).faded_at
    return last + timedelta(days=1) if last else tx.now


def is_due(tx: Tx) -> bool:
    last = state.read(tx).faded_at
    return last is None or abs(tx.now - last) >= timedelta(days=1)


def fade(space: Space, cursor: int) -> None:
    """Reset the fade of entries that prompts have recalled since the cursor. Once a day, recompute all fades."""
    with space.read() as tx:
        is_daily = is_due(tx)
        recalled = {} if is_daily else _last_shown(tx, prompt_items.c.prompt_id > cursor)
    for some in batches(_fades(space) if is_daily else ((id_, 0.0) for id_ in recalled), MOST_AT_ONCE):
        space.give_way()
        with space.write() as tx:
            writer.set_fading(tx, dict(some))
    if is_daily:
        with space.write() as tx:
            state.save(tx, faded_at=tx.now)
