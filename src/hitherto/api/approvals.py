"""What the agent waits on its operator for. None of it needs the thread's lease."""

from hitherto.api.person import approved_selection
from hitherto.api.upkeep import erase_selection
from hitherto.api.view import Facet
from hitherto.log import Entry, entries, threads
from hitherto.oversight import alerts, approvals, decisions
from hitherto.oversight.decisions import Decision


class Approvals(Facet):
    def decision(self, id: int) -> Decision:
        with self._view.space.read() as tx:
            return decisions.describe(tx, [entries.get(tx, id, "decision")])[0]

    def approvals(self, thread: str | None = None) -> list[Entry]:
        """The tool calls and requests to forget that wait for `approve`, oldest first: all, or one thread's."""
        with self._view.space.read() as tx:
            return approvals.waiting(tx, threads.find_if_named(tx, thread))

    def approve(self, id: int, approved: bool = True, *, note: str = "") -> Entry:
        """Answer a request, once. After a yes, the thread's next run makes the call.

        A yes to a request to forget erases what it lists at once, and with that the request itself.
        """
        self._view.require("operator", "approve or refuse a request")
        note = approvals.checked_answer(approved, note)
        with self._view.space.read() as tx:
            asked = approvals.unanswered(tx, id)
            erasing = approved_selection(tx, asked) if approved and "forget" in asked.data else None
        if erasing:
            erase_selection(self._view, erasing, dry_run=False)
        with self._view.write_transaction() as tx:
            asked = asked if erasing else approvals.unanswered(tx, id)
            return self._view.append(tx, [approvals.answer(tx, asked, approved=approved, note=note)])[0]

    def alerts(self, thread: str | None = None) -> list[Entry]:
        """The alerts that nobody has acknowledged, oldest first: the whole space's, or one thread's."""
        with self._view.space.read() as tx:
            return alerts.waiting(tx, threads.find_if_named(tx, thread))

    def acknowledge(self, id: int, note: str = "") -> Entry:
        """Close an alert. The note reaches the agent as feedback about it."""
        self._view.require("operator", "acknowledge an alert")
        with self._view.write_transaction() as tx:
            return self._view.append(tx, alerts.acknowledgement(tx, id, note))[0]
