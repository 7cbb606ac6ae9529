"""The periods that a text speaks of. Patterns find the phrases; dateutil does the calendar."""

import re
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import NamedTuple

from dateutil.relativedelta import relativedelta, weekday


class Period(NamedTuple):
    start: datetime
    end: datetime


class Mention(NamedTuple):
    period: Period
    span: tuple[int, int]
    relative: bool
    """Whether the same words would mean another period on another day."""


_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_WEEKDAYS = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
_SEASONS = {"spring": 3, "summer": 6, "autumn": 9, "fall": 9, "winter": 12}
_NUMBERS = ["one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve"]
_AMOUNTS = {"a": 1, "an": 1, "couple": 2, "few": 3, "several": 4} | {n: i for i, n in enumerate(_NUMBERS, 1)}
_UNITS = {
    "minute": relativedelta(minutes=1),
    "hour": relativedelta(hours=1),
    "day": relativedelta(days=1),
    "week": relativedelta(weeks=1),
    "month": relativedelta(months=1),
    "year": relativedelta(years=1),
}
_STEPS = {"last": -1, "past": -1, "previous": -1, "this": 0, "next": 1, "coming": 1}

_MONTH = (
    r"(?P<month>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t(?:ember)?)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b\.?"
)
_DAY = r"(?P<day>[0-3]?\d)(?:st|nd|rd|th)?\b"
_YEAR = r"(?P<year>(?:19|20)\d\d)\b"
_AMOUNT = rf"(?P<amount>\d{{1,3}}|{'|'.join(_AMOUNTS)})(?: of)?"
_UNIT = rf"(?P<unit>{'|'.join(_UNITS)})s?\b"
_STEP = rf"(?P<step>{'|'.join(_STEPS)})"
_SEASON = rf"(?P<season>{'|'.join(_SEASONS)})\b"
_WEEKDAY = r"(?P<weekday>(?:mon|tues|wednes|thurs|fri|satur|sun)day|fri|tues?|thurs?)\b"

_Parts = dict[str, str]


def mentions(text: str, now: datetime) -> list[Mention]:
    """What "last week" or "3 may" in a folded text means when said at `now`, in its time zone."""
    if not _CUE.search(text):
        return []
    found: list[Mention] = []
    taken: list[tuple[int, int]] = []
    for pattern, resolve in _PHRASES:
        for match in re.finditer(pattern, text):
            if any(start < match.end() and match.start() < end for start, end in taken):
                continue
            taken.append(match.span())
            parts = {name: value for name, value in match.groupdict().items() if value}
            try:
                relative = "month" not in parts and "year" not in parts
                found.append(Mention(resolve(parts, now), match.span(), relative))
            except (ValueError, OverflowError):
                continue  # It looked like a date and is none, as with 31 February.
    return found


def _start_of(unit: str, moment: datetime) -> datetime:
    if unit in ("minute", "hour"):
        return moment
    day = moment.replace(hour=0, minute=0, second=0, microsecond=0)
    if unit == "week":
        return day - timedelta(days=day.weekday())
    return day if unit == "day" else day.replace(day=1, month=day.month if unit == "month" else 1)


def _whole(unit: str, moment: datetime) -> Period:
    start = _start_of(unit, moment)
    return Period(start, start + _UNITS[unit])


def _calendar(parts: _Parts, now: datetime) -> Period:
    name = parts.get("month", "1")
    month = int(name) if name.isdigit() else _MONTHS.index(name[:3]) + 1
    moment = now.replace(year=int(parts.get("year", now.year)), month=month, day=int(parts.get("day", 1)))
    if "year" not in parts:
        # People ask about the past, and plan a little way ahead.
        if parts.get("step") == "next":
            moment += relativedelta(years=month <= now.month)
        elif parts.get("step") == "last":
            moment -= relativedelta(years=month >= now.month)
        elif parts.get("step") != "this" and moment > now + timedelta(days=60):
            moment -= _UNITS["year"]
    return _whole("day" if "day" in parts else "month" if "month" in parts else "year", moment)


def _amount(parts: _Parts) -> int:
    amount = parts.get("amount", "1")
    return _AMOUNTS.get(amount) or int(amount)


