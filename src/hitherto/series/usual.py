"""What is usual for each series, from its hourly roll-ups.

A level is usual if it was reached on two days of the last week, at this hour of the week before, or in three hours
of the last day. So one incident does not make the next one usual, and a new level soon is. Where the time of day or
of the week predicts a series well, its range is narrowed to what is usual for the hour. A counter is judged by its
rate.

The low side of a range is worked out as the high side of the negated series.
"""

from collections import defaultdict

import numpy as np

from hitherto.series import rollup
from hitherto.series.blocks import DAY, HOUR, Array, Block, highest, median, one_row, present, previous

DAYS = 28
"""How far back a forecast looks."""
ENOUGH = 20
"""The readings that a series needs before anything is called unusual."""
FALSE_ALARMS = 0.01
"""The share of observations in which noise alone should pass one side of some series' range."""
_WEEK = 7
_FEW_READINGS = 100
"""A series with fewer in a week is judged on all its days."""
_RHYTHM_GAIN = 0.75
"""A daily or weekly pattern is used if it narrows the range to under this share, or is used for another edge."""
_MANY_PEERS = 20
_EDGES = (("high", 1), ("low", -1), ("mean_high", 1), ("mean_low", -1))


def _hourly(rolled: Block, counters: Array, until: float, hours: int) -> dict[str, Array]:
    """The hours before `until`, a row each, with rates in place of a counter's values."""
    step = rollup.steps(rolled)
    inside = (rolled.ends - rolled.starts)[:, None]
    pace = np.divide(rolled["rise"] * HOUR, inside, out=step.rate.copy(), where=inside > 0)
    mean = np.where(counters, pace, rolled["total"] / rolled["count"])
    # An hour that was only partly watched has a noisier mean than the others.
    whole = np.where(rolled["count"] >= 0.75 * median(rolled["count"]), mean, np.nan)
    fields = {
        "low": np.where(counters, np.fmin(rolled["slowest"], step.rate), rolled["low"]),
        "high": np.where(counters, np.fmax(rolled["fastest"], step.rate), rolled["high"]),
        "mean": mean,
        "mean_low": whole,
        "mean_high": whole,
        "count": rolled["count"],
        "least": rolled["low"],
        "most": rolled["high"],
    }
    at = (rolled.starts // HOUR - until // HOUR + hours).astype(np.intp)
    is_within = (at >= 0) & (at < hours)
    grid = np.full((len(fields), hours, len(rolled.paths)), np.nan)
    grid[:, at[is_within]] = np.stack(list(fields.values()))[:, is_within]
    return dict(zip(fields, grid, strict=True))


def _repeated(peaks: Array) -> Array:
    """The second highest, or the highest where there are too few to call one an exception."""
    return highest(peaks, np.where(present(peaks) >= 3, 2, 1))


def _expected(days: Array, period: int, cycles: int) -> Array:
    """For each hour of the last week and of the day to come, what was reached about then in earlier cycles."""
    hours = days.reshape(-1, days.shape[2])
    # An hour either way allows for a late start, and for the clocks changing.
    nearby = hours.copy()
    nearby[1:] = np.fmax(nearby[1:], hours[:-1])
    nearby[:-1] = np.fmax(nearby[:-1], hours[1:])
    nearby = np.concatenate([np.full((period * cycles + _WEEK, *days.shape[1:]), np.nan), nearby.reshape(days.shape)])
    first = second = np.full((_WEEK + 1, *days.shape[1:]), -np.inf)
    seen = np.zeros(first.shape, dtype=np.int8)
    for back in range(period, period * cycles + 1, period):
        earlier = nearby[len(nearby) - _WEEK - back : len(nearby) + 1 - back]
        first, second = np.fmax(first, earlier), np.fmax(second, np.minimum(first, earlier))
        seen += ~np.isnan(earlier)
    return np.where(seen >= 3, second, np.where(seen > 0, first, np.nan))


def _ceiling(days: Array, in_window: Array, floor: Array, gain: Array) -> tuple[Array, Array]:
    """The top of the range for each hour of the last day and of the next, and whether a rhythm lowered it."""
    overall = _repeated(np.where(in_window, np.fmax.reduce(days, axis=1), np.nan))
    ceiling = np.broadcast_to(overall, (2, *days.shape[1:]))
    has_rhythm = np.zeros(len(overall), dtype=bool)
    for period, cycles, trials in ((1, _WEEK, 3), (_WEEK, DAYS // _WEEK, _WEEK)):
        expected = _expected(days, period, cycles)
        # How far the last week went past what this rhythm would have expected of it.
        misses = np.fmax.reduce(days[-_WEEK:] - expected[:-1], axis=1)
        allowance = np.maximum(_repeated(misses), 0)
        room = np.nansum(np.minimum(expected[:-1] + allowance, overall) - floor, axis=(0, 1))
        plain_room = np.nansum(expected[:-1] * 0 + overall - floor, axis=(0, 1))
        holds = (present(misses) >= trials) & (room < gain * plain_room)
        ceiling = np.where(holds, np.fmin(ceiling, expected[-2:] + allowance), ceiling)
        has_rhythm |= holds
    return np.fmax(ceiling, expected[-2:]).reshape(48, -1), has_rhythm


def forecast(rolled: Block, at: float) -> Block:
    """The range for each of the 24 hours before that of `at`, and of the 24 from it on."""
    counters = rollup.are_counters(rolled)
    hours = _hourly(rolled, counters, at, DAYS * 24)
    days = {name: values.reshape(DAYS, 24, -1) for name, values in hours.items()}
    counts = np.nansum(days["count"], axis=1)
    in_window = (np.arange(DAYS) >= DAYS - _WEEK)[:, None] | (counts[-_WEEK:].sum(axis=0) < _FEW_READINGS)
    week = {name: values[-_WEEK * 24 :] for name, values in hours.items()}
    fields, has_rhythm = {}, np.zeros(len(rolled.paths), dtype=bool)
    for name, sign in _EDGES:
        floor = -_repeated(np.fmax.reduce(-sign * days["low" if sign > 0 else "high"][-_WEEK:], axis=1))
        ceiling, narrowed = _ceiling(sign * days[name], in_window, floor, np.where(has_rhythm, 1, _RHYTHM_GAIN))
        fields[name] = sign * ceiling
        has_rhythm |= narrowed
    # What a day's readings span, less the part that is a steady trend.
    most, least = np.fmax.reduce(days["most"], axis=1), np.fmin.reduce(days["least"], axis=1)
    trend = np.nan_to_num(np.abs(median(np.diff((most + least)[-_WEEK - 1 :] / 2, axis=0))))
    moves = np.abs(rolled["last"] - previous(rolled["last"]))
    moves = np.where(moves > 0, moves, np.nan)
    constants = {
        "counter": counters,
        "rhythm": has_rhythm,
        "count": (counts * in_window).sum(axis=0),
        "hours": present(week["mean_high"]),
        "typical": median(np.where(in_window.repeat(24, axis=0), hours["mean"], np.nan)),
        # A series that moves in whole steps is not unusual for taking one more.
        "step": np.where((present(moves) >= 3) & ~counters, np.fmin.reduce(moves, initial=np.nan), 0),
        "swing": _repeated((most - least)[-_WEEK:]) - trend,
    }
    fields |= {name: np.broadcast_to(values.astype(float), (48, len(values))) for name, values in constants.items()}
    times = (at // HOUR + np.arange(-24, 24)) * float(HOUR)
    return Block(rolled.paths, times, times, fields)


def _stretch(samples: Array, chance: float, least: Array | float) -> Array:
    """The fraction by which to widen a tail seen in `samples` readings, so that noise exceeds it with `chance`.

    It takes the tail to be exponential, which is cautious for most noise.
    """
    return np.asarray(np.maximum(np.log(1 / chance) / np.log(np.maximum(samples, 2)) - 1, least))


def _among_peers(paths: list[str], widths: Array) -> Array:
    """For a record's field, how far that field ordinarily moves in the other records, if it has moved in many."""
    peers = defaultdict(list)
    for n, path in enumerate(paths):
        record, bracket, field = path.rpartition('"]')
        if bracket:
            peers[record.partition('["')[0], field].append(n)
    found = np.zeros(len(paths))
    for members in peers.values():
        if len(moved := widths[members][widths[members] > 0]) >= _MANY_PEERS:
            found[members] = 1.5 * np.quantile(moved, 0.95)
    return found


def for_hour(planned: Block, rolled: Block, at: float) -> Block:
    """What to judge this hour's readings by: the forecast, and the last day's roll-ups, which may widen it."""
    row = int(np.clip(at // HOUR - planned.starts[0] // HOUR, 24, 47))
    plan = {name: values[row] for name, values in planned.fields.items()}
    # A series that the forecast knows less of than the last day does is judged on that day alone.
    read = np.nansum(rolled["count"][rolled.starts >= at - DAY - HOUR], axis=0)
    is_new = ~(plan["count"] >= read)
    counters = np.where(is_new, rollup.are_counters(rolled), plan["counter"] > 0)
    day = _hourly(rolled, counters, at + HOUR, 25)
    count = np.where(is_new, read, plan["count"])
    typical = np.where(is_new, median(day["mean"]), plan["typical"])
    noise = np.nan_to_num(median(day["high"] - day["low"]))
    fields, lately = {}, {}
    for name, sign in _EDGES:
        seen = sign * day[name]
        fields[name] = np.where(is_new, sign * np.fmax.reduce(seen), plan[name])
        excess = highest(seen - sign * planned[name][row - 24 : row + 1], 3)
        lately[name] = fields[name] + sign * np.where(is_new, 0, np.fmax(excess, 0))

    # The more series there are, the further one has to stray, or some would be unusual in every observation.
    chance = FALSE_ALARMS / max(1, int((lately["high"] > lately["low"]).sum()))
    width = lately["high"] - lately["low"]
    middle = np.clip(typical, lately["low"] + noise / 4, lately["high"] - noise / 4)
    middle = np.where(plan["rhythm"] > 0, (lately["low"] + lately["high"]) / 2, middle)
    # One that has not been seen around the clock may yet turn out to have a daily rhythm.
    is_first_day = is_new & (present(day["count"]) < 23)
    stretch = _stretch(count / np.where(is_new, 1, 2), chance, np.where(is_first_day, 0.5, 0.08))
    mean_stretch = _stretch(plan["hours"] / 2, chance, 0.25)
    # A number that seldom moves has too little history of its own to say what a large move is.
    is_still = (noise == 0) & ~counters & (np.nansum(day["count"], axis=0) > 2 * present(day["count"]))
    step = np.fmax(plan["step"], np.where(is_still, _among_peers(rolled.paths, np.where(is_still, width, 0)), 0))
    for name, sign in _EDGES[:2]:
        tail = np.maximum(sign * (lately[name] - middle), width / 4)
        fields[f"{name}_margin"] = margin = np.fmax(stretch * tail, step) + 1e-9 * np.abs(lately[name])
        fields[f"{name}_limit"] = lately[name] + sign * margin
        # A whole hour can be at a level that single readings often touch, and still be like no other hour.
        edge = lately[f"mean_{name}"]
        spread = np.maximum(lately["mean_high"] - lately["mean_low"], width / 50)
        limit = edge + sign * np.maximum(mean_stretch * spread / 2, np.where(is_still, step, 0))
        was_quiet = sign * day[name][-2] <= sign * fields[f"{name}_limit"]
        shifted = (sign * day[f"mean_{name}"][-2] > sign * limit) & was_quiet & ~is_new & (plan["hours"] >= 24)
        fields[f"mean_{name}"] = edge
        fields[f"mean_{name}_limit"] = np.where(shifted & np.isnan(day["count"][-1]), limit, np.nan)

    span = np.fmax.reduce(day["most"]) - np.fmin.reduce(day["least"])
    swing = np.fmax(np.where(is_new, np.nan, plan["swing"]), median(day["most"] - day["least"]))
    fields |= {
        "count": count,
        "counter": counters,
        "rhythm": ~is_new & (plan["rhythm"] > 0),
        "noise": noise,
        "wobble": np.fmax(swing * (1 + stretch / 2), np.fmax(span / 2, np.where(is_still, step, 0))),
    }
    return one_row(rolled.paths, at, fields)
