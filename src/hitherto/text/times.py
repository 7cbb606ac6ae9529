"""How a time is written for a model."""

from contextlib import suppress
from datetime import datetime, timedelta, timezone
from zoneinfo import ZoneInfo

_WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")  # `%a` would follow the locale.


def local(moment: datetime, minutes_ahead: int | None, zone: str | None) -> datetime:
    """The same moment at that offset from UTC or, without one, in the named zone. With neither, as it is."""
    with suppress(OverflowError):  # The first and last days of the calendar stay in UTC.
        if minutes_ahead is not None:
            return moment.astimezone(timezone(timedelta(minutes=minutes_ahead)))
        if zone:
            return moment.astimezone(ZoneInfo(zone))
    return moment


def when(moment: datetime) -> str:
    """With its weekday, which a model cannot work out from a date."""
    return f"{day(moment)} {time_of_day(moment)}"


def day(moment: datetime) -> str:
    return f"{_WEEKDAYS[moment.weekday()]} {moment:%Y-%m-%d}"


def time_of_day(moment: datetime) -> str:
    return moment.isoformat(timespec="minutes").partition("T")[2].replace("+00:00", "Z")
