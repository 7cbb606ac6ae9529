"""Roll-ups: blocks in which a row sums up the readings of a period. Rolling them up again gives longer periods.

Their fields are `count`, `total`, `low`, `high`, `first` and `last`, and for counters `falls` (how often it went
down), `rise` (how far it went up, through resets), and `slowest` and `fastest` (its rise per hour between readings).
"""

from dataclasses import dataclass, replace

import numpy as np

from hitherto.series.blocks import HOUR, Array, Block, previous

_FEWEST_KEPT = 200
_OF_COUNTERS = ("first", "falls", "rise", "slowest", "fastest")


def of_readings(readings: Block) -> Block:
    """A roll-up with a row for each observation."""
    value = readings["value"]
    nothing, unknown = value * 0, np.full_like(value, np.nan)
    fields = dict.fromkeys(("total", "low", "high", "first", "last"), value)
    fields |= {"count": nothing + 1, "falls": nothing, "rise": nothing, "slowest": unknown, "fastest": unknown}
    return replace(readings, fields=fields)


@dataclass(frozen=True)
class Steps:
    """From each row's first reading back to the series' reading before it. NaN where there is none."""

    fell: Array
    rise: Array
    rate: Array


def steps(rolled: Block) -> Steps:
    first, before = rolled["first"], previous(rolled["last"])
    seconds = rolled.starts[:, None] - previous(rolled.ends[:, None] + rolled["last"] * 0)
    change = first - before
    is_reset = (first >= 0) & (first < before / 2)
    # An extra observation just after another says little about a rate.
    gaps = np.sort(rolled.starts[1:] - rolled.ends[:-1])
    is_timed = (change >= 0) & (seconds > (max(gaps[len(gaps) // 2], 0) / 2 if len(gaps) else 0))
    rate = np.divide(change * HOUR, seconds, out=np.full_like(change, np.nan), where=is_timed)
    return Steps(change < 0, np.where(is_reset, first, change), rate)


def rolled_up(rolled: Block, periods: Array) -> Block:
    """A row for each run of rows that have the same period."""
    opens = np.concatenate([[True], periods[1:] != periods[:-1]])
    at = np.flatnonzero(opens)
    is_read = rolled["count"] > 0
    rows = np.arange(len(rolled))[:, None]
    first = np.minimum.reduceat(np.where(is_read, rows, len(rolled) - 1), at)
    last = np.maximum.reduceat(np.where(is_read, rows, 0), at)
    step, is_inside = steps(rolled), is_read & (rows > first[np.cumsum(opens) - 1])
    rate = np.where(is_inside, step.rate, np.nan)

    def added(values: Array) -> Array:
        return np.add.reduceat(np.where(is_read, values, 0), at)

    fields = {
        "total": added(rolled["total"]),
        "low": np.fmin.reduceat(rolled["low"], at),
        "high": np.fmax.reduceat(rolled["high"], at),
        "first": np.take_along_axis(rolled["first"], first, axis=0),
        "last": np.take_along_axis(rolled["last"], last, axis=0),
        "count": added(rolled["count"]),
        "falls": added(rolled["falls"] + (is_inside & step.fell)),
        "rise": added(rolled["rise"] + np.where(is_inside, step.rise, 0)),
        "slowest": np.fmin.reduceat(np.fmin(rolled["slowest"], rate), at),
        "fastest": np.fmax.reduceat(np.fmax(rolled["fastest"], rate), at),
    }
    fields |= {name: _tidied(fields[name]) for name in ("total", "rise")}
    fields = {name: np.where(fields["count"] > 0, values, np.nan) for name, values in fields.items()}
    return Block(rolled.paths, rolled.starts[at], np.maximum.reduceat(rolled.ends, at), fields)


def by_period(rolled: Block, seconds: int) -> Block:
    ordered = rolled.rows(np.argsort(rolled.starts, kind="stable"))
    return rolled_up(ordered, ordered.starts // seconds)


def _tidied(sums: Array) -> Array:
    """Without the error of adding floats, which would neither compress nor print well."""
    rounded = np.round(sums, 6)
    return np.where(np.abs(rounded - sums) <= 1e-9 * np.abs(sums), rounded, sums)


def thinned(rolled: Block) -> Block:
    """For storing: without a counter's fields in the rows where a series went up and down."""
    wobbles = ~(rolled["falls"] <= np.maximum(1, rolled["count"] / 6))
    return replace(
        rolled, fields=rolled.fields | {name: np.where(wobbles, np.nan, rolled[name]) for name in _OF_COUNTERS}
    )


def are_counters(rolled: Block) -> Array:
    """Which series rise often and hardly ever fall."""
    step, count = steps(rolled), rolled["count"]
    falls = np.nansum(np.where(np.isnan(rolled["falls"]), count / 2, rolled["falls"] + step.fell), axis=0)
    rose = (rolled["rise"] > 0) | (step.rise > 0)
    # A row's readings all rose if its slowest rate is above zero. Otherwise one rise is all that is certain.
    rises = np.where(rolled["slowest"] > 0, count - 1, rose).sum(axis=0)
    # A daily rhythm also rises for hours on end, but it then falls for as long.
    return np.asarray((rises >= 6) & (rises >= 8 * falls) & (4 * rose.sum(axis=0) >= (count > 0).sum(axis=0)))


def most_read(block: Block, counts: Array) -> Block:
    """Keep the series with the most readings: up to twice the number in one observation, or `_FEWEST_KEPT` if more.

    `counts` has each cell's number of readings. This is what keeps ids that never recur from filling the store.
    """
    totals = np.nansum(counts, axis=0)
    observations = np.fmax.reduce(counts, axis=1, initial=1)
    width = int(np.max(np.nansum(counts, axis=1) / observations, initial=0))
    kept = np.zeros(len(totals), dtype=bool)
    kept[np.argsort(-totals, kind="stable")[: max(2 * width, _FEWEST_KEPT)]] = True
    return block.columns(kept & (totals > 0))
