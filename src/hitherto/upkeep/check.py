"""Looks for damage in a space: rows that contradict each other, or that nothing could have written."""

from collections.abc import Iterator, Sequence
from typing import Any

from sqlalchemy import Column, exists

from hitherto.errors import InvalidInput
from hitherto.kinds import Kind, tables_of
from hitherto.log import digests, entries
from hitherto.log import tables as log
from hitherto.store import Tx
from hitherto.store.schema import metadata
from hitherto.store.space import in_space


def problems(tx: Tx, kinds: Sequence[Kind]) -> Iterator[str]:
    for table in tables_of(kinds):
        if table.info["exported"] and "id" in table.c and tx.count(table, table.c.id > tx.counter):
            yield f"{table.name} holds ids past the space's counter, which would be given out again"
        for column in table.c:
            if "refers_to" in column.info and (count := _dangling(tx, column)):
                yield f"{count:,} rows of {table.name} have a {column.name} that refers to nothing"
    yield from _altered_messages(tx)
    for kind in kinds:
        yield from kind.problems(tx)


def _dangling(tx: Tx, column: Column[Any]) -> int:
    table_name, column_name = column.info["refers_to"].split(".")
    target = metadata.tables[table_name].alias()
    found = exists().where(in_space(target, tx.space_id), target.c[column_name] == column)
    return tx.count(column.table, column.is_not(None), ~found)


def _altered_messages(tx: Tx) -> Iterator[str]:
    try:
        for entry in entries.scan(tx, log.entries.c.digest.is_not(None), payloads=True):
            if digests.digest_of(entry.message) != entry.digest and digests.is_comparable(entry.parts):
                yield f"entry {entry.id} no longer matches the digest that it was stored with"
    except (InvalidInput, ValueError) as error:
        yield f"an entry cannot be read: {error}"
