"""The periods that a text speaks of. Patterns find the phrases; dateutil does the calendar."""

import re
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import NamedTuple

from dateutil.relativedelta import relativedelta, weekday

from hitherto import lazy
from hitherto.text.terms import STOP_WORDS


class Period(NamedTuple):
    start: datetime
    end: datetime


class Mention(NamedTuple):
    period: Period
    span: tuple[int, int]
    relative: bool
    """Whether the same words would mean another period on another day."""


_MONTHS = re.findall(r"\w+", "january february march april may june july august september october november december")
_WEEKDAYS = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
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

_MONTH = rf"(?P<month>{'|'.join(_MONTHS)}|{'|'.join(name[:3] for name in _MONTHS)}|sept)\b\.?"
_DAY = r"(?P<day>[0-3]?\d)(?:st|nd|rd|th)?\b"
_YEAR = r"(?P<year>(?:19|20)\d\d)\b"
_AMOUNT = rf"(?P<amount>\d{{1,3}}|{'|'.join(_AMOUNTS)})(?: of)?"
_UNIT = rf"(?P<unit>{'|'.join(_UNITS)})s?\b"
_STEP = rf"(?P<step>{'|'.join(_STEPS)})"
_SEASON = rf"(?P<season>{'|'.join(_SEASONS)})\b"
_WEEKDAY = r"(?P<weekday>(?:mon|tues|wednes|thurs|fri|satur|sun)day|fri|tues?|thurs?)\b"

# What comes just before a number that is no day, before a date, and before the "in" of "logging in may fail".
_NO_DAY_AFTER = lazy.regex(r"(?:\d[.:]|[#$€£]|\b(?:step|version|item|option|rule|room|line|page|phase|part|case) )$")
_DATE_AFTER = lazy.regex(r"\b(?:on|by|since|until|till|from|before|after|the|due|\w+day,?) $")
_PHRASAL_VERB = lazy.regex(r"\b(?:(?:log|sign|check|opt|plug|buy|fill)\w*[ -]|being |the )$")
_NO_VERB = (STOP_WORDS | {"last", "next", "until"}) - {"be", "have", "do", "not", "also", "just", "very", "then"}

_Parts = dict[str, str]


def mentions(text: str, now: datetime, most: int | None = None) -> list[Mention]:
    """What "last week" or "3 may" in a folded text means when said at `now`, in its time zone."""
    found: list[Mention] = []
    taken: list[tuple[int, int]] = []
    # Most texts hold no date, and looking for a pattern's cue is far quicker than running it.
    cues = set(map(_CUES.get, _WORD.findall(text)))
    for cue, pattern, resolve in _PHRASES:
        for match in re.finditer(pattern, text) if cue in cues else ():
            if _is_no_date(match) or any(start < match.end() and match.start() < end for start, end in taken):
                continue
            taken.append(match.span())
            parts = {name: value for name, value in match.groupdict().items() if value}
            try:
                relative = "month" not in parts and "year" not in parts
                found.append(Mention(resolve(parts, now), match.span(), relative))
            except (ValueError, OverflowError):
                continue  # It looked like a date and is none, as with 31 February.
            if len(found) == most:
                return found
    return found


def _is_no_date(match: re.Match[str]) -> bool:
    """Whether a month's name stands beside a number that is no day, or "may" is the verb, as in "step 3 may fail"."""
    parts, before = match.groupdict(), match.string[max(match.start() - 20, 0) : match.start()]
    if not parts.get("month") or parts.get("year"):
        return False
    starts_with_day = bool(parts.get("day")) and match.start("day") == match.start()
    if starts_with_day and _NO_DAY_AFTER.search(before):
        return True
    following = re.match(r" ([a-z]+)", match.string[match.end() : match.end() + 30])
    if not match[0].endswith("may") or not following or following[1] in _NO_VERB:
        return False
    if following[1] in ("be", "not", "have"):
        return True
    if re.search(r"(?:[^e]ed|[^su]s)$", following[1]) and following[1] not in ("always", "sometimes"):
        return False  # The verb "may" is followed by an infinitive.
    if starts_with_day:
        return match[0] == f"{parts['day']} may" and not _DATE_AFTER.search(before)
    return _PHRASAL_VERB.search(before) is not None


def _place(name: str, names: list[str]) -> int:
    return [each[:3] for each in names].index(name[:3])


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
    month = int(name) if name.isdigit() else _place(name, _MONTHS) + 1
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
    day = weekday(_place(parts["weekday"], _WEEKDAYS))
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
_PHRASES: list[tuple[str, str, Callable[[_Parts, datetime], Period]]] = [
    ("year", r"(?<![\da-z])(?P<year>(?:19|20)\d\d)[-/年](?P<month>[01]?\d)[-/月](?P<day>[0-3]?\d)(?!\d)", _calendar),
    ("month", rf"\b{_DAY} (?:of )?{_MONTH}(?:,? ?{_YEAR})?", _calendar),
    ("month", rf"\b{_MONTH} (?:the )?{_DAY}(?:,? ?{_YEAR})?", _calendar),
    ("month", rf"\b{_MONTH},? (?:of )?{_YEAR}", _calendar),
    ("season", rf"\b{_SEASON} (?:of )?{_YEAR}", _season),
    ("month", rf"\b(?:in|during|of|early|late|mid|(?P<step>last|next))[ -]{_MONTH}", _calendar),
    ("year", rf"\b(?:in|during|of|early|late|mid)[ -]{_YEAR}", _calendar),
    ("unit", rf"\b{_AMOUNT} {_UNIT} (?:ago|back)\b", _ago),
    ("unit", rf"\b(?:last|past|previous) {_AMOUNT} {_UNIT}", _trailing),
    ("unit", rf"\b(?:(?:in|over|during|within) the last|past|last(?= hour| minute)) {_UNIT}", _trailing),
    ("weekday", rf"\b(?:{_STEP}|over the) weekend\b", _weekend),
    ("unit", rf"\b{_STEP} (?P<unit>week|month|year)\b(?! of)", _stepped),
    ("weekday", rf"\b(?:{_STEP}|on) {_WEEKDAY}", _weekday),
    ("season", rf"\b{_STEP} {_SEASON}", _season),
    ("day", r"\bday before yesterday\b", _days_away(-2)),
    ("day", r"\b(?:yesterday|last night)\b", _days_away(-1)),
    ("day", r"\b(?:today|tonight|this (?:morning|afternoon|evening))\b", _days_away(0)),
    ("day", r"\btomorrow\b", _days_away(1)),
]
_WORD = lazy.regex(r"[a-z]+|\d+")
_CUES = {
    word: cue
    for cue, words in {
        "year": map(str, range(1900, 2100)),
        "month": [*_MONTHS, *(name[:3] for name in _MONTHS), "sept"],
        "season": _SEASONS,
        "unit": [unit + plural for unit in _UNITS for plural in ("", "s")],
        "weekday": [*_WEEKDAYS, "tue", "tues", "thu", "thur", "thurs", "fri", "weekend"],
        "day": ["yesterday", "today", "tonight", "tomorrow", "night", "morning", "afternoon", "evening"],
    }.items()
    for word in words
}
