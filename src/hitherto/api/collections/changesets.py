"""`memory.changesets`: what consolidations changed, and what waits for approval."""

from typing import get_args

from hitherto.api.view import Facet
from hitherto.consolidation import changesets
from hitherto.consolidation.changesets import Changeset, Status
from hitherto.consolidation.tables import changesets as table
from hitherto.errors import InvalidInput
from hitherto.log.entries import before as is_before
from hitherto.log.entries import checked_id
from hitherto.values import glimpse


class Changesets(Facet):
    def list(self, status: Status | None = None, *, before: int | None = None, limit: int = 50) -> list[Changeset]:
        """Newest first."""
        if status not in (None, *get_args(Status)):
            raise InvalidInput(f"a changeset's status is one of {', '.join(get_args(Status))}, not {glimpse(status)}")
        where = [is_before(table.c.id, before)]
        where += [] if status is None else [table.c.status == status]
        with self._view.space.read() as tx:
            return changesets.find(tx, self._view.kinds, *where, limit=checked_id(limit, "limit"))

    def get(self, id: int) -> Changeset:
        with self._view.space.read() as tx:
            return changesets.get(tx, self._view.kinds, id)

    def approve(self, id: int) -> Changeset:
        self._view.require("operator", "approve a changeset")
        with self._view.space.write() as tx:
            changesets.approve(tx, self._view.kinds, id)
            return changesets.get(tx, self._view.kinds, id)

    def reject(self, id: int) -> Changeset:
        """Its episodes are not read again."""
        self._view.require("operator", "reject a changeset")
        with self._view.space.write() as tx:
            changesets.reject(tx, self._view.kinds, id)
            return changesets.get(tx, self._view.kinds, id)
