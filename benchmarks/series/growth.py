"""What series add to a wake-up's time and to the store, for a month of a status with 2,000 hosts.

    python benchmarks/series/growth.py [--numbers 3] [--changing 5] [--days 30]

Each host has `--numbers`, and `--changing` hosts get new ones at each five-minute wake-up. Twenty ids that never
recur come with every status. The readings go straight to the series, so parsing and the log are not counted.
"""

import argparse
import tempfile
import time
from collections.abc import Iterator
from itertools import count, islice

import numpy as np
from sqlalchemy import func

from hitherto import Memory
from hitherto.log import threads
from hitherto.series import recording, storage
from hitherto.series.blocks import one_row
from hitherto.series.tables import blocks

HOSTS = 2_000
A_DAY = 288
STATUS_BYTES = 200_000


def statuses(numbers: int, changing: int) -> Iterator[recording.Observed]:
    random = np.random.default_rng(0)
    paths = [f'hosts["gpu-{n}"].field{k}' for n in range(HOSTS) for k in range(numbers)]
    usual = random.integers(30, 90, (HOSTS, numbers)).astype(float)
    values = usual.copy()
    for n in count():
        chosen = random.choice(HOSTS, changing, replace=False)
        values[chosen] = np.round(usual[chosen] + random.normal(0, 2, (changing, numbers)), 1)
        passing = [f'requests["{random.bytes(8).hex()}"].ms' for _ in range(20)]
        row = np.append(values, random.integers(5, 500, 20))
        yield recording.Observed(n + 1, one_row(paths + passing, 1_772_409_600 + n * 300, {"value": row}))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--numbers", type=int, default=3)
    parser.add_argument("--changing", type=int, default=5)
    parser.add_argument("--days", type=int, default=30)
    options = parser.parse_args()
    seen = statuses(options.numbers, options.changing)
    with tempfile.TemporaryDirectory() as folder, Memory(f"{folder}/store.db") as memory:
        space = memory._view.space
        with space.write() as tx:
            head = storage.Head(threads.find_or_create(tx, "watch"))
        for day in range(1, options.days + 1):
            # The days between are taken in at once and not judged, which stores the same readings.
            head.behind = day not in (2, options.days)
            times, notable = [], 0
            for some in [list(islice(seen, A_DAY))] if head.behind else ([each] for each in islice(seen, A_DAY)):
                started = time.process_time()
                with space.write() as tx:
                    recording.record(tx, head, some)
                times.append(1000 * (time.process_time() - started))
                notable += head.notable == head.through
            if not head.behind:
                print(
                    f"day {day}: CPU ms a wake-up: median {np.median(times):.0f}, mean {np.mean(times):.0f}, "
                    f"longest {max(times):.0f}; {notable} of {A_DAY} would wake the model",
                    flush=True,
                )
        with space.read() as tx:
            stored = tx.execute(tx.select(blocks, func.sum(func.length(blocks.c.data)))).scalar_one()
        print(f"series: {stored / 1e6:.1f} MB, {stored / (options.days * A_DAY * STATUS_BYTES):.2%} of the raw size")


if __name__ == "__main__":
    main()
