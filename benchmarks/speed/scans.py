"""Calls that should not depend on how much a space holds, at two sizes.

python -m benchmarks.speed.scans [--postgres URL] [--sizes 200 2000]

At size n the space has n values of one attribute, n past values of another, n facts about the user, n aliases
and 10 n old messages.
"""

import argparse
import tempfile
import time
from dataclasses import asdict
from datetime import UTC, datetime, timedelta
from itertools import count

from benchmarks.growth.history import WORDS, WordHashes
from benchmarks.growth.stores import empty_store
from hitherto import Memory
from hitherto.facts import storage
from hitherto.facts.tables import statements
from hitherto.facts.timeline import Statement

LONG_AGO = datetime(2020, 1, 1, tzinfo=UTC)


def state_all(memory, triples, verb="add"):
    """As `facts.add` or `facts.set` would, in one write."""
    with memory._view.space.write() as tx:
        stated = (
            Statement(
                id=tx.new_id(),
                verb=verb,
                subject=s,
                attribute=a,
                value=v,
                valid_from=LONG_AGO,
                origin="operator",
                at=LONG_AGO,
            )
            for s, a, v in triples
        )
        tx.insert(
            statements,
            (asdict(each) | storage.columns_of(each.subject, each.attribute) | {"void": False} for each in stated),
        )


def fill(memory, size):
    state_all(memory.space("values"), (("depot", "stocks", f"part {n}") for n in range(size)))
    state_all(memory.space("values"), (("job", "step", n) for n in range(-size, 0)), "set")
    state_all(memory.space("aliases"), ((f"host-{n}", "alias", f"box-{n}") for n in range(size)))
    state_all(memory.space("user"), (("user", f"taste {n}", f"{WORDS[n % len(WORDS)]} {n}") for n in range(size)))
    said = (
        {
            "role": "assistant",
            "content": f"Parcel {n} has left.",
            "at": LONG_AGO + timedelta(minutes=n),
            "metadata": {"parcel": n},
        }
        for n in range(10 * size)
    )
    memory.thread("old").add(list(said), mode="append")


def calls(memory):
    """By name, what prepares each call and returns it."""
    numbers = count()

    def turn():
        (thread := memory.space("user").thread("chat")).add({"role": "user", "content": f"Can I have {WORDS[0]}s?"})
        return thread.context

    def erasure():
        note = memory.remember(f"Locker {next(numbers)} is free.")
        return lambda: memory.erase(entries=note.id)

    return {
        "facts.add, among the values": lambda: (
            lambda: memory.space("values").facts.add("depot", "stocks", next(numbers))
        ),
        "facts.set, after its history": lambda: lambda: memory.space("values").facts.set("job", "step", next(numbers)),
        "facts.alias, among the aliases": lambda: (
            lambda: memory.space("aliases").facts.alias("pump", f"p{next(numbers)}")
        ),
        "facts.get, by an alias": lambda: lambda: memory.space("aliases").facts.get("box-1", "state"),
        "context, with the user's facts": turn,
        "recall, by metadata": lambda: lambda: memory.recall("parcel", metadata={"parcel": 7}),
        "stats": lambda: memory.stats,
        "erase, one entry": erasure,
    }


def quickest(prepare, clock):
    taken = []
    for _ in range(5):
        call, started = prepare(), clock()
        call()
        taken.append(clock() - started)
    return min(taken)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--postgres", metavar="URL")
    parser.add_argument("--sizes", type=int, nargs="+", default=[200, 2000])
    options = parser.parse_args()
    clock, rows = time.monotonic if options.postgres else time.process_time, {}
    for size in options.sizes:
        with (
            tempfile.TemporaryDirectory() as folder,
            empty_store(options.postgres, folder) as store,
            Memory(store, embedder=WordHashes()) as memory,
        ):
            fill(memory, size)
            for name, prepare in calls(memory).items():
                rows.setdefault(name, []).append(f"{quickest(prepare, clock) * 1000:.1f}")
    print(f"| Milliseconds at size | {' | '.join(map(str, options.sizes))} |")
    for name, cells in rows.items():
        print(f"| {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
