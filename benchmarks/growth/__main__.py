"""How each command's and page's time and memory grow when the store is ten times the size.

python -m benchmarks.growth [--postgres URL] [--weeks 1] [--only TEXT ...]
"""

import argparse
import gc
import os
import shlex
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable, Iterator
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import psycopg
import typer
from fastapi.testclient import TestClient
from pydantic_ai.models.test import TestModel

from benchmarks.growth.history import History, WordHashes
from benchmarks.growth.jobs import JOBS, NOT_MEASURED, SQLITE_JOBS, Targets
from benchmarks.growth.stores import empty_store
from hitherto import Memory, cli
from hitherto.server import Keys, create_app

COMMAND = typer.main.get_command(cli.app_for())
TRIES = 3
# Above these ratios a job is marked, unless it grew by too little to tell from noise.
ALLOWED = {"flat": 2, "linear": 13}
NOISE_SECONDS, NOISE_BYTES = 0.01, 500_000


class Cost(NamedTuple):
    seconds: float
    peak_bytes: int


def run_command(line: str, store: str) -> None:
    words, _, stdin = line.partition(" < ")
    with (
        open(stdin or os.devnull) as given,  # noqa: PTH123
        tempfile.TemporaryFile("w+") as said,
        patch("sys.stdin", given),
        redirect_stdout(said),
        redirect_stderr(said),
    ):
        if COMMAND.main([*shlex.split(words), "--store", store], standalone_mode=False):
            said.seek(0)
            raise RuntimeError(f"hitherto {line}: {said.read()}")


def cost_of(job: str, targets: Targets, do: Callable[[str], object], clock: Callable[[], float]) -> Cost:
    """The quickest of a few tries, then one more with its allocations traced."""
    tries: list[float] = []
    # As many on both stores: a job's first try can have a backlog to clear, and the later ones none.
    for _ in range(1 if "{copy}" in job else TRIES):  # Each try on a copy would need a restore.
        line = job.format_map(targets)
        started = clock()
        do(line)
        tries.append(clock() - started)
    line = job.format_map(targets)
    gc.collect()
    tracemalloc.start()
    try:
        do(line)
        return Cost(min(tries), tracemalloc.get_traced_memory()[1])
    finally:
        tracemalloc.stop()


def measure(jobs: list[str], weeks: int, server: str | None, folder: str) -> Iterator[Cost]:
    # PostgreSQL does its share of the work in another process, which only the wall clock sees.
    clock = time.perf_counter if server else time.process_time
    with empty_store(server, folder) as store:
        History(store, weeks)
        if server:
            with psycopg.connect(store, autocommit=True) as connection:
                connection.execute("VACUUM ANALYZE")  # As autovacuum would have, over the weeks.
        with Memory(store) as memory:
            print(f"{weeks} weeks: {memory.stats().sizes}, spaces: {len(memory.spaces())}", file=sys.stderr)
            _, secret = Keys(memory).create("benchmark", "operator", spaces=None)
            client = TestClient(create_app(memory, rate=0), "http://localhost")
            client.headers["Authorization"] = f"Bearer {secret}"
            targets = Targets(memory, folder)
            gc.freeze()

            def do(line: str) -> object:
                return client.get(line).raise_for_status() if line.startswith("/") else run_command(line, store)

            for job in jobs:
                yield cost_of(job, targets, do, clock)


def report(job: str, growth: str, small: Cost, large: Cost) -> bool:
    """Prints the job's row, and says whether it grew too fast."""
    too_fast = any(
        after > ALLOWED[growth] * before and after - before > noise
        for before, after, noise in zip(small, large, (NOISE_SECONDS, NOISE_BYTES), strict=True)
    )
    seconds = f"{small.seconds * 1000:,.0f} | {large.seconds * 1000:,.0f} | {large.seconds / small.seconds:.1f}"
    peak = f"{small.peak_bytes / 1e6:.1f} | {large.peak_bytes / 1e6:.1f} | {large.peak_bytes / small.peak_bytes:.1f}"
    print(f"| `{job}` | {growth}{' **exceeded**' * too_fast} | {seconds} | {peak} |", flush=True)
    return too_fast


def command_names(command: object = COMMAND, name: str = "") -> Iterator[str]:
    if not (below := getattr(command, "commands", None)):
        yield name.strip()
    for word, each in (below or {}).items():
        yield from command_names(each, f"{name} {word}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--postgres", metavar="URL", help="a server on which it may create and drop databases")
    parser.add_argument("--weeks", type=int, default=1, help="of history in the smaller store")
    parser.add_argument("--only", nargs="+", default=[""], metavar="TEXT", help="the jobs that hold one of these")
    options = parser.parse_args()
    known = [*JOBS, *SQLITE_JOBS, *NOT_MEASURED]
    if missing := [name for name in command_names() if not any(f"{job} ".startswith(f"{name} ") for job in known)]:
        sys.exit(f"jobs.py has no job for: {', '.join(missing)}")
    growths = JOBS if options.postgres else JOBS | SQLITE_JOBS
    jobs = [job for job in growths if any(text in job for text in options.only)]
    with (
        tempfile.TemporaryDirectory(dir="/dev/shm" if Path("/dev/shm").is_dir() else None) as folder,
        patch("hitherto.models.embedder._named", return_value=WordHashes()),
        patch.object(TestModel, "_get_tool_calls", return_value=[]),  # The agent's model only replies.
    ):
        # Each job runs on one store and then the other, so that a machine's slow spell falls on both.
        small = measure(jobs, options.weeks, options.postgres, folder)
        large = measure(jobs, options.weeks * 10, options.postgres, folder)
        print("| Job | Should be | ms, 1× | ms, 10× | Ratio | MB, 1× | MB, 10× | Ratio |")
        print("| --- | --- |" + " ---: |" * 6)
        exceeded = [report(job, growths[job], *costs) for job, *costs in zip(jobs, small, large, strict=True)]
    print(f"\n{sum(exceeded)} of {len(jobs)} jobs grew faster than they should.")


if __name__ == "__main__":
    main()
