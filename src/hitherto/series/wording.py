"""Series in words, for a model to read."""

import math

from hitherto.series.history import Point
from hitherto.series.judging import Range, Reading

_DIGITS = 4


def number(value: float) -> str:
    """To four digits, or all that a whole number has."""
    if value == 0 or not 1e-4 <= abs(value) < 1e15:
        return f"{value + 0:.{_DIGITS}g}"
    text = f"{value:,.{max(0, _DIGITS - 1 - math.floor(math.log10(abs(value))))}f}"
    return text.rstrip("0").rstrip(".") if "." in text else text


def span(low: float, high: float) -> str:
    return " to ".join(dict.fromkeys([number(low), number(high)]))


def usually(usual: Range, *, is_rate: bool, has_rhythm: bool) -> str:
    """What follows the number's name, or "it"."""
    text = f"usually rises by {span(*usual)} an hour" if is_rate else f"is usually {span(*usual)}"
    return text + " at this hour" * has_rhythm


def state(reading: Reading) -> str:
    if reading.rate is None:
        return f"is {number(reading.value)}"
    pace = f"rising by {number(reading.rate)} an hour" if reading.rate else "not rising"
    return f"is {number(reading.value)} and {pace}"


def summary(point: Point, *, with_total: bool = False) -> str:
    if point.count == 1 or point.low == point.high:
        text = number(point.last)
    elif point.increase is not None:
        # A queue that builds up and empties looks just like a counter that was reset.
        peak = f" in all, with a peak of {number(point.high)}" if point.last < point.high else ""
        return f"rose by {number(point.increase)}{peak}, ending at {number(point.last)}"
    else:
        text = f"{span(point.low, point.high)}, mean {number(point.value)}"
    return text + f" ({point.count:,} readings, adding up to {number(point.total)})" * (with_total and point.count > 1)
