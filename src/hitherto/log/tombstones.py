"""What is kept of an erased entry, so that a file or a client that still holds it cannot bring it back.

A tombstone is a hash of the thread's name with the entry's key or with its message's digest. It holds no text.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from sqlalchemy import func

from hitherto.log import threads
from hitherto.log.digests import hashed
from hitherto.log.entries import LIVE, Entry
from hitherto.log.tables import entries as log
from hitherto.log.tables import tombstones as table
from hitherto.store import Tx
from hitherto.store.space import batches

_IS_REQUEST = (log.c.kind == "message") & (log.c.role == "user")


def of_key(thread: str | None, key: str) -> str:
    return hashed([thread, key])


def _of_keyed(thread: str | None, key: str, digest: str | None = None) -> str:
    """The tombstone of a key and a digest. With no digest, it marks that the key has any. Release 0.1 wrote none."""
    return hashed([thread, "key", key, digest])


def _of_message(thread: str | None, digest: str | None) -> str:
    return hashed([thread, "message", digest])


def _of_answer(thread: str | None, request: str | None, digest: str | None) -> str:
    """A message together with the user's message before it, which tells it from the same words said later."""
    return hashed([thread, "after", request, digest])


def record_erased(tx: Tx, ids: Sequence[int] | None = None) -> None:
    """Keep tombstones for these entries, or for all, which are about to be deleted."""
    columns = log.c["id", "thread_id", "kind", "key", "digest"]
    query = tx.select(log, *columns, threads.name_of(log)).where(log.c.key.is_not(None) | log.c.digest.is_not(None))
    queries = [query] if ids is None else (query.where(log.c.id.in_(batch)) for batch in batches(ids))
    rows = sorted((row for each in queries for row in tx.execute(each)), key=lambda row: (row.thread_id or 0, row.id))
    digests = set()
    for thread_id, group in groupby(rows, lambda row: row.thread_id):
        gone = list(group)
        requests, request = _requests(tx, thread_id, gone[0].id, gone[-1].id, {row.id for row in gone}), None
        for row in gone:
            while requests and requests[-1][0] < row.id:
                request = requests.pop()[1]
            if row.key:
                digests.add(of_key(row.thread, row.key))
            if row.key and row.digest:
                digests |= {_of_keyed(row.thread, row.key), _of_keyed(row.thread, row.key, row.digest)}
            if row.kind == "message":
                digests |= {_of_message(row.thread, row.digest), _of_answer(row.thread, request, row.digest)}
    tx.insert(table, [{"digest": digest} for digest in digests], skip_existing=True)


def _requests(tx: Tx, thread_id: int | None, first: int, last: int, gone: set[int]) -> list[tuple[int, str]]:
    """The user's messages from the one before `first` up to `last`, newest first."""
    asked = (log.c.thread_id == thread_id, _IS_REQUEST)
    start = tx.execute(tx.select(log, func.max(log.c.id)).where(*asked, LIVE, log.c.id < first)).scalar()
    query = tx.select(log, log.c.id, log.c.digest, log.c.withdrawn).where(*asked, log.c.id.between(start or 0, last))
    return sorted((row.id, row.digest) for row in tx.execute(query) if not row.withdrawn or row.id in gone)[::-1]


def among(tx: Tx, digests: Iterable[str]) -> set[str]:
    """Those of `digests` that are tombstones. They are not even computed in a space that has none."""
    query = tx.select(table, table.c.digest)
    if tx.execute(query.limit(1)).first() is None:
        return set()
    return {row.digest for batch in batches(digests) for row in tx.execute(query.where(table.c.digest.in_(batch)))}


def erased_keys(tx: Tx, thread: str, drafts: Sequence[Entry]) -> set[str]:
    """The keys of drafts that repeat an erased entry. An erased key may be reused for a different message."""
    keyed = [(draft.key, draft.digest) for draft in drafts if draft.key]
    if not keyed or not (used := among(tx, (of_key(thread, key) for key, _ in keyed))):
        return set()
    keyed = [(key, digest) for key, digest in keyed if of_key(thread, key) in used]
    found = among(tx, (_of_keyed(thread, key, each) for key, digest in keyed for each in (None, digest)))
    return {
        key for key, digest in keyed if _of_keyed(thread, key, digest) in found or _of_keyed(thread, key) not in found
    }


def erased_messages(tx: Tx, thread: str, history: Sequence[Entry]) -> list[bool]:
    """For each message of a caller's history, whether it is one that was erased.

    In the newest turn the same words may be a new message, so there the preceding user message must match too.
    """

    def pairs() -> Iterator[tuple[str, str]]:
        request = None
        for message in history:
            yield _of_message(thread, message.digest), _of_answer(thread, request, message.digest)
            request = message.digest if message.role == "user" else request

    if not (found := among(tx, (digest for pair in pairs() for digest in pair))):
        return [False] * len(history)
    newest_turn = max((i for i, message in enumerate(history) if message.role == "user"), default=0)
    was_erased = [alone in found for alone, _ in pairs()]
    erased: list[bool] = []
    seen: set[str | None] = set()
    request_is_erased = False
    for position, (message, (_, as_answer)) in enumerate(zip(history, pairs(), strict=True)):
        # A request that was erased first is missing from its answer's tombstone.
        in_place = as_answer in found or (request_is_erased and message.digest not in seen)
        is_said_again = position > newest_turn and was_erased[newest_turn] and not request_is_erased
        erased.append(was_erased[position] and (position < newest_turn or (in_place and not is_said_again)))
        request_is_erased = erased[-1] if message.role == "user" else request_is_erased
        seen.add(message.digest)
    return erased
