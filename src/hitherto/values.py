"""Checks on the plain values that callers pass in: text, names, times and JSON."""

import hashlib
import json
import math
import re
import reprlib
from collections.abc import Mapping
from datetime import UTC, date, datetime, timedelta
from typing import Any

from hitherto import lazy
from hitherto.errors import InvalidInput

MAX_NAME_CHARS = 200
MAX_DEPTH = 64
MAX_INT = 10**1000

# PostgreSQL cannot hold NUL, and half a surrogate pair cannot be encoded at all.
_UNSTORABLE = lazy.regex("[\x00\ud800-\udfff]")
_ESCAPE = lazy.regex(r'(?:\\u[0-9a-fA-F]{4})+|\\["\\/nrt]')


class _Glimpse(reprlib.Repr):
    def repr_int(self, x: int, level: int) -> str:
        return super().repr_int(x, level) if abs(x) < MAX_INT else "a number of over 1,000 digits"


def glimpse(value: object) -> str:
    """Enough of a wrong value to recognise it in an error, however large or deep it is."""
    brief = _Glimpse()
    brief.maxstring = brief.maxother = 60
    return brief.repr(value)[:80]


def storable(text: str) -> str:
    if text.isascii() and "\x00" not in text:
        return text
    return _UNSTORABLE.sub("\ufffd", text)


def checked_text(text: object, what: str, max_chars: int | None = None) -> str:
    """A string that says something, within its limit."""
    if not isinstance(text, str) or not text.strip():
        raise InvalidInput(f"{what} must be text that is not blank, not {glimpse(text)}")
    if max_chars is not None and len(text) > max_chars:
        raise InvalidInput(f"{what} has {len(text):,} characters; the limit is {max_chars:,}")
    return storable(text)


def checked_name(name: object, what: str) -> str:
    text = checked_text(name, what, MAX_NAME_CHARS)
    if text != name or re.search(r"[\x00-\x1f\x7f]", text):
        raise InvalidInput(f"{what} must not hold control characters: {name!r}")
    return text


def checked_time(moment: object, what: str) -> datetime:
    """A `datetime` or ISO 8601 string, in UTC. One without an offset is taken to be in UTC."""
    return checked_local_time(moment, what).astimezone(UTC)


def minutes_ahead(moment: datetime) -> int | None:
    """Its offset from UTC. A time in UTC has none, since programs write UTC wherever the person is."""
    return (moment.utcoffset() or timedelta()) // timedelta(minutes=1) or None


def checked_local_time(moment: object, what: str) -> datetime:
    """Like `checked_time`, but it keeps its offset."""
    try:
        if isinstance(moment, str | date) and not isinstance(moment, datetime):
            moment = datetime.fromisoformat(str(moment).strip().upper().removesuffix(" UTC"))
        if isinstance(moment, datetime):
            return moment.astimezone(UTC).astimezone(moment.tzinfo) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        pass  # Reported below, like any other value that is no time.
    raise InvalidInput(f"{what} must be an ISO 8601 time such as 2026-05-08T13:56:00Z, not {glimpse(moment)}")


def end_of_day(day: object) -> str | None:
    """The midnight that ends a date given without a time, in ISO 8601. None for any other value."""
    if not isinstance(day, str | date):
        return None
    try:
        return f"{date.fromisoformat(str(day).strip()) + timedelta(days=1)}T00:00:00"
    except (ValueError, OverflowError):
        return None


def plain(value: object, what: str, depth: int = 0) -> Any:
    """A copy of `value` as storable JSON data. Pydantic objects, as the SDKs return them, become dicts."""
    if depth > MAX_DEPTH:
        raise InvalidInput(f"{what} is nested more than {MAX_DEPTH} levels deep")
    match value:
        case str():
            return storable(value)
        case float() if not math.isfinite(value):
            return str(value)
        case int() if abs(value) >= MAX_INT:
            raise InvalidInput(f"{what} holds {glimpse(value)}")
        case None | bool() | int() | float():
            return value
        case Mapping():
            return {storable(str(key)): plain(item, what, depth + 1) for key, item in value.items()}
        case list() | tuple():
            return [plain(item, what, depth + 1) for item in value]
        case date():
            return value.isoformat()
    if callable(dump := getattr(value, "model_dump", None)):
        data = dump(mode="json", by_alias=True, exclude_unset=True, warnings=False)
        return plain(data, what, depth + 1)
    raise InvalidInput(f"{what} holds a {type(value).__name__}, which is not JSON")


def to_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def unescaped(text: str) -> str:
    """With JSON's escapes read, as in a tool's arguments or its output."""
    return _ESCAPE.sub(lambda found: json.loads(f'"{found[0]}"'), text)


def labels_of(metadata: Mapping[str, Any]) -> set[int]:
    """A hash for each key with its value, the same for values that are equal. Stored, so it must not change."""

    def settled(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: settled(item) for key, item in value.items()}
        if isinstance(value, list):
            return list(map(settled, value))
        is_whole = isinstance(value, bool) or (isinstance(value, float) and value.is_integer())
        return int(value) if is_whole else value

    pairs = (json.dumps([key, settled(value)], sort_keys=True, ensure_ascii=False) for key, value in metadata.items())
    digests = (hashlib.blake2b(storable(pair).encode(), digest_size=8).digest() for pair in pairs)
    return {int.from_bytes(digest, signed=True) for digest in digests}
