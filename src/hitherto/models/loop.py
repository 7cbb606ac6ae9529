"""An event loop in a thread of its own.

A provider's client is bound to one event loop, and the caller's thread may be running another.
"""

import atexit
import os
import threading
from collections.abc import Awaitable, Callable
from contextlib import ExitStack
from typing import TYPE_CHECKING, TypeVar

from hitherto.store import snapshots

if TYPE_CHECKING:
    from anyio.from_thread import BlockingPortal

T = TypeVar("T")


class Loop:
    """It starts with the first call, and again after `close` or a fork."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._resources = ExitStack()
        self._portal: BlockingPortal | None = None
        self._process = 0

    def run(self, work: Callable[[], Awaitable[T]]) -> T:
        snapshots.release()
        call = self._started().start_task_soon(work)
        try:
            return call.result()
        finally:
            call.cancel()  # After Ctrl-C, `close` would otherwise wait for the model.

    def _started(self) -> "BlockingPortal":
        with self._lock:
            if self._portal is None or self._process != os.getpid():
                from anyio.from_thread import start_blocking_portal

                self._resources, self._process = ExitStack(), os.getpid()
                self._portal = self._resources.enter_context(start_blocking_portal())
                # Closing it later, during the interpreter's teardown, would hang on its stopped thread.
                atexit.register(self.close)
            return self._portal

    def close(self) -> None:
        with self._lock:
            atexit.unregister(self.close)
            if self._process == os.getpid():
                self._resources.close()
            self._portal = None
