"""Where a space's index stands."""

import secrets
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from hitherto.recall.tables import recall_state
from hitherto.store import Tx
from hitherto.store.cache import cached
from hitherto.store.space import in_space, prepared

CLEARING = -1
"""The value of `rebuilt` while a rebuild deletes the old rows."""
MOST_TOUCHED = 200
_MOST_CHANGES = 10


class Job(NamedTuple):
    """The entries of a large write that are not indexed yet: from `entry_id`, less its first `done` passages."""

    entry_id: int
    done: int
    last_id: int
    process: str
    thread: int
    moved: float
    """When it last got further, by the database's clock."""

    def covers(self, entry_id: int) -> bool:
        return self.entry_id <= entry_id <= self.last_id


class State(NamedTuple):
    """A row of `recall_state`, where the fields are described. The default is a space with no index."""

    epoch: int = 0
    last: int = 0
    embedder: str | None = None
    embedded: int = 0
    dimensions: int = 0
    floor: float = 0.0
    reindexing: bool = False
    rebuilt: int | None = None
    judged: int = 0
    backlog: Sequence[Job] = ()
    touched: Sequence[tuple[int, int, list[int]]] = ()

    @property
    def is_behind(self) -> bool:
        return bool(self.backlog) or self.embedded < self.last

    def touched_since(self, epoch: int) -> set[int] | None:
        """The passages that were removed or faded since then. None if more has changed than that."""
        found: set[int] = set()
        for before, after, ids in self.touched:
            if before == epoch:
                found, epoch = found.union(ids), after
        return found if epoch == self.epoch else None


_READ = prepared(recall_state, *recall_state.c[State._fields])
_SAVE = recall_state.update().where(in_space(recall_state))


@cached(recall_state)
def read(tx: Tx) -> State:
    stored = State(*tx.run(_READ).first() or ())
    return stored._replace(backlog=[Job(*each) for each in stored.backlog or ()], touched=stored.touched or ())


def save(tx: Tx, **changes: Any) -> None:
    changed = read(tx)._replace(**changes)
    if not tx.run(_SAVE, **changes).rowcount:
        changed = State(epoch=new_epoch())._replace(**changes)
        tx.insert(recall_state, [changed._asdict()])
    read.put(tx, changed)


def touch(tx: Tx, passage_ids: Collection[int], **changes: Any) -> None:
    """Start a new epoch, after these passages were removed or their fades changed."""
    before, epoch = read(tx), new_epoch()
    touched = [*before.touched[1 - _MOST_CHANGES :], (before.epoch, epoch, list(passage_ids))]
    while sum(len(ids) for _, _, ids in touched) > MOST_TOUCHED:
        del touched[0]
    save(tx, epoch=epoch, touched=touched, **changes)


def new_epoch() -> int:
    """Random, so that a space that was wiped and filled again does not match a cache of its old contents."""
    return secrets.randbits(62) + 1
