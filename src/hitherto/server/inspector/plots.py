"""The geometry of a series' plot, in percentages, for a template to draw as SVG."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import pairwise
from statistics import median

from hitherto.series.history import Point
from hitherto.series.judging import Range
from hitherto.series.wording import number
from hitherto.server.inspector.charts import compact

_LABELS = 4
_GAP = 4
"""The line breaks where points are this many times further apart than on either side."""


@dataclass(frozen=True)
class Plot:
    since: datetime
    until: datetime
    bottom: float
    top: float
    points: Sequence[Point]

    def x(self, at: datetime) -> float:
        return round(100 * min(max((at - self.since) / (self.until - self.since), 0), 1), 2)

    def y(self, value: float) -> float:
        return round(100 * (self.top - value) / (self.top - self.bottom), 2)

    @property
    def ticks(self) -> dict[float, str]:
        values = (self.top, (self.top + self.bottom) / 2, self.bottom)
        is_large = self.top - self.bottom > max(self.top / 10, 10_000) and self.bottom >= 0
        return {self.y(value): compact(value) if is_large else number(value) for value in values}

    @property
    def times(self) -> dict[float, str]:
        length = self.until - self.since
        in_hours = length <= timedelta(days=2)
        unit = timedelta(hours=1) if in_hours else timedelta(days=1)
        step = math.ceil(length / unit / _LABELS) * unit
        first = (self.since if in_hours else self.since.replace(hour=0)) + unit
        moments = (first + n * step for n in range(_LABELS) if first + n * step < self.until)
        return {self.x(at): f"{at:%a %H:%M}" if in_hours else f"{at.day} {at:%b}" for at in moments}

    @property
    def stretches(self) -> list[Sequence[Point]]:
        """The points, split where there were no readings."""
        gaps = [(later.at - earlier.at).total_seconds() for earlier, later in pairwise(self.points)]
        breaks = [n + 1 for n, gap in enumerate(gaps) if gap > _GAP * median(gaps[max(n - 2, 0) : n + 3])]
        return [self.points[start:end] for start, end in pairwise([0, *breaks, len(self.points)])]

    @property
    def line(self) -> str:
        # Each starts with a step of no length, so that a lone reading shows as a dot.
        return "".join(f"M{self._through(each[:1], 'value')}L{self._through(each, 'value')}" for each in self.stretches)

    @property
    def spread(self) -> str:
        return "".join(f"M{self._through(each, 'high')} {self._through(each[::-1], 'low')}Z" for each in self.stretches)

    def _through(self, points: Sequence[Point], field: str) -> str:
        return " ".join(f"{self.x(point.at)},{self.y(getattr(point, field))}" for point in points)


def plot(points: Sequence[Point], since: datetime, until: datetime, usual: Range | None) -> Plot:
    """With an axis of round numbers that holds the points and the usual range."""
    values = [*(point.low for point in points), *(point.high for point in points), *(usual or ())]
    low, high = min(values), max(values)
    unit = 10.0 ** math.floor(math.log10(max(high - low, abs(high) / 100) or 1) - 0.3)
    bottom = math.floor(low / unit) * unit
    return Plot(since, until, bottom, bottom + 2 * unit * max(math.ceil((high - bottom) / unit / 2), 1), points)
