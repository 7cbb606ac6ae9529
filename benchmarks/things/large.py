"""A 200 KB status of 2,000 hosts, a few of which change each time: what it costs in time and on disk.

    python benchmarks/things/large.py results/large [--days 30] [--minutes 5] [--ids 20]

Every wake-up observes. Every twelfth also builds a prompt and replies. With --ids, each status also lists that many
requests whose ids never come back. Day 2's store is kept, and the two are timed in turn at the end.
"""

import argparse
import copy
import json
import shutil
import statistics
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path
from random import Random

from hitherto import Memory

FAULTS = ["GPU Lost", "Link Down", "Disk Failed", "Kernel Panic", "Power Supply Failure"]


class World:
    def __init__(self, minutes, ids):
        self.step = timedelta(minutes=minutes)
        self.dice, self.ids, self.now, self.down = Random(1), ids, datetime(2026, 3, 2, tzinfo=UTC), []
        self.hosts = [
            {
                "name": f"gpu-{self.dice.getrandbits(24):06x}",
                "status": "ok",
                "rack": f"r-{n // 40}",
                "address": f"10.1.{n // 250}.{n % 250}",
                "gpus": 8,
                "temp": self.dice.randint(30, 80),
            }
            for n in range(2000)
        ]

    def status(self):
        dice = self.dice
        self.now += self.step
        self.down.append(dice.choice(self.hosts))
        self.down[-1]["status"] = dice.choice(FAULTS)
        if len(self.down) > 10:
            self.down.pop(dice.randrange(10))["status"] = "ok"
        for host in dice.sample(self.hosts, 2):
            host["temp"] = dice.randint(30, 80)
        requests = [{"id": f"req-{dice.getrandbits(64):016x}", "state": "served"} for _ in range(self.ids)]
        return {"queue": dice.randrange(200), "hosts": self.hosts} | ({"requests": requests} if requests else {})


def wake(memory, status, with_prompt):
    """CPU milliseconds, and the prompt's tokens."""
    started, tokens = time.process_time(), 0
    with memory.thread("watch").run() as run:
        run.observe(status)
        if with_prompt:
            tokens = run.context(budget=8000).tokens
            run.add({"role": "assistant", "content": "Nothing to do."})
    return 1000 * (time.process_time() - started), tokens


def compare(copies):
    """The stores take turns, so that both meet the same machine."""
    times = {(day, with_prompt): [] for day in copies for with_prompt in (False, True)}
    for _ in range(4):
        for day, (path, world) in copies.items():
            with Memory(path, clock=lambda world=world: world.now) as memory:
                for n in range(14):
                    spent, _ = wake(memory, world.status(), n % 2)
                    times[day, bool(n % 2)] += [spent] if n > 1 else []
    for (day, with_prompt), spent in times.items():
        print(f"after day {day}, {'with a prompt' if with_prompt else 'observing'}: {statistics.median(spent):.0f} ms")


def main(folder, days, minutes, ids):
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    world, path, raw, copies = World(minutes, ids), folder / "store.db", 0, {}
    for day in range(1, days + 1):
        with Memory(path, clock=lambda: world.now) as memory:
            largest = 0
            for n in range(24 * 60 // minutes):
                status = world.status()
                raw += len(json.dumps(status))
                largest = max(largest, wake(memory, status, n % 12 == 0)[1])
            memory.consolidate()
            things = memory.stats().sizes["things"]
        size = path.stat().st_size
        print(
            f"day {day}: {size / 1e6:.1f} MB, 1/{raw / size:.0f} of raw; {things:,} things; prompt {largest:,}",
            flush=True,
        )
        if day == 2:
            copies[2] = shutil.copy(path, folder / "day-2.db"), copy.deepcopy(world)
    compare(copies | {days: (path, world)})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--days", type=int, default=30)
    parser.add_argument("--minutes", type=int, default=5)
    parser.add_argument("--ids", type=int, default=0)
    main(**vars(parser.parse_args()))
