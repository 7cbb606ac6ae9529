"""A space's settings. They are kept in the store, so every process honours them."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from hitherto.errors import InvalidInput
from hitherto.models.llm import DAILY_TOKENS
from hitherto.store import Tx
from hitherto.values import checked_name, glimpse

MAX_SHARED = 8
MAX_HOLD_OUT = 0.5


@dataclass(frozen=True)
class Settings:
    daily_tokens: int = DAILY_TOKENS
    """What hitherto's own model calls may spend in a UTC day."""
    retention_days: int | None = None
    """Consolidation deletes entries older than this, and keeps what was learned from them."""
    reads: tuple[str, ...] = ()
    """Shared spaces whose core, standing instructions, facts, lessons and documents also reach this one's prompts."""
    mask_credentials: bool = False
    """Mask credentials before they are stored, and not only in what is derived."""
    needs_approval: bool = False
    """A consolidation changes nothing until it is approved."""
    many_people: bool = False
    """Each thread's writer is a different person, as at a support desk, so none of them is `user`."""
    max_situations: int = 5_000
    rewrite_queries: bool = False
    """Have the model reword a turn that leans on earlier ones before recall, at up to three seconds a prompt."""
    judge_salience: bool = False
    """Have the worker ask the model which turns are small talk."""
    hold_out: float = 0.0
    """The share of the runs that a lesson suits from which it is withheld at random, to measure its lift."""
    contributes_to: str | None = None
    """A shared space that may learn from this one's outcomes and lessons. It must accept this one too."""
    accepts: tuple[str, ...] = ()
    """The spaces that may contribute to this one, by name or by a pattern such as `customer-*`."""
    time_zone: str | None = None
    """Where the person lives, such as `Europe/Lisbon`. It applies to entries that were given no UTC offset."""
    recent_conversations: bool = True
    """Tell a thread's first turn where the latest conversations left off."""


_NAMES = [each.name for each in fields(Settings)]
_LISTS = {"reads": MAX_SHARED, "accepts": 1_000}
_RANGES = {"daily_tokens": (0, 10**12), "retention_days": (1, 36_500), "max_situations": (1, 100_000)}


def read(tx: Tx) -> Settings:
    stored = {name: value for name, value in tx.settings.items() if name in _NAMES}
    stored |= {name: tuple(stored.get(name, ())) for name in _LISTS}
    return Settings(**stored)


def change(tx: Tx, changes: Mapping[str, Any]) -> None:
    """None puts a setting back to its default."""
    for name, value in changes.items():
        if name not in _NAMES:
            raise InvalidInput(f"there is no setting {name!r}: they are {', '.join(_NAMES)}")
        if value is None:
            tx.settings.pop(name, None)
        else:
            tx.settings[name] = _checked(name, value)


def _checked(name: str, value: object) -> object:
    if name == "contributes_to":
        return checked_name(value, "a space's name")
    if name == "hold_out":
        if not isinstance(value, int | float) or isinstance(value, bool) or not 0 <= value <= MAX_HOLD_OUT:
            raise InvalidInput(f"hold_out must be a share from 0 to {MAX_HOLD_OUT}, such as 0.1, not {glimpse(value)}")
        return float(value)
    if name in _LISTS:
        names = [value] if isinstance(value, str) else value
        if not isinstance(names, list | tuple) or len(names) > _LISTS[name]:
            raise InvalidInput(f"{name} must be a list of at most {_LISTS[name]:,} spaces' names, not {glimpse(value)}")
        return list(dict.fromkeys(checked_name(each, "a space's name") for each in names))
    if name == "time_zone":
        try:
            return ZoneInfo(checked_name(value, "time_zone")).key
        except (ZoneInfoNotFoundError, ValueError, OSError):
            raise InvalidInput(f"time_zone must be a name such as Europe/Lisbon, not {glimpse(value)}") from None
    if name in _RANGES:
        low, high = _RANGES[name]
        if not isinstance(value, int) or isinstance(value, bool) or not low <= value <= high:
            raise InvalidInput(f"{name} must be a whole number from {low:,} to {high:,}, not {glimpse(value)}")
    elif not isinstance(value, bool):
        raise InvalidInput(f"{name} must be true or false, not {glimpse(value)}")
    return value
