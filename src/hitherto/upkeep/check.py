"""Looks for damage in a space: rows that contradict each other, or that nothing could have written."""

from collections.abc import Iterator
from itertools import pairwise

from sqlalchemy import Column, ColumnElement, Table, exists, func

from hitherto.context import tables as context
from hitherto.context.summaries import tree
from hitherto.errors import InvalidInput
from hitherto.lessons import tables as learning
from hitherto.log import entries, intake, threads
from hitherto.log import tables as log
from hitherto.oversight import core
from hitherto.recall import tables as recall
from hitherto.store import Tx
from hitherto.store.schema import metadata
from hitherto.store.space import in_space

# Each column, and the one whose values it must be among.
_REFERENCES = [
    (log.entries.c.thread_id, log.threads.c.id),
    (log.entries.c.run_id, log.runs.c.id),
    (log.runs.c.thread_id, log.threads.c.id),
    (log.threads.c.lease_run_id, log.runs.c.id),
    (log.attachments.c.entry_id, log.entries.c.id),
    (log.attachments.c.digest, log.blobs.c.digest),
    (context.summaries.c.thread_id, log.threads.c.id),
    (context.summaries.c.parent_id, context.summaries.c.id),
    (context.prompts.c.frame_id, context.prompts.c.id),
    (context.prompt_items.c.prompt_id, context.prompts.c.id),
    (learning.situations.c.lesson_id, learning.lessons.c.id),
    (learning.situation_vectors.c.id, learning.situations.c.id),
    (learning.credits.c.situation_id, learning.situations.c.id),
]


def problems(tx: Tx) -> Iterator[str]:
    for table in metadata.tables.values():
        numbered = "space_id" in table.c and "id" in table.c and table not in recall.TABLES
        if numbered and _count(tx, table, table.c.id > tx.counter):
            yield f"{table.name} holds ids past the space's counter, which would be given out again"
    for column, target in _REFERENCES:
        if count := _dangling(tx, column, target):
            yield f"{count:,} rows of {column.table.name} have a {column.name} that refers to nothing"
    if (size := len(core.markdown(core.texts(core.current(tx))).encode())) > core.MAX_BYTES:
        yield f"core has {size:,} bytes, past its cap of {core.MAX_BYTES:,}"
    yield from _altered_messages(tx)
    for thread_id, name in threads.names(tx).items():
        leaves = tree.find(tx, context.summaries.c.thread_id == thread_id, context.summaries.c.level == 0)
        if any(left.last_id >= right.first_id for left, right in pairwise(leaves)):
            yield f"the summaries of thread {name!r} overlap"


def _count(tx: Tx, table: Table, *where: ColumnElement[bool]) -> int:
    return int(tx.execute(tx.select(table, func.count()).where(*where)).scalar_one())


def _dangling(tx: Tx, column: Column[int], target: Column[int]) -> int:
    other = target.table.alias()
    found = exists().where(in_space(other, tx.space_id), other.c[target.name] == column)
    return _count(tx, column.table, column.is_not(None), ~found)


def _altered_messages(tx: Tx) -> Iterator[str]:
    try:
        for entry in entries.scan(tx, log.entries.c.digest.is_not(None), payloads=True):
            if intake.digest_of(entry.message) != entry.digest:
                yield f"entry {entry.id} no longer matches the digest that it was stored with"
    except (InvalidInput, ValueError) as error:
        yield f"an entry cannot be read: {error}"
