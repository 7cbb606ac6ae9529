"""What the agent waits on its operator for. None of it needs the thread's lease."""

from hitherto.api.view import Facet
from hitherto.knowledge import approvals
from hitherto.log import Entry


class Operating(Facet):
    def approve(self, id: int, approved: bool = True, *, note: str = "") -> Entry:
        """Answer a request for approval, once."""
        self._view.require("operator", "approve or refuse a tool call")
        with self._view.logging() as tx:
            return self._view.append(tx, [approvals.answer(tx, id, approved=approved, note=note)])[0]
