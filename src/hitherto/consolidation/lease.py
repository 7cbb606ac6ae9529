"""One consolidation of a space at a time, so that no episode is paid for twice."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from hitherto.consolidation import state
from hitherto.errors import Conflict, LeaseLost
from hitherto.log import runs
from hitherto.store import Space, Tx, heartbeat

SECONDS = 240.0
"""How long a holder that has died on another machine keeps the space. A living one renews it."""


class Busy(Conflict):
    """Another process is consolidating the space."""


def renew(tx: Tx, token: int) -> None:
    if state.read(tx).lease_token != token:
        raise LeaseLost("the space was erased, or taken over by another consolidation, so nothing was stored")
    state.save(tx, lease_expires=tx.database_time() + SECONDS)


@dataclass
class _Holder:
    space: Space
    token: int

    def renew(self) -> None:
        with self.space.write() as tx:
            renew(tx, self.token)


def _take(tx: Tx) -> int | None:
    held = state.read(tx)
    if held.lease_token and (held.lease_expires or 0) > tx.database_time() and not runs.has_exited(held.lease_process):
        return None
    process = f"{scope}/{os.getpid()}" if (scope := runs.process_scope()) else None
    state.save(
        tx, lease_token=(token := state.token()), lease_expires=tx.database_time() + SECONDS, lease_process=process
    )
    return token


@contextmanager
def held(space: Space, *, wait: float) -> Iterator[int]:
    give_up = time.monotonic() + wait
    while True:
        with space.write() as tx:
            token = _take(tx)
        if token:
            break
        if time.monotonic() >= give_up:
            raise Busy(f"another process is consolidating space {space.name!r}: try again later")
        time.sleep(0.2)
    holder = _Holder(space, token)
    stopped = heartbeat.start(holder.renew, SECONDS)
    try:
        yield token
    finally:
        stopped.set()
        with space.write() as tx:
            if state.read(tx).lease_token == token:
                state.save(tx, lease_token=None, lease_expires=None, lease_process=None)
