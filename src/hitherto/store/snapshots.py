"""Lets the reads of one call share a transaction, since starting one costs more than most reads.

Inside `shared()`, a read's transaction stays open for the next read. It ends before a write, before a model is called,
and when the call does.
"""

import math
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Any, TypeVar

T = TypeVar("T")


class _Thread(threading.local):
    is_sharing = False
    releases = 0
    idle: tuple[object, Any, ExitStack] | None = None
    """The owner of the open transaction that nobody is using, the transaction, and what ends it."""


_thread = _Thread()


@contextmanager
def shared() -> Iterator[None]:
    was_sharing, _thread.is_sharing = _thread.is_sharing, True
    try:
        yield
    finally:
        _thread.is_sharing = was_sharing
        release()


def release(*, older_than: float = math.inf) -> None:
    """End the shared transaction, so that the next read sees the store as it is then."""
    if _thread.idle and _thread.idle[1].began > older_than:
        return
    _thread.releases += 1
    _end_idle()


def _end_idle() -> None:
    idle, _thread.idle = _thread.idle, None
    if idle:
        idle[2].close()


@contextmanager
def reused(owner: object, start: Callable[[], AbstractContextManager[T]]) -> Iterator[T]:
    """The owner's idle transaction, or a new one."""
    if _thread.idle and _thread.idle[0] == owner:
        (_, tx, stack), _thread.idle = _thread.idle, None
    else:
        _end_idle()
        stack = ExitStack()
        tx = stack.enter_context(start())
    releases = _thread.releases
    with stack:
        yield tx
        if _thread.is_sharing and _thread.releases == releases:
            _end_idle()
            _thread.idle = owner, tx, stack.pop_all()
