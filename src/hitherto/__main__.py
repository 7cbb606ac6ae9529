"""Starts the `hitherto` command."""

import atexit
import gc
import os
import signal
import sys

_OBJECTS_BETWEEN_COLLECTIONS = 100_000


def main() -> None:
    # There is nothing to clean up yet, and an import that is interrupted can fail with any error.
    if (handler := signal.getsignal(signal.SIGINT)) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    # Nearly all that a short command makes is modules. Looking for garbage among them, as they load and again at
    # the exit, would take a quarter of its time.
    gc.disable()
    atexit.register(gc.freeze)
    if sys.argv[1:2] in (["brief"], ["hook"]):
        # NumPy would start a thread for each core, and they spin for longer than these commands' small sums take.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from hitherto import cli

    cli.app_for(*sys.argv[1:2])
    gc.freeze()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    gc.enable()
    try:
        signal.signal(signal.SIGINT, handler)
        cli.main()
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
