"""Keeps each active thread's frame between calls, so that a prompt reads and parses only what is new."""

from collections.abc import Sequence
from dataclasses import dataclass
from weakref import WeakKeyDictionary

from hitherto.context.display import has_media
from hitherto.context.frame import Step
from hitherto.log import Entry
from hitherto.lru import Lru
from hitherto.store import Database, Tx

CACHE_BYTES = 32_000_000
_BYTES_PER_CHARACTER, _BYTES_PER_ROW = 6, 2_000
"""A text is held as it was stored, parsed and quoted."""


@dataclass(frozen=True)
class CachedFrame:
    """What was last read of a thread. The log only grows, so it stays true until something is withdrawn."""

    version: tuple[int, str | None] | None = None
    steps: Sequence[Step] = ()
    after: int = 0
    entries: Sequence[Entry] = ()
    """All of the thread's entries from `after` up to the last of these."""


_caches: WeakKeyDictionary[Database, Lru[CachedFrame]] = WeakKeyDictionary()


def _of(tx: Tx) -> Lru[CachedFrame]:
    return _caches.get(tx.database) or _caches.setdefault(tx.database, Lru(CACHE_BYTES))


def get(tx: Tx, thread_id: int) -> CachedFrame:
    held = _of(tx).get((tx.space_id, thread_id)) or CachedFrame()
    # Another thread of this process may have read a later snapshot.
    is_ahead = any(rows and rows[-1].id > tx.counter for rows in (held.steps, held.entries))
    return held if held.version == (tx.erasures, tx.zone) and not is_ahead else CachedFrame()


def put(
    tx: Tx, thread_id: int, steps: Sequence[Step], after: int, entries: Sequence[Entry], new: Sequence[Entry]
) -> None:
    """`new` are those of the entries that were not held before."""
    if any(has_media(entry) or entry.difference for entry in new):
        after, entries = 0, ()  # They can be megabytes, and are read only as far as a prompt needs them.
    texts = [*(entry.text for entry in entries), *(item.text for step in steps for item in step.items)]
    size = _BYTES_PER_CHARACTER * sum(map(len, texts)) + _BYTES_PER_ROW * (len(texts) + 1)
    size += _BYTES_PER_CHARACTER * steps[-1].budget if steps and not entries else 0  # Its turns are still held.
    _of(tx).put((tx.space_id, thread_id), CachedFrame((tx.erasures, tx.zone), steps, after, entries), size)


def put_steps(tx: Tx, thread_id: int, steps: Sequence[Step]) -> None:
    """After the write that stored the last of them has committed."""
    held = get(tx, thread_id)
    put(tx, thread_id, steps, held.after, held.entries, ())
