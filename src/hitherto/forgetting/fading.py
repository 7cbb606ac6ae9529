"""Forgetting: unused entries fade from recall, and those past the retention period are deleted."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from sqlalchemy import ColumnElement, func

from hitherto.consolidation import scrubbing, state, unlearning
from hitherto.context.tables import prompt_items, prompts
from hitherto.facts.tables import statements
from hitherto.forgetting import erasure, rewind
from hitherto.lessons import storage as lessons
from hitherto.lessons.tables import situations
from hitherto.log import Entry, entries
from hitherto.log.tables import entries as log
from hitherto.log.tables import threads
from hitherto.oversight import settings
from hitherto.recall import Index
from hitherto.recall.tables import passage_cards, passages
from hitherto.store import Space, Tx
from hitherto.store.space import batches

FADES_AFTER = tuple(timedelta(days=days) for days in (30, 90, 180, 365))
"""Each of these that passes without use fades an entry by another quarter."""
_AT_ONCE = 2_000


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
    # An imported entry has had no chance of use for longer than its thread has been here.
    arrived = {row.id: row.created_at for row in tx.execute(tx.select(threads, threads.c.id, threads.c.created_at))}
    card = (passage_cards.c.space_id == passages.c.space_id) & (passage_cards.c.id == passages.c.id)
    query = tx.select(passages, passages.c.entry_id, passages.c.thread_id, passages.c.at, passage_cards.c.fade)
    for row in tx.execute(query.join(passage_cards, card)):
        used = max(row.at, arrived.get(row.thread_id, row.at), shown.get(row.entry_id, row.at))
        if (fade := fade_after(tx.now - used)) != row.fade:
            yield row.entry_id, fade


def is_due(tx: Tx) -> bool:
    last = state.read(tx).faded_at
    return last is None or abs(tx.now - last) >= timedelta(days=1)


def fade(space: Space, index: Index, cursor: int) -> None:
    """Renew what prompts have shown since the cursor; and once a day, go over everything."""
    with space.read() as tx:
        is_daily = is_due(tx)
        changes = (
            dict(_fades(tx)) if is_daily else dict.fromkeys(_last_shown(tx, prompt_items.c.prompt_id > cursor), 0.0)
        )
    if changes or is_daily:
        with space.write() as tx:
            index.set_fading(tx, changes)
            if is_daily:
                state.save(tx, faded_at=tx.now)


def _expired(tx: Tx, cutoff: datetime) -> list[Entry]:
    """Standing instructions stay while they are in force, and so does whatever is still open."""
    is_open = log.c.due_at.is_not(None) & ((log.c.kind != "decision") | (log.c.due_at >= cutoff))
    found = entries.find(tx, log.c.at < cutoff, log.c.kind != "rule", ~is_open, limit=_AT_ONCE, payloads=False)
    return found + entries.by_ids(tx, {entry.about_id or 0 for entry in found if entry.kind == "revocation"})


def enforce_retention(space: Space, index: Index) -> int:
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
            _delete(tx, index, gone, cutoff)
        deleted += len(gone)
    if deleted:
        space.database.dialect.purge()
    return deleted


def _delete(tx: Tx, index: Index, gone: list[Entry], cutoff: datetime) -> None:
    ids = [entry.id for entry in gone]
    erasure.delete_entries(tx, gone)
    scrubbing.prompts(tx, [*ids, *rewind.retract(tx, index, gone)], None, ())
    old_prompts = tx.select(prompts, prompts.c.id).where(prompts.c.at < cutoff)
    tx.update(prompt_items, prompt_items.c.prompt_id.in_(old_prompts), prompt_items.c.text != "", text="", why="")
    tx.update(prompts, prompts.c.at < cutoff, ~prompts.c.stale, stale=True)
    for batch in batches(ids):
        for table in (statements, situations):
            tx.update(table, table.c.entry_id.in_(batch), quote="")
    # A trial is no more than a copy of its request.
    copies = unlearning.having(tx, situations.c.id, situations.c.entry_id, ids)
    tried = lessons.rows(tx, situations.c.trial.is_not(None))
    lessons.delete_situations(tx, [row.id for row in tried if row.id in copies])
    state.reshuffle(tx)
