"""The geometry of bars and charts, in percentages, for the templates to draw as SVG."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import date, datetime
from itertools import cycle

_SPARE_HUES = ("blue", "amber", "violet", "rose", "olive", "rust", "sky", "slate")
_MOST_LABELS = 5
_THINNEST = 3


@dataclass(frozen=True)
class Segment:
    name: str
    value: float
    hue: str
    start: float
    size: float


@dataclass(frozen=True)
class Column:
    day: date
    left: float
    width: float
    segments: list[Segment]
    is_labelled: bool


@dataclass(frozen=True)
class Chart:
    columns: list[Column]
    ticks: dict[float, str]
    """The label of each grid line, by its distance from the top."""
    totals: list[Segment]


def segments(values: Mapping[str, float], hues: Mapping[str, str], whole: float | None = None) -> list[Segment]:
    """The values end to end, as shares of `whole` or of their sum. One below zero takes no room."""
    whole = max(whole or 0, sum(value for value in values.values() if value > 0)) or 1
    found, start = [], 0.0
    for name, value in values.items():
        size = 100 * max(value, 0) / whole
        found.append(Segment(name, value, hues.get(name, "slate"), round(start, 2), round(size, 2)))
        start += size
    return found


def span(name: str, hue: str, start: datetime, end: datetime | None, axis: tuple[datetime, datetime]) -> Segment:
    """A period on a line of time. However short, it is wide enough to see."""
    first, last = axis
    length = (last - first).total_seconds()
    left = min(100 * (start - first).total_seconds() / length, 100 - _THINNEST) if length > 0 else 0
    right = min(100 * ((end or last) - first).total_seconds() / length, 100) if length > 0 else 100
    return Segment(name, 0, hue, round(left, 2), round(max(right - left, _THINNEST), 2))


def by_day(days: Mapping[date, Mapping[str, float]], hues: Mapping[str, str], label: Callable[[float], str]) -> Chart:
    """Stacked columns, one for each day given."""
    present = {name for values in days.values() for name, value in values.items() if value}
    others = sorted(present - hues.keys())
    hues = {name: hue for name, hue in hues.items() if name in present} | dict(
        zip(others, cycle(_SPARE_HUES), strict=False)
    )
    top = round_up(max((sum(values.values()) for values in days.values()), default=0))
    slot, every = 100 / max(len(days), 1), math.ceil(len(days) / _MOST_LABELS)
    columns = [
        Column(
            day,
            round((place + 0.14) * slot, 2),
            round(0.72 * slot, 2),
            segments({name: values[name] for name in hues if values.get(name)}, hues, top),
            place % every == every // 2,
        )
        for place, (day, values) in enumerate(days.items())
    ]
    totals = {name: sum(values.get(name, 0) for values in days.values()) for name in hues}
    return Chart(columns, {0: label(top), 50: label(top / 2), 100: label(0)}, segments(totals, hues))


def round_up(value: float) -> float:
    """The top of an axis: a round number whose half is round too."""
    if value <= 0:
        return 2
    unit = 10.0 ** math.floor(math.log10(value))
    return next(step * unit for step in (2, 4, 6, 8, 10) if step * unit >= value)


def compact(value: float) -> str:
    for size, suffix in ((1e9, "B"), (1e6, "M"), (1e3, "k")):
        if value >= size * 0.9995:
            return f"{value / size:.3g}{suffix}"
    return f"{value:.3g}"
