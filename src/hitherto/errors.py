"""Everything hitherto raises on purpose."""

from collections.abc import Iterator
from contextlib import contextmanager


class HithertoError(Exception):
    """The base of every error. Its message names the cause and, where there is one, the way out."""


class InvalidInput(HithertoError, ValueError):
    """An argument, message or file is malformed or past a limit. Nothing was stored."""


class NotFound(HithertoError, LookupError):
    """The space holds nothing with that id or name."""


class NotAllowed(HithertoError):
    """The caller lacks the authority for this."""


class Conflict(HithertoError):
    """The request contradicts what is stored, such as a key reused with other content."""


class ThreadBusy(Conflict):
    """A run holds the thread."""


class LeaseLost(Conflict):
    """The run has ended, or lost its thread to another, so it can no longer write."""


class Withdrawn(Conflict):
    """Something was erased or rewound while this work was being derived from it."""


class CoreFull(HithertoError):
    """The edit would take core past its cap. Core is unchanged."""


class BudgetTooSmall(HithertoError):
    """The parts of a prompt that cannot shrink do not fit. `needed` is a budget that would hold them."""

    needed: int

    def __init__(self, message: str, needed: int = 0) -> None:
        super().__init__(message)
        self.needed = needed


class StoreError(HithertoError):
    """The database could not be opened, read or written."""


class ModelError(HithertoError):
    """A model gave no usable answer."""


class MissingExtra(HithertoError, ImportError):
    """An optional dependency is not installed."""


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Wrap the import of an optional dependency, so that its absence says what to install."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtra(f'{error.name} is not installed: pip install "hitherto[{extra}]"') from error
