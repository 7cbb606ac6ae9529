"""The `Kind` for compressed observations. Each is a delta from the one before, so deleting one rewrites the next."""

from collections.abc import Iterator
from dataclasses import replace

from hitherto.errors import InvalidInput, StoreError
from hitherto.kinds import Kind, Withdrawal
from hitherto.log import entries, packing
from hitherto.log.observations import intake
from hitherto.log.tables import entries as log
from hitherto.log.tables import observations as table
from hitherto.store import Tx


class Observations(Kind):
    """It lists no tables, because `observations` belongs to the log."""

    name = "observations"

    def withdraw(self, tx: Tx, withdrawal: Withdrawal) -> None:
        """Redo the changes of the observation after each deleted one, since they quote the deleted values."""
        gone = [entry.id for entry in withdrawal.entries if entry.kind == "observation"]
        if not gone or withdrawal.reason == "rewind":
            return
        following = entries.by_ids(tx, tx.ids(table.c.entry_id, table.c.previous_id, gone), payloads=False)
        for entry in following:
            difference = intake.difference(entry, intake.previous(tx, entry)) or packing.Difference()
            packing.stand_alone(tx, entry.id, entry.text, difference)
            # If it was unchanged, it may now be the only entry to hold its lines.
            recall = entry.recall or difference.changes != ""
            tx.update(log, log.c.id == entry.id, recall=recall)
            withdrawal.rewritten.extend(entries.by_ids(tx, [entry.id], payloads=False))
            withdrawal.removed[table.name].add(entry.id)
        tx.delete_in(table.c.entry_id, gone)

    def validate(self, tx: Tx) -> None:
        if problem := next(self.problems(tx), None):
            raise InvalidInput(problem)

    def problems(self, tx: Tx) -> Iterator[str]:
        try:
            for entry in entries.scan(tx, log.c.kind == "observation", log.c.text == ""):
                replace(entry)  # Reads the text, and lets go of it.
        except StoreError as error:
            yield str(error)
