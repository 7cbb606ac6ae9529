"""Encoding and rolling up, without a store."""

import numpy as np
import pytest

from hitherto.series import naming, rollup, wording
from hitherto.series.blocks import DAY, HOUR, Block
from hitherto.series.encoding import Encoded, encode


def readings(values, step=300):
    values = np.array(values, dtype=float).reshape(len(values), -1)
    times = np.arange(len(values), dtype=float) * step
    return Block([f"s{n}" for n in range(values.shape[1])], times, times, {"value": values})


def test_any_numbers_come_back_exactly_and_any_columns_alone():
    random = np.random.default_rng(0)
    values = random.normal(size=(13, 600)) * 10.0 ** random.integers(-30, 30, 600)
    values[:, :300] = [[round(value, n % 8) for n, value in enumerate(row)] for row in random.normal(0, 999, (13, 300))]
    values[:, 7], values[:, 8] = 2.0**53, [-(2.0**62), 2.0**62] * 6 + [0]
    values[random.random(values.shape) < 0.1] = np.nan
    stored = Encoded(encode(readings(values)))
    np.testing.assert_array_equal(stored.decode()["value"], values)
    some = stored.decode(["s599", "unknown", "s3"])["value"]
    np.testing.assert_array_equal(some, np.column_stack([values[:, 599], np.full(13, np.nan), values[:, 3]]))


def test_a_noisy_reading_takes_about_a_byte_and_a_steady_one_next_to_nothing():
    noisy = np.round(np.random.default_rng(0).normal(60, 2, (288, 200)), 1)
    assert len(encode(readings(noisy))) < 1.2 * noisy.size
    assert len(encode(readings(np.tile(noisy[0], (288, 1))))) < 0.1 * noisy.size


def test_rolling_up_in_two_steps_equals_rolling_up_in_one():
    random = np.random.default_rng(1)
    values = np.column_stack([random.integers(0, 99, 576), random.integers(0, 9, 576).cumsum() % 700]).astype(float)
    values[random.random(values.shape) < 0.2] = np.nan
    single = rollup.of_readings(readings(values))
    direct, stepwise = rollup.by_period(single, DAY), rollup.by_period(rollup.by_period(single, HOUR), DAY)
    for name in ("count", "total", "low", "high", "first", "last", "falls", "rise"):
        np.testing.assert_array_equal(direct[name], stepwise[name], name)
    np.testing.assert_array_equal(direct["total"][1], np.nansum(values[288:], axis=0))
    assert rollup.are_counters(rollup.thinned(rollup.by_period(single, HOUR))).tolist() == [False, True]


def test_a_counter_rises_through_a_reset_and_a_small_dip_counts_against_it():
    assert rollup.by_period(rollup.of_readings(readings([100, 110, 4, 10, 9])), DAY)["rise"].item() == 10 + 4 + 6 - 1


PATHS = [
    "queue",
    "gpu.free",
    "runner_cost",
    'hosts["h-1"].temp',
    'hosts["h-1"].load',
    'hosts["h-17"].temp',
    "len(hosts)",
]


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("What was the queue last Tuesday night?", ["queue"]),
        ("What did the runners cost last week?", ["runner_cost"]),
        ("Were many jobs queued while GPUs were free?", ["queue", "gpu.free"]),
        ("What is the temp of h-1?", ['hosts["h-1"].temp']),
        ("How is h-1 doing?", ['hosts["h-1"].temp', 'hosts["h-1"].load']),
        ("How many hosts are there?", ["len(hosts)"]),
        ("Any good pizza nearby?", []),
    ],
)
def test_a_sentence_names_its_series(text, meant):
    assert naming.spoken_of(text, PATHS) == meant


@pytest.mark.parametrize("typed", ["hosts['h-1'].temp", "hosts.h-1.temp", ' Hosts["h-1"]["temp"]', "hosts[h-1].temp"])
def test_a_path_is_found_however_it_is_quoted(typed):
    assert naming.meant(typed, PATHS) == 'hosts["h-1"].temp'


def test_numbers_are_written_as_people_read_them():
    values = (0, -0.0, 167, 1234567, 0.123456, 99.99999, -12.5, 1e-7, 3e20)
    assert list(map(wording.number, values)) == [
        "0",
        "0",
        "167",
        "1,234,567",
        "0.1235",
        "100",
        "-12.5",
        "1e-07",
        "3e+20",
    ]
