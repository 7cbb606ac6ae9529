"""Makes a write that is retried with the same Idempotency-Key happen once.

A receipt is stored in the write's own transaction, so a crash cannot leave one without the other. It holds the range
of ids that the write created. A retry's response is rebuilt from those, since a stored one would survive erasure.
"""

import hmac
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import timedelta
from threading import Event
from typing import Annotated, NamedTuple, TypeVar

from fastapi import Depends, Header, Request, Response

from hitherto.api.memory import Memory
from hitherto.errors import Conflict, NotFound
from hitherto.log import Entry, entries
from hitherto.log.tables import entries as log
from hitherto.server.access import SpaceMemory
from hitherto.store import Space, Tx
from hitherto.store.access import receipts

KEPT_FOR = timedelta(hours=24)

T = TypeVar("T")


class _Repeated(Exception):
    def __init__(self, ids: range) -> None:
        self.ids = ids


class _Digests(NamedTuple):
    key: str
    request: str

    def check(self, tx: Tx) -> None:
        """Raises if the key has been used."""
        recent = receipts.c.at >= tx.now - KEPT_FOR
        if earlier := tx.execute(tx.select(receipts).where(receipts.c.key == self.key, recent)).first():
            if earlier.request != self.request:
                raise Conflict("this Idempotency-Key was already used, for another request")
            raise _Repeated(range(earlier.first_id, earlier.last_id + 1))


@dataclass(frozen=True)
class _ReceiptedSpace(Space):
    """A space whose first write checks for a receipt and stores one. Later writes, such as vectors, do neither."""

    digests: _Digests
    even_without_ids: bool
    written: Event = field(default_factory=Event)

    @contextmanager
    def write(self, *, read_at: int | None = None, dry_run: bool = False) -> Iterator[Tx]:
        with super().write(read_at=read_at, dry_run=dry_run) as tx:
            if dry_run or self.written.is_set():
                yield tx
                return
            tx.delete(receipts, receipts.c.at < tx.now - KEPT_FOR)
            self.digests.check(tx)
            first_id = tx.counter + 1
            yield tx
            if self.even_without_ids or tx.counter >= first_id:
                receipt = {**self.digests._asdict(), "first_id": first_id, "last_id": tx.counter, "at": tx.now}
                tx.insert(receipts, [receipt])
                self.written.set()


@dataclass(frozen=True)
class Attempt:
    """One try at a request that writes. Routes get it through the `Once` dependency."""

    _memory: Memory
    _response: Response
    _digests: _Digests | None

    def on(self, memory: Memory) -> "Attempt":
        """The same attempt, on another view of its space."""
        return replace(self, _memory=memory)

    def adds(self, write: Callable[[Memory], T], replay: Callable[[Memory, range], T]) -> T:
        """Do a write that returns what it created. On a retry, `replay` finds that again from its ids."""
        try:
            return self._receipted(write, even_without_ids=False)
        except _Repeated as repeated:
            self._response.headers["Idempotent-Replayed"] = "true"
            try:
                return replay(self._memory, repeated.ids)
            except NotFound as error:
                raise Conflict("this request was already carried out, and what it stored is gone since") from error

    def changes(self, write: Callable[[Memory], object]) -> Memory:
        """Do a write that changes existing rows, unless this is a retry. Returns the memory, to read the result."""
        try:
            self._receipted(write, even_without_ids=True)
        except _Repeated:
            self._response.headers["Idempotent-Replayed"] = "true"
        return self._memory

    def _receipted(self, write: Callable[[Memory], T], *, even_without_ids: bool) -> T:
        if self._digests is None:
            return write(self._memory)
        view = self._memory._view
        space = _ReceiptedSpace(view.space.database, view.space.name, view.space.clock, self._digests, even_without_ids)
        try:
            return write(self._memory._viewing(replace(view, space=space)))
        except (Conflict, NotFound):
            # A retry can fail a check before it writes, because the first attempt already made the change.
            if not space.written.is_set():
                with space.read() as tx:
                    self._digests.check(tx)
            raise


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
        return Attempt(memory, response, None)
    # Keyed with the caller's secret, which is not stored, so a digest cannot confirm a guess at erased text.
    secret = request.headers["authorization"].partition(" ")[2].strip().encode()
    asked = request.scope["path"].encode() + b"\n" + await request.body()
    return Attempt(memory, response, _Digests(_digest(secret, key.encode()), _digest(secret, asked)))


def _digest(secret: bytes, message: bytes) -> str:
    return hmac.digest(secret, message, "sha256")[:16].hex()


def of_form(memory: Memory, token: str, content: bytes) -> Attempt:
    """For a page's form, which carries a random token. Sent again with other content, it is another request."""
    digest = _digest(token.encode(), content)
    return Attempt(memory, Response(), _Digests(digest, digest) if token else None)


Once = Annotated[Attempt, Depends(_attempt)]


def logged(memory: Memory, ids: range) -> list[Entry]:
    with memory._view.space.read() as tx:
        return entries.find(tx, log.c.id >= ids.start, log.c.id < ids.stop)


def first(found: Iterable[T]) -> T:
    for each in found:
        return each
    raise NotFound("it was erased")


def first_logged(memory: Memory, ids: range) -> Entry:
    return first(logged(memory, ids))
