"""Starts the `hitherto` command."""

import signal
import sys


def main() -> None:
    # There is nothing to clean up yet, and an import that is interrupted can fail with any error.
    if (handler := signal.getsignal(signal.SIGINT)) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    from hitherto import cli

    try:
        signal.signal(signal.SIGINT, handler)
        cli.main()
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
