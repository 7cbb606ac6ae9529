"""Takes erased text out of the places that copy it: summaries, core's history and stored prompts."""

from collections.abc import Collection

from sqlalchemy import ColumnElement, select

from hitherto.consolidation.tables import changesets
from hitherto.context import borrowing
from hitherto.context.summaries import tree
from hitherto.context.tables import prompt_items
from hitherto.context.tables import prompts as stored
from hitherto.lessons.tables import verdicts
from hitherto.log import tables as log
from hitherto.log import threads
from hitherto.log.needle import Needle
from hitherto.oversight.tables import core_edits
from hitherto.store import Space, Tx
from hitherto.store.schema import spaces
from hitherto.store.space import batches, in_space


def summaries(tx: Tx, needle: Needle) -> list[int]:
    """Rewrite those that hold the text although no entry does: a model may have put it there."""
    held = [node for node in tree.find(tx) if needle.in_data([node.body.text(), node.body.still_open, node.failure])]
    return [id_ for node in held for id_ in tree.retract(tx, node.thread_id, [node.first_id])]


def core(tx: Tx, needle: Needle) -> list[int]:
    """Every version of a section loses the lines that hold the text. Returns the ids of the edits."""
    touched = []
    for edit in tx.execute(tx.select(core_edits)).all():
        if needle.in_text(edit.section):
            tx.delete(core_edits, core_edits.c.id == edit.id)
        elif needle.in_text(edit.text):
            tx.update(core_edits, core_edits.c.id == edit.id, text=needle.without(edit.text))
        else:
            continue
        touched.append(edit.id)
    return touched


def reasons(tx: Tx, needle: Needle) -> None:
    for table in (changesets, verdicts):
        for row in tx.execute(tx.select(table, table.c.id, table.c.reason)).all():
            if needle.in_text(row.reason):
                tx.update(table, table.c.id == row.id, reason="")


def thread_names(tx: Tx, needle: Needle) -> list[int]:
    """A thread whose name holds the text keeps its other entries, under a new name."""
    renamed = [id_ for id_, name in threads.names(tx).items() if needle.in_text(name)]
    for id_ in renamed:
        tx.update(log.threads, log.threads.c.id == id_, name=f"erased-{tx.new_id()}")
    return renamed


def prompts(
    tx: Tx, source_ids: Collection[int], needle: Needle | None, texts: Collection[str], *where: ColumnElement[bool]
) -> list[int]:
    """Blank the items that came from these rows, hold the needle or are one of `texts`. Returns their prompts."""
    item = prompt_items.c
    query = tx.select(prompt_items, item.prompt_id, item.position, item.kind, item.text, item.why).where(*where)
    found = [row for batch in batches(source_ids) for row in tx.execute(query.where(item.source_id.in_(batch)))]
    if needle or texts:
        every = tx.execute(query.execution_options(yield_per=500))
        found += [row for row in every if row.text in texts or (needle and needle.in_data([row.text, row.why]))]
    for row in found:
        tx.update(prompt_items, item.prompt_id == row.prompt_id, item.position == row.position, text="", why="")
    # A prompt's summary is cut from several stored ones, and a line of it may sit in another's item.
    for batch in batches({row.prompt_id for row in found if row.kind == "summary"}):
        tx.update(prompt_items, item.prompt_id.in_(batch), item.kind == "summary", text="", why="")
    ids = sorted({row.prompt_id for row in found})
    for batch in batches(ids):
        tx.update(stored, stored.c.id.in_(batch), stale=True)
    return ids


def readers(space: Space, source_ids: Collection[int], needle: Needle | None) -> None:
    """The same for other spaces' prompts, as far as they showed something of this shared space's."""
    borrowed = (prompt_items.c.source_id < 0, prompt_items.c.why.contains(borrowing.label(space.name), autoescape=True))
    with space.read() as tx:
        others = tx.execute(select(spaces).where(spaces.c.id != tx.space_id)).all()
        shown = select(prompt_items.c.prompt_id).where(*borrowed).limit(1)
        names = [
            other.name
            for other in others
            if space.name in other.settings.get("reads", ())
            or tx.execute(shown.where(in_space(prompt_items, other.id))).first()
        ]
    for name in names:
        with Space(space.database, name, space.clock).write() as tx:
            tx.erasures += 1  # A prompt that is being built right now must not keep it either.
            prompts(tx, [-id_ for id_ in source_ids], needle, (), *borrowed)
