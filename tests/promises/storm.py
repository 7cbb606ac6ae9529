"""Kills processes at random moments while they work on one store, then checks that nothing is lost.

    python -m tests.promises.storm STORE KILLS [SEED]

Workers are forked from this process, so that they spend their short lives working and not starting up.
Each notes a write in a file once the call has returned: those are the acknowledged writes.
"""

import itertools
import json
import os
import random
import signal
import sys
import tempfile
import time
import traceback
from collections import Counter
from pathlib import Path

from sqlalchemy import inspect

from hitherto import Conflict, Memory
from hitherto.store import versions
from hitherto.store.dialects import dialect_for

AT_ONCE = 4
TRANSCRIPT = 3000


def write(memory, name, acknowledge):
    for n in itertools.count():
        pair = [{"role": role, "content": f"{name} {n} {role} on the late parcel"} for role in ("user", "assistant")]
        memory.thread("shared").add(pair)
        acknowledge(f"{name} {n}")


def compact(memory, name, acknowledge):
    for n in itertools.count():
        with memory.thread("agent").run(wait=60) as run:
            filler = {"role": "assistant", "content": "Nothing new on that parcel. " * 40, "recall": False}
            run.add([{"role": "user", "content": f"{name} {n} user asks"}, filler])
            acknowledge(f"{name} {n}")
            run.context(700)
        run.outcome(1.0)


def consolidate(memory, name, acknowledge):
    while True:
        try:
            memory.consolidate()
        except Conflict:
            time.sleep(0.02)  # Another pass holds the space.


def import_(memory, name, acknowledge):
    while True:
        memory.space("imported").import_(Path(os.environ["STORM"], "transcript.jsonl"))


def work(job, store, name, folder):
    os.environ["STORM"] = str(folder)
    try:
        with Memory(store) as memory, (folder / "acknowledged").open("a", buffering=1) as file:
            job(memory, name, lambda line: file.write(line + "\n"))
    except BaseException:  # noqa: BLE001 - a forked worker must never return into its parent's code
        traceback.print_exc()
    os._exit(1)


def spawn(function, *arguments):
    return os.fork() or function(*arguments)


def kill(pid):
    os.kill(pid, signal.SIGKILL)
    assert os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) == -signal.SIGKILL, "a worker failed by itself"


def migrations(store, kills, rng):
    """Kills the process that upgrades a store from the first schema. It must then be old and whole, or new."""

    def upgrade():
        Memory(store).close()
        signal.pause()

    def reset(version):
        engine = dialect_for(store, create=True).engine
        with engine.begin() as connection:
            for table in inspect(connection).get_table_names():
                connection.exec_driver_sql(f"DROP TABLE {table}")
            if version:
                versions.migrate(connection, version)
        engine.dispose()

    reset(versions.KNOWN[0])
    start = time.monotonic()
    Memory(store).close()
    takes = time.monotonic() - start
    for _ in range(kills):
        reset(versions.KNOWN[0])
        pid = spawn(upgrade)
        time.sleep(rng.uniform(0, takes * 1.5))
        kill(pid)
        with Memory(store) as memory:
            memory.remember("The store opens after a killed migration.")
            assert memory.check() == []
    reset(None)


def storm(store, kills, rng, folder):
    lines = [{"role": "user", "content": f"Imported line {n}", "recall": n % 50 == 0} for n in range(TRANSCRIPT)]
    (folder / "transcript.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    (folder / "acknowledged").touch()
    with Memory(":memory:") as memory:  # Loads the models and the lazy imports once, for every worker.
        memory.thread("warm").add({"role": "user", "content": "Warm up the embedder."})
        memory.thread("warm").context()
        memory.consolidate()
    migrations(store, kills // 10, rng)

    jobs = itertools.cycle([write, compact, write, import_, consolidate])
    living, tally = [], Counter(migration=kills // 10)
    for number in range(kills - kills // 10):
        while len(living) < AT_ONCE:
            job = next(jobs)
            living.append((spawn(work, job, store, f"worker{number}-{len(living)}", folder), job))
        time.sleep(rng.uniform(0.05, 0.4))
        pid, job = living.pop(rng.randrange(AT_ONCE))
        kill(pid)
        tally[job.__name__] += 1
    # On a busy machine, every writer may have been killed before its first write.
    living.append((spawn(work, write, store, "last", folder), write))
    give_up = time.monotonic() + 120
    while not (folder / "acknowledged").stat().st_size and time.monotonic() < give_up:
        time.sleep(0.05)
    for pid, _ in living:
        kill(pid)

    acknowledged = (folder / "acknowledged").read_text().splitlines()
    with Memory(store) as memory:
        shared = [entry.text for entry in memory.thread("shared").entries()]
        asked = [entry.text for entry in memory.thread("agent").entries()] + shared
        stored = Counter(text.partition(" user ")[0] for text in asked if " user " in text)
        assert acknowledged, "no write was ever acknowledged"
        assert [line for line in acknowledged if stored[line] != 1] == []
        assert shared[1::2] == [text.replace(" user ", " assistant ") for text in shared[::2]], "a torn write"
        imported = memory.space("imported")
        imported.import_(folder / "transcript.jsonl")
        texts = [entry.text for name in imported.threads() for entry in imported.thread(name).entries()]
        assert texts == [line["content"] for line in lines]
        with memory.thread("agent").run() as run:
            run.context(700)
        assert memory.check() + imported.check() == []
    print(json.dumps({"kills": tally, "acknowledged": len(acknowledged), "lost": 0}))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        storm(sys.argv[1], int(sys.argv[2]), random.Random(" ".join(sys.argv[3:])), Path(scratch))
