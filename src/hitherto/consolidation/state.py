"""Where a space's learning stands: consolidation's cursor and lease, and the marks that caches check."""

import secrets
from datetime import datetime
from typing import Any, NamedTuple

from hitherto.consolidation.tables import learning_state
from hitherto.store import Tx
from hitherto.store.cache import cached
from hitherto.store.space import in_space, prepared


class State(NamedTuple):
    """A row of `learning_state`, where the fields are described."""

    cursor: int = 0
    summarised: int = 0
    epoch: int = 0
    stamp: int = 0
    faded_at: datetime | None = None
    lease_token: int | None = None
    lease_expires: float | None = None
    lease_process: str | None = None


_READ = prepared(learning_state, *learning_state.c[State._fields])
_SAVE = learning_state.update().where(in_space(learning_state))


@cached(learning_state)
def read(tx: Tx) -> State:
    return State(*tx.run(_READ).first() or ())


def save(tx: Tx, **changes: Any) -> None:
    if not tx.run(_SAVE, **changes).rowcount:
        tx.insert(learning_state, [State(epoch=token())._asdict() | changes])


def token() -> int:
    """Random, so that a space that was wiped and filled again does not match a cache of its old contents."""
    return secrets.randbits(62) + 1


def invalidate_caches(tx: Tx) -> None:
    """Make every process read the lessons anew."""
    save(tx, epoch=token())
