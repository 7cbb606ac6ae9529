"""What a timer pays: fresh `hitherto run` processes on the stores of day 2 and of the last day, interleaved.

python benchmarks/fleet/cold.py results/1
"""

import json
import os
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from hitherto import Memory

EXAMPLE = Path(__file__).resolve().parents[2] / "examples" / "fleet"
ROUNDS = 3


def wake(folder):
    """Its status, and the CPU seconds that it took."""
    command = [
        sys.executable,
        "-m",
        "hitherto",
        "run",
        EXAMPLE / "agent.toml",
        "--store",
        folder / "fleet.db",
        "--json",
    ]
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    printed = subprocess.check_output(command, env=os.environ | {"FLEET_MARKET": str(folder / "market.json")})
    return json.loads(printed)["status"], sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def main(results):
    seconds = defaultdict(list)
    days = [results / "day-02", max(results.glob("day-*/trial.pickle")).parent]
    for day in days * ROUNDS:
        with tempfile.TemporaryDirectory() as scratch:
            copy = shutil.copytree(day, Path(scratch) / day.name)
            with Memory(copy / "fleet.db") as memory:
                memory.thread("fleet").feedback("Which hosts have failed to boot?")
            for status, taken in (wake(copy), wake(copy)):
                seconds[status, day.name].append(taken)
    for (status, day), taken in sorted(seconds.items()):
        print(f"{status}, {day}: {statistics.median(taken):.2f} CPU seconds (median of {len(taken)})")


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute())
