"""The periods that readings are summed up by."""

from datetime import UTC, datetime, timedelta
from typing import Literal

from dateutil.relativedelta import relativedelta

from hitherto import lazy
from hitherto.errors import InvalidInput
from hitherto.lazy import np
from hitherto.series.blocks import DAY, HOUR, Array
from hitherto.values import glimpse

Every = timedelta | Literal["month", "all"]

_SECONDS = {"s": 1, "m": 60, "h": HOUR, "d": DAY, "w": 7 * DAY}
_LENGTH = lazy.regex(r"(\d{1,6}(?:\.\d+)?)? ?([smhdw]|(?:sec|second|min|minute|hr|hour|day|week)s?)")
_A_MONDAY = 4 * DAY


def length(text: str) -> timedelta | None:
    """Of a second or more, as people write it: "15m", "2 hours", "day"."""
    if not (found := _LENGTH.fullmatch(text.strip().lower())):
        return None
    seconds = float(found[1] or 1) * _SECONDS[found[2][0]]
    return timedelta(seconds=seconds) if seconds >= 1 else None


def checked_every(every: object) -> Every:
    match every.strip().lower() if isinstance(every, str) else every:
        case "month":
            return "month"
        case "all":
            return "all"
        case str(text) if found := length(text):
            return found
        case timedelta() as given if given >= timedelta(seconds=1):
            return given
    raise InvalidInput(
        f'every must be a period such as "15m", "1h", "day", "week" or "month", or "all", not {glimpse(every)}'
    )


def starts(times: Array, every: Every, since: datetime | None) -> Array:
    """The start of the period that each of the ascending times is in. Without `since`, a week starts on a Monday."""
    times = np.maximum(times, since.timestamp()) if since else times
    if isinstance(every, timedelta):
        seconds = every.total_seconds()
        origin = since.timestamp() if since else _A_MONDAY
        return np.asarray(np.maximum(origin + (times - origin) // seconds * seconds, min(times[0], 0)))
    if every == "all":
        return np.full(len(times), since.timestamp() if since else times[0])
    first = since or datetime.fromtimestamp(times[0] // DAY * DAY, UTC).replace(day=1)
    months = datetime.fromtimestamp(times[-1], UTC) - first
    edges = np.array([(first + relativedelta(months=n)).timestamp() for n in range(months.days // 28 + 1)])
    return np.asarray(edges[np.searchsorted(edges, times, side="right") - 1])
