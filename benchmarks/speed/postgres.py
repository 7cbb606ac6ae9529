"""PostgreSQL with many spaces, and with one large one, against a small space that has a store to itself.

python -m benchmarks.speed.postgres URL [--spaces 10000] [--messages 1000000] [--only calls servers]

URL is a database for this alone. If it is empty it is filled with synthetic rows, which later runs use again.
Times are by the clock, since the database does much of the work. The spaces take turns at each call.
"""

import argparse
import os
import re
import subprocess
import sys
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from random import Random
from statistics import median

import httpx
import psycopg

from benchmarks.growth.stores import empty_store
from benchmarks.speed import synthetic
from benchmarks.speed.synthetic import Hashes, sentence
from hitherto import Memory
from hitherto.cli.commands.upkeep import _round
from hitherto.server import Keys
from hitherto.store import resting

TRIES = 9
QUERY_WORDS = 6
VISITORS = 100


def seconds(call):
    started = time.monotonic()
    call()
    return time.monotonic() - started


def calls(memory):
    """By name, how often to try a call, and what prepares it and returns it."""
    thread = memory.thread(f"new-{time.time()}")
    warming = iter(range(100))

    def recall(**filters):
        return lambda: memory.recall(sentence(QUERY_WORDS), **filters)

    def after(first, call):
        return lambda: (first(), call)[1]

    def ask():
        thread.add({"role": "user", "content": sentence()})

    def erasure():
        note = memory.remember(sentence())
        return lambda: memory.erase(entries=note.id)

    return {
        "The first `recall`": (1, recall),
        "The second": (1, recall),
        "`recall`": (TRIES, recall),
        "`recall`, after 100 more": (TRIES, after(lambda: [recall()() for _ in warming], recall())),
        "`recall`, by metadata": (TRIES, lambda: recall(metadata={"ticket": 0})),
        "`add`": (TRIES, lambda: ask),
        "`context`": (TRIES, after(ask, thread.context)),
        "`stats`": (3, lambda: memory.stats),
        "`erase`, one entry": (3, erasure),
        "`recall`, after an erasure": (3, after(lambda: erasure()(), recall())),
        "`tend`, after a message": (3, after(ask, memory.tend)),
        "A worker's idle round": (TRIES, lambda: lambda: _round(memory, None)),
    }


def measure_calls(store, alone):
    with ExitStack() as stack:
        places = {"": (alone, "person-2"), "alone": (alone, "person-1"), "among many": (store, "person-1")}
        opened = {
            name: stack.enter_context(Memory(where, space=space, embedder=Hashes()))
            for name, (where, space) in (places | {"large": (store, "large")}).items()
        }
        for _, prepare in calls(opened.pop("")).values():  # Loads the code and the tokenizer.
            prepare()()
        by_space = {name: calls(memory) for name, memory in opened.items()}
        print("| Call | A small space alone, ms | Among many, times that | The large space, times that |")
        for call, (tries, _) in by_space["alone"].items():
            taken = defaultdict(list)
            for _ in range(tries):
                for name, each in by_space.items():
                    taken[name].append(seconds(each[call][1]()))
            small, among, large = map(median, taken.values())
            print(f"| {call} | {small * 1000:,.0f} | {among / small:.1f} | {large / small:.1f} |", flush=True)


def start(stack, store, *arguments):
    command, settings = [sys.executable, "-m", "hitherto", *arguments], {**os.environ, "HITHERTO_STORE": store}
    process = stack.enter_context(subprocess.Popen(command, env=settings, stdout=subprocess.PIPE, text=True))
    stack.callback(process.terminate)
    return process


def cpu_seconds(process):
    return sum(map(int, Path(f"/proc/{process.pid}/stat").read_text().split()[13:15])) / os.sysconf("SC_CLK_TCK")


def measure_servers(store, spaces):
    """Four clients each tell one server something, and then ask the other for a prompt in another thread."""
    with ExitStack() as stack:
        memory = stack.enter_context(Memory(store))
        headers = {"Authorization": f"Bearer {Keys(memory).create('benchmark', 'agent', spaces=None)[1]}"}
        workers = [start(stack, store, "worker", "--every", "1") for _ in range(2)]
        servers = [start(stack, store, "serve", "--port", "0", "--rate", "0") for _ in range(2)]
        urls = [re.search(r"http://\S+", server.stdout.readline())[0] for server in servers]
        client = stack.enter_context(httpx.Client(headers=headers, timeout=120, trust_env=False))

        def visit(number):
            def post(server, path, body):
                return client.post(f"{urls[server % 2]}/v1/spaces/person-{number}/{path}", json=body).raise_for_status()

            code = f"K{time.monotonic_ns()}"
            post(number, "threads/chat/add", {"messages": {"role": "user", "content": f"My locker's code is {code}."}})
            post(number + 1, f"threads/{code}-/add", {"messages": {"role": "user", "content": "My locker's code?"}})
            assert f"is {code}" in post(number + 1, f"threads/{code}-/context", {}).text

        visitors = Random().sample(range(2, spaces + 1), min(VISITORS, spaces - 1))
        for number in (1, visitors.pop(), visitors.pop()) * 2:  # Loads the models.
            visit(number)
        with ThreadPoolExecutor(4) as clients:
            first, again = (sorted(clients.map(lambda n: seconds(lambda: visit(n)), visitors)) for _ in range(2))
        for name, taken in (("first", first), ("second", again)):
            print(f"A space's {name} visit: {median(taken) * 1000:,.0f} ms, the slowest {taken[-1] * 1000:,.0f} ms")
        waited = time.monotonic()
        while resting.awake(memory._view.space.database, memory.now(), has_model=False):
            assert all(worker.poll() is None for worker in workers)
            time.sleep(1)
        print(f"The workers had caught up {time.monotonic() - waited:.0f} s after the last visit")
        before = sum(map(cpu_seconds, workers))
        time.sleep(20)
        print(f"An idle worker: {(sum(map(cpu_seconds, workers)) - before) / 40 * 1000:.0f} CPU ms a round")
        assert all(memory.space(f"person-{number}").check() == [] for number in visitors[:10])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("url")
    parser.add_argument("--spaces", type=int, default=10_000)
    parser.add_argument("--messages", type=int, default=1_000_000)
    parser.add_argument("--only", nargs="+", choices=["calls", "servers"], default=["calls", "servers"])
    options = parser.parse_args()
    with Memory(options.url) as memory:
        is_empty = not memory.spaces()
    if is_empty:
        synthetic.small_spaces(options.url, options.spaces)
        synthetic.large_space(options.url, options.messages)
        with psycopg.connect(options.url, autocommit=True) as connection:
            connection.execute("VACUUM ANALYZE")
    if "calls" in options.only:
        with empty_store(options.url, "") as alone:
            synthetic.small_spaces(alone, 2)
            measure_calls(options.url, alone)
    if "servers" in options.only:
        measure_servers(options.url, options.spaces)


if __name__ == "__main__":
    main()
