"""Deletes what was learned from entries that were rewound or erased."""

from collections.abc import Collection
from dataclasses import dataclass

from sqlalchemy import Column

from hitherto.context import records
from hitherto.facts.tables import statements
from hitherto.lessons import core_sections, credit
from hitherto.lessons import storage as lessons
from hitherto.lessons.tables import lineage, situations
from hitherto.store import Tx
from hitherto.store.space import batches


@dataclass(frozen=True)
class Unlearned:
    statements: list[int]
    situations: list[int]
    lessons: list[int]
    core_edits: list[int]

    @property
    def ids(self) -> list[int]:
        return self.statements + self.situations + self.lessons + self.core_edits


def having(tx: Tx, wanted: Column[int], column: Column[int], values: Collection[int]) -> set[int]:
    """`wanted`, of the rows whose `column` has one of the values."""
    query = tx.select(wanted.table, wanted)
    return {id_ for batch in batches(values) for id_ in tx.execute(query.where(column.in_(batch))).scalars()}


def unlearn(
    tx: Tx, entry_ids: Collection[int], statement_ids: Collection[int] = (), situation_ids: Collection[int] = ()
) -> Unlearned:
    """What other entries also support stays, on their word. Rows that await approval or were undone go too."""
    stated = sorted({*statement_ids, *having(tx, statements.c.id, statements.c.entry_id, entry_ids)})
    for batch in batches(stated):
        tx.delete(statements, statements.c.id.in_(batch))
    credit.take_back(tx, entry_ids)
    taught = {*situation_ids, *having(tx, situations.c.id, situations.c.entry_id, entry_ids)}
    taught |= having(tx, lineage.c.derived_id, lineage.c.source_id, entry_ids)
    ended = lessons.delete_situations(tx, taught)
    gone = Unlearned(stated, sorted(taught), ended, core_sections.delete(tx, ended))
    records.withdraw(tx, gone.ids)
    return gone
