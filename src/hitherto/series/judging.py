"""Judges the newest readings against what is usual: which are unusual, and which series have drifted."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from hitherto.series import rollup
from hitherto.series.blocks import Array, Block, highest, median, one_row, present
from hitherto.series.usual import ENOUGH

RECENT = 13
"""How many of the last observations a judgement looks at."""
_HELD = 4
"""A level that this many of the recent readings have reached is no longer news."""
_LEVEL_OF = 5
"""A series' level is the median of this many readings, which one spike does not move."""
_LEAST_DRIFT = 0.02
_LEAST_EARLY_JUMP = 0.1


@dataclass(frozen=True)
class Range:
    """It unpacks as `low, high`."""

    low: float
    high: float

    def __iter__(self) -> Iterator[float]:
        return iter((self.low, self.high))


@dataclass(frozen=True)
class Reading:
    """A number of an observation, beside what is usual for it."""

    path: str
    """In the syntax of conditions, such as `gpu.free`."""
    value: float
    usual: Range
    """Its range at this time. For a counter, that of `rate`."""
    rate: float | None = None
    """For a counter, how fast it has just risen, per hour."""


@dataclass(frozen=True)
class Verdict:
    """Each array has a value for every series of the recent readings."""

    paths: list[str]
    value: Array
    rate: Array
    low: Array
    high: Array
    known: Array
    """Whether it was read just now, and has enough history to be judged."""
    outside: Array
    """Whether it is out of its range, for however long it has been."""
    unusual: Array
    """Whether it is out of its range, and has not settled there."""
    sudden: Array
    """Whether it has just left its range or gone much further, or has jumped while it has little history."""

    def readings(self, chosen: Array) -> list[Reading]:
        """The furthest from its range first."""
        at = np.flatnonzero(chosen)
        judged, low, high = np.where(np.isnan(self.rate), self.value, self.rate)[at], self.low[at], self.high[at]
        scale = np.where(high > low, high - low, np.maximum(np.abs(high), 1) / 4)
        order = np.argsort(-np.maximum(judged - high, low - judged) / scale, kind="stable")
        return [self.reading(n) for n in at[order].tolist()]

    def reading(self, n: int) -> Reading:
        rate = None if np.isnan(self.rate[n]) else float(self.rate[n])
        return Reading(self.paths[n], float(self.value[n]), Range(float(self.low[n]), float(self.high[n])), rate)


def judge(recent: Block, usual: Block) -> Verdict:
    """The last row of `recent`. `usual` has the same columns."""
    norm = {name: values[0] for name, values in usual.fields.items()}
    recent = recent.rows(slice(-RECENT, None))
    values, counters = recent["value"], norm["counter"] > 0
    judged = np.where(counters, rollup.steps(rollup.of_readings(recent)).rate, values) if counters.any() else values
    known = (norm["count"] >= ENOUGH) & ~np.isnan(judged[-1] + norm["low"] + norm["high"])
    outside, unusual, sudden, shifted = np.zeros((4, len(known)), dtype=bool)
    blank = np.full((1, len(known)), np.nan)
    for name, sign in (("high", 1), ("low", -1)):
        now, before = sign * judged[-1], np.vstack([blank, sign * judged[:-1]])
        edge, limit, margin = sign * norm[name], sign * norm[f"{name}_limit"], norm[f"{name}_margin"]
        held, peak = highest(before, _HELD), np.fmax.reduce(before)
        settled = np.where(held > edge, held + margin + norm["noise"] + (held - edge) / 4, np.nan)
        passed = known & (now > np.fmax(limit, settled))
        this_hour = np.fmax.reduce(before[np.append(True, recent.starts[:-1] >= usual.starts[0])])
        mean_limit = sign * norm[f"mean_{name}_limit"]
        stayed = known & (now > mean_limit) & ~(this_hour > mean_limit)
        outside |= known & (now > edge + margin)
        unusual |= passed
        shifted |= stayed
        sudden |= stayed | (passed & ~((peak > limit) & (now - edge < 2 * (peak - edge))))
    shifted &= ~unusual
    return Verdict(
        recent.paths,
        values[-1],
        np.where(counters, judged[-1], np.nan),
        np.where(shifted, norm["mean_low"], norm["low"]),
        np.where(shifted, norm["mean_high"], norm["high"]),
        known,
        outside | shifted,
        unusual | shifted,
        sudden | (~(norm["count"] >= ENOUGH) & _jumped(values)),
    )


def _jumped(values: Array) -> Array:
    """Whether the last reading is further from the earlier ones than they are from each other, and by some way."""
    low, high = np.fmin.reduce(values[:-1], initial=np.nan), np.fmax.reduce(values[:-1], initial=np.nan)
    is_steady = (low == high) & (present(values) > 3)
    room = np.where(is_steady, 0, np.maximum(high - low, _LEAST_EARLY_JUMP * np.maximum(np.abs(low), np.abs(high))))
    return np.asarray((values[-1] > high + room) | (values[-1] < low - room))


def unmarked(paths: list[str]) -> Block:
    return one_row(paths, 0, dict.fromkeys(("level", "at", "earlier", "earlier_at"), np.full(len(paths), np.nan)))


def drift(recent: Block, usual: Block, marks: Block, heeded: Array, unusual: Array) -> tuple[Block, bool]:
    """The marks after the newest readings, and whether a series that is `heeded` has drifted from its own.

    A series' mark is its `level` when it was first seen or last reported, `at` that time. One that has drifted gets
    a new mark, and keeps the old one as `earlier`.
    """
    now, last = recent.starts[-1], recent["value"][-_LEVEL_OF:]
    level = np.where(np.isnan(last[-1]) | (present(recent["value"]) < _LEVEL_OF), np.nan, median(last))
    mark = {name: values[0] for name, values in marks.fields.items()}
    allowed = np.maximum(usual["wobble"][0], _LEAST_DRIFT * np.abs(mark["level"]))
    moved = np.where(heeded & (usual["count"][0] >= ENOUGH), np.abs(level - mark["level"]), np.nan)
    # A jump is reported as unusual, and not once more as drift.
    jumped = unusual & (moved > allowed)
    moved = np.where(jumped, np.nan, moved)
    has_drifted = bool((moved > allowed).any())
    # Series past 2/3 of their allowed drift are reported too, or many slow ones would each wake the model in turn.
    reported = has_drifted & (moved > allowed * 2 / 3)
    renewed = reported | jumped | np.isnan(mark["level"])
    fields = {
        "level": np.where(renewed, level, mark["level"]),
        "at": np.where(renewed, now // 1, mark["at"]),
        "earlier": np.where(reported, mark["level"], np.where(jumped, np.nan, mark["earlier"])),
        "earlier_at": np.where(reported, mark["at"], mark["earlier_at"]),
    }
    return one_row(recent.paths, 0, fields), has_drifted
