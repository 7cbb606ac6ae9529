"""Consolidation's own records, as the engine sees them."""

from hitherto.consolidation import tables
from hitherto.consolidation.tables import backlog, changesets
from hitherto.kinds import Kind, Withdrawal, blank_text, tables_in
from hitherto.store import Tx


class Consolidations(Kind):
    name = "consolidations"
    tables = tables_in(tables)

    def withdraw(self, tx: Tx, withdrawal: Withdrawal) -> None:
        blank_text(tx, changesets.c.reason, withdrawal.needle)

    def sizes(self, tx: Tx) -> dict[str, int]:
        return {"waiting_episodes": tx.count(backlog)}
