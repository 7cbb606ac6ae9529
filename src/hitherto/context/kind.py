"""The `Kind` for stored prompts. They copy other kinds' text, so their `withdraw` runs last."""

from collections.abc import Collection

from sqlalchemy import ColumnElement, Text, exists, select, type_coerce

from hitherto.context import records, tables
from hitherto.context.markup import SUMMARY
from hitherto.context.tables import prompt_items, prompts
from hitherto.kinds import Kind, Withdrawal, tables_in
from hitherto.log.needle import Needle
from hitherto.store import Space, Tx
from hitherto.store.schema import spaces
from hitherto.store.space import batches

_ITEM = prompt_items.c


class Prompts(Kind):
    name = "prompts"
    tables = tables_in(tables)

    def withdraw(self, tx: Tx, withdrawal: Withdrawal) -> None:
        source_ids = withdrawal.ids()
        for thread_id in {entry.thread_id for entry in withdrawal.entries if entry.thread_id}:
            records.restart(tx, thread_id)
        records.withdraw(tx, source_ids)
        if withdrawal.reason == "rewind":
            return  # Past prompts stay as they were sent.
        instructions = {e.text for e in withdrawal.entries if e.kind == "instructions" and not withdrawal.cutoff}
        withdrawal.removed[prompts.name] |= _blank(tx, source_ids, withdrawal.needle, instructions)
        if cutoff := withdrawal.cutoff:
            old = tx.select(prompts, prompts.c.id).where(prompts.c.at < cutoff)
            tx.update(prompt_items, _ITEM.prompt_id.in_(old), _ITEM.text != "", text="", why="")
            tx.update(prompts, prompts.c.at < cutoff, ~prompts.c.stale, stale=True)
        if withdrawal.thread_id:
            own = tx.ids(prompts.c.id, prompts.c.thread_id, [withdrawal.thread_id])
            tx.delete_in(_ITEM.prompt_id, own)
            withdrawal.removed[prompts.name] |= own


def _blank(
    tx: Tx, source_ids: Collection[int], needle: Needle | None, texts: Collection[str], *where: ColumnElement[bool]
) -> set[int]:
    """Blank the items that came from these rows, hold the needle or are one of `texts`. Returns their prompts."""
    query = tx.select(prompt_items, *_ITEM["prompt_id", "position", "kind", "text", "why"]).where(*where)
    found = [row for batch in batches(source_ids) for row in tx.execute(query.where(_ITEM.source_id.in_(batch)))]
    if needle or texts:
        every = tx.execute(query.execution_options(yield_per=500))
        found += [row for row in every if row.text in texts or (needle and needle.in_data([row.text, row.why]))]
    for row in found:
        tx.update(prompt_items, _ITEM.prompt_id == row.prompt_id, _ITEM.position == row.position, text="", why="")
    # A prompt's summary is cut from several stored ones, and a line of one may be in another's item.
    for batch in batches({row.prompt_id for row in found if row.kind == SUMMARY}):
        tx.update(prompt_items, _ITEM.prompt_id.in_(batch), _ITEM.kind == SUMMARY, text="", why="")
    ids = {row.prompt_id for row in found}
    for batch in batches(ids):
        tx.update(prompts, prompts.c.id.in_(batch), stale=True)
    return ids


def blank_in_readers(space: Space, withdrawal: Withdrawal) -> None:
    """After an erasure in a shared space, blank what other spaces' prompts showed of it."""
    borrowed = (_ITEM.source_id < 0, _ITEM.why.contains(records.shared_label(space.name), autoescape=True))
    with space.read() as tx:
        shown = exists().where(_ITEM.space_id == spaces.c.id, *borrowed)
        reads = type_coerce(spaces.c.settings, Text).contains('"reads"')
        others = select(spaces, shown.label("has_shown")).where(spaces.c.id != tx.space_id, shown | reads)
        names = [row.name for row in tx.execute(others) if row.has_shown or space.name in row.settings.get("reads", ())]
    for name in names:
        with Space(space.database, name, space.clock).write() as tx:
            tx.count_erasure()  # A prompt that is being built right now must not keep it either.
            _blank(tx, [-id_ for id_ in withdrawal.ids()], withdrawal.needle, (), *borrowed)
