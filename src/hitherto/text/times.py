"""How a time is written for a model."""

from datetime import datetime

_WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")  # `%a` would follow the locale.


def when(moment: datetime) -> str:
    return f"{moment:%Y-%m-%d %H:%M}Z"


def day(moment: datetime) -> str:
    return f"{_WEEKDAYS[moment.weekday()]} {moment:%Y-%m-%d}"


def time_of_day(moment: datetime) -> str:
    return f"{moment:%H:%M}Z"
