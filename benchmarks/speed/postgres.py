"""PostgreSQL with many spaces, and with one large one.

python -m benchmarks.speed.postgres URL [--spaces 10000] [--messages 100000]

The many spaces are copies of one, made in SQL. The large one is written with `add`. The embedder sums word hashes.
"""

import argparse
import time
from datetime import UTC, datetime, timedelta
from itertools import accumulate
from random import Random

import psycopg

from benchmarks.growth.history import WordHashes
from benchmarks.growth.stores import empty_store
from hitherto import Memory
from hitherto.cli.commands.upkeep import _round
from hitherto.store.schema import metadata

CHANCE = Random(0)
VOCABULARY = ["".join(CHANCE.choices("bdfgklmnprstaeiou", k=7)) for _ in range(20_000)]
# As in real text, the nth word is about 1/n as common as the first.
WEIGHTS = list(accumulate(1 / n for n in range(1, len(VOCABULARY) + 1)))
THREAD = 1_000


def sentence():
    return " ".join(CHANCE.choices(VOCABULARY, cum_weights=WEIGHTS, k=14)) + "."


def talk(count, first=0):
    start = datetime.now(UTC) - timedelta(days=1000)
    return [
        {
            "role": ("user", "assistant")[n % 2],
            "content": sentence(),
            "at": start + timedelta(minutes=n),
            "metadata": {"ticket": n // 10},
        }
        for n in range(first, first + count)
    ]


def copy_space(store, times):
    """Space 1 becomes `person-2` and so on. Its terms hold its id."""
    with psycopg.connect(store, autocommit=True) as connection:
        for table in metadata.tables.values():
            changed = {"space_id": "n", "terms": "replace(terms::text, '''1x', '''' || n || 'x')::tsvector"}
            own = "space_id"
            if table.name == "spaces":
                changed, own = {"id": "n", "name": "'person-' || n"}, "id"
            if own in table.c:
                names = [f'"{column.name}"' for column in table.c]
                values = [changed.get(column.name, name) for column, name in zip(table.c, names, strict=True)]
                rows = f"{table.name}, generate_series(2, {times}) AS n WHERE {own} = 1"
                connection.execute(
                    f"INSERT INTO {table.name} ({', '.join(names)}) SELECT {', '.join(values)} FROM {rows}"
                )
        connection.execute("SELECT setval(pg_get_serial_sequence('spaces', 'id'), max(id)) FROM spaces")


def timed(call, times=1):
    taken = []
    for _ in range(times):
        started = time.monotonic()
        call()
        taken.append(time.monotonic() - started)
    return f"{min(taken) * 1000:,.0f}"


def calls(store, name):
    """In a process that has not read the space yet."""
    with psycopg.connect(store, autocommit=True) as connection:
        connection.execute("ANALYZE")
    with Memory(store, space=name, embedder=WordHashes()) as memory:
        thread = memory.thread("new")

        def turn():
            thread.add({"role": "user", "content": sentence()})
            thread.context()

        return {
            "the first recall": timed(lambda: memory.recall(sentence())),
            "recall": timed(lambda: memory.recall(sentence()), 9),
            "recall by metadata": timed(lambda: memory.recall(sentence(), metadata={"ticket": 1}), 9),
            "add": timed(lambda: thread.add({"role": "assistant", "content": sentence()}), 9),
            "add and context": timed(turn, 9),
            "stats": timed(memory.stats, 3),
            "remember and erase": timed(lambda: memory.erase(entries=memory.remember(sentence()).id), 3),
        }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("url")
    parser.add_argument("--spaces", type=int, default=10_000)
    parser.add_argument("--messages", type=int, default=100_000)
    options = parser.parse_args()
    with empty_store(options.url, "") as store, Memory(store, embedder=WordHashes()) as memory:
        memory.thread("chat").add(talk(10))
        memory.tend()
        copy_space(store, options.spaces)
        assert memory.space("person-2").check() == []
        print(f"A round of {options.spaces:,} idle spaces, ms:", timed(lambda: _round(memory, None), 5), flush=True)
        print("A visit to one idle space, ms:", timed(memory.space("person-3").tend, 5))
        calls(store, "person-4")  # Loads the code and the tokenizer.
        print("One of them, ms:", calls(store, "person-2"), flush=True)

        started = time.process_time()
        for first in range(0, options.messages, THREAD):
            memory.space("large").thread(f"chat-{first}").add(talk(THREAD, first), mode="append")
        print(f"{options.messages:,} messages were added in {time.process_time() - started:.0f} CPU s", flush=True)
        print("Their space, ms:", calls(store, "large"), flush=True)
        print("A small space beside it, ms:", calls(store, "person-5"))


if __name__ == "__main__":
    main()