def _ago(parts: _Parts, now: datetime) -> Period:
    step = _UNITS[parts["unit"]]
    then = now - step * _amount(parts)
    vague = parts["amount"] in ("couple", "few", "several")
    if parts["unit"] == "day" and not vague:
        return _whole("day", then)
    slack = (then + step - then) * (1.5 if vague else 0.5)
    return Period(then - slack, then + slack)


def _trailing(parts: _Parts, now: datetime) -> Period:
    return Period(now - _UNITS[parts["unit"]] * _amount(parts), now)


def _stepped(parts: _Parts, now: datetime) -> Period:
    return _whole(parts["unit"], now + _UNITS[parts["unit"]] * _STEPS[parts["step"]])


def _weekday(parts: _Parts, now: datetime) -> Period:
    day = weekday(_WEEKDAYS.index(parts["weekday"][:3]))
    step = _STEPS.get(parts.get("step", ""), -1)
    if step == 0:
        return _whole("day", _start_of("week", now) + relativedelta(weekday=day))
    return _whole("day", now + relativedelta(days=step, weekday=day(step)))


def _weekend(parts: _Parts, now: datetime) -> Period:
    saturday = _start_of("week", now) + timedelta(days=5, weeks=_STEPS.get(parts.get("step", ""), -1))
    return Period(saturday, saturday + timedelta(days=2))


def _season(parts: _Parts, now: datetime) -> Period:
    start = _start_of("month", now).replace(month=_SEASONS[parts["season"]])
    length = relativedelta(months=3)
    if "year" in parts:
        start = start.replace(year=int(parts["year"]))
    elif parts["step"] in ("next", "coming"):
        start += relativedelta(years=start <= now)
    elif parts["step"] != "this":
        while start + length > now:
            start -= _UNITS["year"]
    elif start - _UNITS["year"] + length > now:
        start -= _UNITS["year"]
    return Period(start, start + length)


def _days_away(days: int) -> Callable[[_Parts, datetime], Period]:
    return lambda _, now: _whole("day", now + timedelta(days=days))


# The most specific first: a phrase keeps its characters from the later ones.
_PHRASES: list[tuple[str, Callable[[_Parts, datetime], Period]]] = [
    (r"\b(?P<year>(?:19|20)\d\d)[-/年](?P<month>[01]?\d)[-/月](?P<day>[0-3]?\d)(?!\d)", _calendar),
    (rf"\b{_DAY} (?:of )?{_MONTH}(?:,? ?{_YEAR})?", _calendar),
    (rf"\b{_MONTH} (?:the )?{_DAY}(?:,? ?{_YEAR})?", _calendar),
    (rf"\b{_MONTH},? (?:of )?{_YEAR}", _calendar),
    (rf"\b{_SEASON} (?:of )?{_YEAR}", _season),
    (rf"\b(?:in|during|of|early|late|mid|(?P<step>last|next))[ -]{_MONTH}", _calendar),
    (rf"\b(?:in|during|of|early|late|mid)[ -]{_YEAR}", _calendar),
    (rf"\b{_AMOUNT} {_UNIT} (?:ago|back)\b", _ago),
    (rf"\b(?:last|past|previous) {_AMOUNT} {_UNIT}", _trailing),
    (rf"\b(?:(?:in|over|during|within) the last|past) {_UNIT}", _trailing),
    (r"\b(?:last|past) (?P<unit>hour|minute)\b", _trailing),
    (rf"\b(?:{_STEP}|over the) weekend\b", _weekend),
    (rf"\b{_STEP} (?P<unit>week|month|year)\b(?! of)", _stepped),
    (rf"\b(?:{_STEP}|on) {_WEEKDAY}", _weekday),
    (rf"\b{_STEP} {_SEASON}", _season),
    (r"\bday before yesterday\b", _days_away(-2)),
    (r"\b(?:yesterday|last night)\b", _days_away(-1)),
    (r"\b(?:today|tonight|this (?:morning|afternoon|evening))\b", _days_away(0)),
    (r"\btomorrow\b", _days_away(1)),
]
# Most texts hold no date, and this one cheap pass says so.
_CUE = re.compile(
    r"(?:19|20)\d\d|\b(?:ago|back|last|past|previous|next|coming|tonight|tomorrow|weekend|on (?:fri|tue|thu)"
    rf"|this (?:morning|afternoon|evening|week|month|year|fri|tue|thu|{'|'.join(_SEASONS)}))|day\b|\b{_MONTH}"
)
