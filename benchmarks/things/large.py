"""A 200 KB status of 2,000 hosts, a few of which change each time: what it costs in time and on disk.

    python benchmarks/things/large.py results/large [--days 30] [--minutes 5] [--ids 20]

Every wake-up observes. Every twelfth also builds a prompt and replies. With --ids, each status also lists that many
requests whose ids never come back. A stopped run carries on from its last whole day. Day 2's store is kept, and
it and the last are timed in turn at the end.
"""

import argparse
import json
import pickle
import shutil
import statistics
import tempfile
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
        self.raw = 0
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


def live_a_day(path, world):
    largest = 0
    with Memory(path, clock=lambda: world.now) as memory:
        for n in range(timedelta(days=1) // world.step):
            status = world.status()
            world.raw += len(json.dumps(status))
            largest = max(largest, wake(memory, status, n % 12 == 0)[1])
        memory.consolidate()
        things = memory.stats().sizes["things"]
    size = path.stat().st_size
    return f"{size / 1e6:.1f} MB, 1/{world.raw / size:.0f} of raw; {things:,} things; prompt {largest:,}"


def restored(folder, day, path):
    shutil.copy(folder / f"{day}.db", path)
    return path, pickle.loads((folder / f"{day}.pickle").read_bytes())


def main(folder, days, minutes, ids):
    folder.mkdir(parents=True, exist_ok=True)
    done = max((int(file.stem) for file in folder.glob("*.pickle")), default=0)
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "store.db")
        world = restored(folder, done, path)[1] if done else World(minutes, ids)
        for day in range(done + 1, days + 1):
            print(f"day {day}: {live_a_day(path, world)}", flush=True)
            shutil.copy(path, folder / f"{day}.db")
            (folder / f"{day}.pickle").write_bytes(pickle.dumps(world))
            if day != 3:
                (folder / f"{day - 1}.db").unlink(missing_ok=True)
        compare({day: restored(folder, day, Path(scratch, f"{day}.db")) for day in (2, days)})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--days", type=int, default=30)
    parser.add_argument("--minutes", type=int, default=5)
    parser.add_argument("--ids", type=int, default=0)
    main(**vars(parser.parse_args()))
