"""What counts as unusual, for series of many shapes, without a store."""

import numpy as np
import pytest

from hitherto.series import judging, rollup, usual
from hitherto.series.blocks import DAY, HOUR, Block

A_DAY = 288
A_MONDAY = 1_772_409_600.0
DAYS = 23
HOURS = np.arange(DAYS * A_DAY) / 12
DAYLIGHT = np.maximum(0, np.sin((HOURS % 24 - 6) / 12 * np.pi))


def judged(values, at, step=300):
    """The verdict on each of those readings, given all before it."""
    values = np.array(values, dtype=float).reshape(len(values), -1)
    times = A_MONDAY + np.arange(len(values)) * step
    readings = Block([f'hosts["h-{n}"].temp' for n in range(values.shape[1])], times, times, {"value": values})
    hours = rollup.thinned(rollup.by_period(rollup.of_readings(readings), HOUR))
    forecasts, ranges, verdicts = {}, {}, []
    for n in at:
        day, hour = times[n] // DAY * DAY, times[n] // HOUR * HOUR
        if day not in forecasts:
            forecasts[day] = usual.forecast(hours.rows(hours.starts < day), day)
        if hour not in ranges:
            lately = hours.rows((hours.starts < hour) & (hours.starts >= hour - 2 * DAY))
            ranges[hour] = usual.for_hour(forecasts[day], lately, hour)
        verdicts.append(judging.judge(readings.rows(slice(n - 12, n + 1)), ranges[hour]))
    return verdicts


def is_unusual(values, day, hour, value):
    values, n = np.array(values, dtype=float), int(day * A_DAY + hour * 12)
    values[n] = value
    return bool(judged(values, [n])[0].unusual[0])


def shape(name):
    random, count = np.random.default_rng(0), len(HOURS)
    return {
        "noise": lambda: random.normal(50, 3, count),
        "spiky": lambda: random.lognormal(0, 1, count),
        "flat": lambda: np.full(count, 3),
        "sparse": lambda: random.poisson(0.02, count),
        "daily": lambda: random.poisson(5 + 150 * DAYLIGHT),
        "weekdays": lambda: random.poisson(5 + 150 * DAYLIGHT * (HOURS // 24 % 7 < 5)),
        "mondays": lambda: random.poisson(20 + 150 * (abs(HOURS % 168 - 10.5) < 1.5)),
        "nightly job": lambda: random.normal(1, 0.05, count) + 50 * (np.arange(count) % A_DAY == 40),
        "counter": lambda: random.poisson(20 + 100 * DAYLIGHT).cumsum(),
        "counter that resets": lambda: random.poisson(30, (DAYS, A_DAY)).cumsum(axis=1).ravel(),
        "falling": lambda: 900 - HOURS + random.normal(0, 0.3, count),
        "whole steps": lambda: np.floor(40 + HOURS / 20),
    }[name]()


QUIET = ("noise", "spiky", "flat", "sparse", "daily", "weekdays", "mondays", "nightly job", "counter")
QUIET += ("counter that resets", "falling", "whole steps")


def test_ordinary_days_are_hardly_ever_unusual_whatever_the_shape():
    verdicts = judged(np.column_stack([shape(name) for name in QUIET]), range(20 * A_DAY, 22 * A_DAY))
    assert all(verdicts[-1].known)
    assert np.mean([each.unusual.any() for each in verdicts]) < 0.02


@pytest.mark.parametrize(
    ("name", "day", "hour", "value", "expected"),
    [
        ("noise", 9, 12, 70, True),
        ("noise", 9, 12, 30, True),
        ("noise", 9, 12, 57, False),
        ("spiky", 9, 12, 12, False),
        ("spiky", 9, 12, 90, True),
        ("flat", 2, 12, 2, True),
        ("sparse", 9, 12, 1, False),
        ("sparse", 9, 12, 6, True),
        ("daily", 9, 12, 160, False),
        ("daily", 9, 2, 120, True),
        ("daily", 9, 12, 10, True),
        ("weekdays", 19, 12, 5, False),
        ("weekdays", 19, 12, 150, True),
        ("weekdays", 22, 12, 5, True),
        ("mondays", 21, 10, 167, False),
        ("mondays", 22, 10, 167, True),
        ("nightly job", 9, 40 / 12, 51, False),
        ("nightly job", 9, 14, 51, True),
        ("falling", 9, 12, 500, True),
    ],
)
def test_a_reading_is_judged_by_its_own_series_at_that_time(name, day, hour, value, expected):
    assert is_unusual(shape(name), day, hour, value) is expected


def test_a_counter_is_unusual_when_it_races_or_stalls_and_not_when_it_resets():
    counter, n = shape("counter"), 9 * A_DAY + 144
    assert [is_unusual(counter, 9, 12, counter[n - 1] + rise) for rise in (120, 900, 0)] == [False, True, True]
    assert not is_unusual(counter, 9, 12, 40)


def test_a_new_level_is_unusual_at_first_and_stays_outside_the_range():
    values, n = shape("noise"), 9 * A_DAY
    values[n:] += 100
    verdicts = judged(values, range(n, n + 72))
    assert [at for at, each in enumerate(verdicts) if each.unusual[0]] == [0, 1, 2, 3]
    assert [at for at, each in enumerate(verdicts) if each.sudden[0]] == [0]
    assert all(each.outside[0] for each in verdicts)


def test_one_incident_does_not_make_the_next_one_usual():
    values = shape("noise")
    values[6 * A_DAY : 6 * A_DAY + 100] = 200
    assert is_unusual(values, 9, 12, 150)


def test_an_hour_at_a_level_that_only_spikes_reach_is_unusual_once():
    values, n = shape("spiky"), 9 * A_DAY
    values[n : n + 24] = 9
    assert [at for at, each in enumerate(judged(values, range(n, n + 24))) if each.unusual[0]] == [12]


def test_a_number_that_is_read_once_a_day_is_judged_too():
    values = np.random.default_rng(0).normal(50, 3, 40)
    values[-1] = 90
    assert [bool(each.unusual[0]) for each in judged(values, range(35, 40), step=DAY)] == [False] * 4 + [True]


def test_hundreds_of_noisy_series_do_not_make_every_observation_unusual():
    values, n = np.random.default_rng(0).normal(50, 3, (3 * A_DAY, 500)), 2 * A_DAY
    values[n + 60, 17] = 85
    found = [np.flatnonzero(each.unusual).tolist() for each in judged(values, range(n, n + 61))]
    assert found == [[]] * 60 + [[17]]


def test_a_field_that_seldom_moves_is_judged_by_how_it_moves_in_other_records():
    random, n = np.random.default_rng(0), 2 * A_DAY
    moves = np.where(random.random((3 * A_DAY, 300)) < 0.002, random.normal(0, 1, (3 * A_DAY, 300)), 0)
    moves[:, 17], moves[n + 60, 17] = 0, 30
    found = [np.flatnonzero(each.unusual).tolist() for each in judged(60 + moves.cumsum(axis=0), range(n, n + 61))]
    assert found == [[]] * 60 + [[17]]
