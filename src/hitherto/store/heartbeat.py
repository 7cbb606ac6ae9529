"""Renews a lease from a thread of its own, so that a slow model call does not lose it."""

import logging
import threading
import weakref
from collections.abc import Callable

from hitherto.errors import LeaseLost, StoreError


def start(renew: Callable[[], None], lease_seconds: float) -> threading.Event:
    """Call the method `renew` until the returned event is set, or its object is garbage."""
    stopped = threading.Event()
    method = weakref.WeakMethod(renew)

    def beat() -> None:
        while not stopped.wait(lease_seconds / 4) and _renewed(method()):
            pass

    threading.Thread(target=beat, name="hitherto-lease", daemon=True).start()
    return stopped


def _renewed(renew: Callable[[], None] | None) -> bool:
    try:
        if renew:
            renew()
    except LeaseLost:
        return False  # The holder's next write raises it.
    except StoreError as error:
        logging.getLogger("hitherto").warning("could not renew a lease, and will try again: %s", error)
    return renew is not None
