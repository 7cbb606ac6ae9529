"""The bounded caches that hold whatever a process keeps between calls."""

import threading
from collections.abc import Callable, Hashable
from functools import lru_cache, wraps
from operator import itemgetter
from typing import Generic, TypeVar

from cachetools import LRUCache

T = TypeVar("T")


class Lru(Generic[T]):
    """Drops the least recently used values past a total size. Safe to share between threads."""

    def __init__(self, most: int) -> None:
        self._lock = threading.Lock()
        self._held: LRUCache[Hashable, tuple[T, int]] = LRUCache(most, getsizeof=itemgetter(1))

    @property
    def size(self) -> int:
        return int(self._held.currsize)

    def get(self, key: Hashable) -> T | None:
        with self._lock:
            return self._held[key][0] if key in self._held else None

    def put(self, key: Hashable, value: T, size: int = 1) -> T:
        """A value that is larger than the whole cache is kept alone."""
        with self._lock:
            self._held[key] = value, min(size, int(self._held.maxsize))
        return value


def remembered(most: int, *, longest: int) -> Callable[[Callable[[str], T]], Callable[[str], T]]:
    """For a pure function of a text. It keeps the results for the `most` latest texts of up to `longest` characters."""

    def decorate(work_out: Callable[[str], T]) -> Callable[[str], T]:
        kept = lru_cache(most)(work_out)
        return wraps(work_out)(lambda text: kept(text) if len(text) <= longest else work_out(text))

    return decorate
