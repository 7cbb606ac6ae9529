"""Fading: an entry that no prompt has used for a long time ranks a little lower in recall."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from sqlalchemy import ColumnElement, func

from hitherto.consolidation import state
from hitherto.context.tables import prompt_items, prompts
from hitherto.log.tables import threads
from hitherto.recall.index import writer
from hitherto.recall.tables import passage_cards, passages
from hitherto.store import Space, Tx

FADES_AFTER = tuple(timedelta(days=days) for days in (30, 90, 180, 365))
"""Each of these that passes without use fades an entry by another quarter."""


def fade_after(unused_for: timedelta) -> float:
    return sum(unused_for >= step for step in FADES_AFTER) / len(FADES_AFTER)


def _last_shown(tx: Tx, *where: ColumnElement[bool]) -> dict[int, datetime]:
    of_prompt = (prompts.c.space_id == prompt_items.c.space_id) & (prompts.c.id == prompt_items.c.prompt_id)
    query = tx.select(prompt_items, prompt_items.c.source_id, func.max(prompts.c.at).label("at")).join(
        prompts, of_prompt
    )
    query = query.where(prompt_items.c.kind == "recall", *where).group_by(prompt_items.c.source_id)
    return {row.source_id: row.at for row in tx.execute(query)}


def _fades(tx: Tx) -> Iterator[tuple[int, float]]:
    """The entries whose fade is not what it should be."""
    # Where recall has never put anything into a prompt, being unused says nothing about an entry.
    if not (shown := _last_shown(tx)):
        return
    # An imported entry's time without use counts from when its thread was created in this store.
    arrived = {row.id: row.created_at for row in tx.execute(tx.select(threads, threads.c.id, threads.c.created_at))}
    card = (passage_cards.c.space_id == passages.c.space_id) & (passage_cards.c.id == passages.c.id)
    query = tx.select(passages, passages.c.entry_id, passages.c.thread_id, passages.c.at, passage_cards.c.fade)
    for row in tx.execute(query.join(passage_cards, card)):
        used = max(row.at, arrived.get(row.thread_id, row.at), shown.get(row.entry_id, row.at))
        if (fade := fade_after(tx.now - used)) != row.fade:
            yield row.entry_id, fade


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
        changes = (
            dict(_fades(tx)) if is_daily else dict.fromkeys(_last_shown(tx, prompt_items.c.prompt_id > cursor), 0.0)
        )
    if changes or is_daily:
        with space.write() as tx:
            writer.set_fading(tx, changes)
            if is_daily:
                state.save(tx, faded_at=tx.now)
