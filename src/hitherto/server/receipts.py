"""Idempotent writes. A receipt commits with the write itself, so no crash can leave one without the other."""

import hmac
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import timedelta
from threading import Event
from typing import Annotated, TypeVar

from fastapi import Depends, Header, Request, Response

from hitherto.api.memory import Memory
from hitherto.errors import Conflict, NotFound
from hitherto.log import Entry, entries
from hitherto.server.access import SpaceMemory
from hitherto.store import Space, Tx
from hitherto.store.schema.access import receipts
from hitherto.store.schema.log import entries as log

KEPT_FOR = timedelta(hours=24)

T = TypeVar("T")
Replay = Callable[[Tx, range], T]
"""Rebuilds a write's answer from the ids that it gave out. A stored answer would outlive an erasure."""


class _Repeated(Exception):
    def __init__(self, ids: range) -> None:
        self.ids = ids


@dataclass(frozen=True)
class _ReceiptedSpace(Space):
    """Its first write leaves a receipt, or finds one. Later writes, such as of vectors, are upkeep."""

    key: str
    request: str
    written: Event = field(default_factory=Event)

    @contextmanager
    def write(self, *, read_at: int | None = None) -> Iterator[Tx]:
        with super().write(read_at=read_at) as tx:
            if self.written.is_set():
                yield tx
                return
            tx.delete(receipts, receipts.c.at < tx.now - KEPT_FOR)
            if earlier := tx.execute(tx.select(receipts).where(receipts.c.key == self.key)).first():
                if earlier.request != self.request:
                    raise Conflict("this Idempotency-Key was already used, for another request")
                raise _Repeated(range(earlier.first_id, earlier.last_id + 1))
            counter, erasures = tx.counter, tx.erasures
            yield tx
            if (tx.counter, tx.erasures) != (counter, erasures):  # What changed nothing can simply be done again.
                ids = {"first_id": counter + 1, "last_id": tx.counter}
                tx.insert(receipts, [{"key": self.key, "request": self.request, "at": tx.now, **ids}])
        self.written.set()


@dataclass(frozen=True)
class Attempt:
    memory: Memory
    response: Response

    def __call__(self, write: Callable[[Memory], T], replay: Replay[T]) -> T:
        try:
            return write(self.memory)
        except _Repeated as repeated:
            self.response.headers["Idempotent-Replayed"] = "true"
            try:
                with self.memory._view.space.read() as tx:
                    return replay(tx, repeated.ids)
            except NotFound as error:
                raise Conflict("this request was already carried out, and what it stored is gone since") from error


async def _attempt(
    request: Request,
    response: Response,
    memory: SpaceMemory,
    key: Annotated[
        str | None,
        Header(alias="Idempotency-Key", max_length=255, description="Makes a retry within 24 hours harmless."),
    ] = None,
) -> Attempt:
    if not key:
        return Attempt(memory, response)
    # Keyed with the caller's secret, which the store lacks: nobody can test a guess at erased text against it.
    secret = request.headers["authorization"].partition(" ")[2].strip().encode()
    asked = b"\n".join([request.scope["path"].encode(), await request.body()])
    digests = (hmac.digest(secret, each, "sha256")[:16].hex() for each in (key.encode(), asked))
    space = memory._view.space
    receipted = _ReceiptedSpace(space.database, space.name, space.clock, next(digests), next(digests))
    return Attempt(memory._viewing(replace(memory._view, space=receipted)), response)


Once = Annotated[Attempt, Depends(_attempt)]


def logged(tx: Tx, ids: range) -> list[Entry]:
    return entries.find(tx, log.c.id >= ids.start, log.c.id < ids.stop)


def first_logged(tx: Tx, ids: range) -> Entry:
    if found := logged(tx, ids):
        return found[0]
    raise NotFound("the entry was erased")


def nothing(tx: Tx, ids: range) -> None:
    """For a write that has no answer."""
