"""A space's annex: a second set of rows in the same tables, under the space's negated id.

It has the space's lock and transactions. Documents are indexed there, so that one search serves them and the log, while
neither changes the other's results and a shared space can be searched without its log.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from hitherto.store.space import Space, Tx


def annex_of(tx: Tx) -> Tx:
    """It gives out no ids, and counts no erasures."""
    return replace(tx, space_id=-tx.space_id, erasures=0)


class Annex(Space):
    """The annex of the space with this name."""

    @classmethod
    def of(cls, space: Space) -> "Annex":
        return cls(space.database, space.name, space.clock)

    @contextmanager
    def read(self) -> Iterator[Tx]:
        with super().read() as tx:
            yield annex_of(tx)

    @contextmanager
    def write(self, *, read_at: int | None = None, dry_run: bool = False) -> Iterator[Tx]:
        with super().write(read_at=read_at, dry_run=dry_run) as tx:
            yield annex_of(tx)
