"""The `Kind` for consolidation's own tables: its state, changesets and backlog."""

from hitherto.consolidation import tables
from hitherto.consolidation.tables import backlog, changesets
from hitherto.kinds import Kind, Withdrawal, blank_text, tables_in
from hitherto.oversight.tables import core_edits
from hitherto.store import Tx


class Consolidations(Kind):
    name = "consolidations"
    tables = tables_in(tables)

    def withdraw(self, tx: Tx, withdrawal: Withdrawal) -> None:
        """A pending proposal that held erased text is withdrawn: what is left of it is not what was proposed."""
        if needle := withdrawal.needle:
            is_waiting = (changesets.c.kind == "proposal", changesets.c.status == "pending")
            for proposal in tx.execute(tx.select(changesets).where(*is_waiting)).all():
                edits = tx.execute(tx.select(core_edits).where(core_edits.c.changeset_id == proposal.id)).all()
                if needle.in_data([proposal.reason, *((edit.section, edit.text) for edit in edits)]):
                    withdrawal.removed[core_edits.name].update(edit.id for edit in edits)
                    tx.delete(core_edits, core_edits.c.changeset_id == proposal.id)
                    tx.update(changesets, changesets.c.id == proposal.id, status="withdrawn")
        blank_text(tx, changesets.c.reason, withdrawal.needle)

    def sizes(self, tx: Tx) -> dict[str, int]:
        return {"waiting_episodes": tx.count(backlog)}
