"""How long other writes wait while one space takes in a lot of text, and how much disk that text takes.

python -m benchmarks.speed.writes [--megabytes 25] [--postgres URL] [--only log messages ...]

The embedder is a sum of word hashes: it runs outside the lock, and only the lock is measured.
"""

import argparse
import multiprocessing
import random
import tempfile
import threading
import time
from contextlib import contextmanager
from pathlib import Path

from benchmarks.growth.history import WordHashes
from benchmarks.growth.stores import empty_store
from hitherto import Memory
from hitherto.log import entries, intake, threads

EVENTS = ("request served", "cache miss", "retrying upload", "connection reset by peer", "lease renewed", "slow query")
NEEDLE = "ERR_77031"
SHAPES = ("log", "messages", "calls", "observation", "documents", "restore", "repair")


def log_of(size):
    """Lines as a service writes them, each with a time and an id of its own. The needle is in the middle."""
    chance, lines = random.Random(1), []
    while (size := size - len(lines[-1] if lines else "")) > 0:
        second = len(lines) // 7
        when = f"2026-03-02T{second // 3600 % 24:02}:{second // 60 % 60:02}:{second % 60:02}Z"
        where = f"worker-{chance.randrange(40)} /api/v1/orders/{chance.randrange(5000)}"
        took = f"request={chance.getrandbits(48):012x} took={chance.randrange(900)}ms"
        lines.append(f"{when} {chance.choice(['INFO', 'INFO', 'WARN'])} {where} {chance.choice(EVENTS)} {took}\n")
    lines.insert(len(lines) // 2, f"the disk failed with {NEEDLE}\n")
    return "".join(lines)


def pieces(text, size):
    return [text[at : at + size] for at in range(0, len(text), size - 20)]


def tool_round(number, text):
    arguments = f'{{"path": "logs/part_{number}.log"}}'
    call = {"id": f"c{number}", "type": "function", "function": {"name": "read_log", "arguments": arguments}}
    return [{"role": "assistant", "tool_calls": [call]}, {"role": "tool", "tool_call_id": call["id"], "content": text}]


def prepared(memory, shape, text, folder):
    """Does what must come first, and returns the write that is measured."""
    thread = memory.thread("large")
    if shape == "log":
        return lambda: thread.add(tool_round(0, text))
    if shape == "messages":
        said = [{"role": ("user", "assistant")[n % 2], "content": each} for n, each in enumerate(pieces(text, 5000))]
        return lambda: thread.add(said)
    if shape == "calls":
        return lambda: thread.add([each for n, part in enumerate(pieces(text, 10_000)) for each in tool_round(n, part)])
    if shape == "documents":
        return lambda: [memory.documents.put(f"{n}.txt", each) for n, each in enumerate(pieces(text, 2_000_000))]
    if shape == "repair":
        thread.add(tool_round(0, text))
        return lambda: memory.check(repair=True)
    if shape == "restore":
        with Memory(":memory:", embedder=WordHashes()) as source:
            with source._view.space.write() as tx:  # An export holds no index, so none is made.
                drafts = intake.drafts(tool_round(0, text), now=tx.now, authority="operator")
                thread_id = threads.find_or_create(tx, "large")
                entries.append(tx, [entries.changed(draft, thread_id=thread_id) for draft in drafts])
            source.export(path := f"{folder}/export.jsonl")
        return lambda: memory.import_(path)

    def observe():
        with thread.run() as run:
            run.observe(text)

    return observe


def keep_writing(memory, stop, longest):
    while not stop.wait(0.2):
        started = time.monotonic()
        memory.thread("small").add({"role": "user", "content": f"The time is {started}."})
        longest.value = max(longest.value, time.monotonic() - started)


def in_a_process(store, space, ready, stop, longest):
    with Memory(store, space=space, embedder=WordHashes()) as memory:
        memory.thread("small").add({"role": "user", "content": "Loads what a write needs."})
        ready.set()
        keep_writing(memory, stop, longest)


def timing_the_lock(database, holds):
    """Notes the CPU time of this thread's write transactions, which a busy machine does not stretch."""
    transaction, writer = database.transaction, threading.get_ident()

    @contextmanager
    def timed(*, write):
        with transaction(write=write) as connection:
            started = time.thread_time()
            yield connection
        if write and threading.get_ident() == writer:
            holds.append(time.thread_time() - started)

    database.transaction = timed


def measure(store, shape, text, folder):
    spawn = multiprocessing.get_context("spawn")
    stop, holds = spawn.Event(), []
    waits = {name: spawn.Value("d") for name in ("another space", "the same space", "a thread of the process")}
    with Memory(store, space="large", embedder=WordHashes()) as memory:
        prepared(memory.space("warm"), shape, text[:100_000], folder)()
        write = prepared(memory, shape, text, folder)
        others = [
            threading.Thread(target=keep_writing, args=(memory.space("near"), stop, waits["a thread of the process"]))
        ]
        ready = [spawn.Event(), spawn.Event()]
        same = "beside" if shape == "restore" else "large"  # A space must stay empty while it is restored.
        for space, name, event in zip(("other", same), waits, ready, strict=False):
            others.append(spawn.Process(target=in_a_process, args=(store, space, event, stop, waits[name])))
        for other in others[1:]:
            other.start()
        assert all(event.wait(300) for event in ready)
        others[0].start()
        timing_the_lock(memory._view.space.database, holds)
        started = time.thread_time()
        try:
            write()
        finally:
            stop.set()
            for other in others:
                other.join()
        spent = time.thread_time() - started
        assert not any(getattr(other, "exitcode", 0) for other in others)
        assert NEEDLE in memory.recall(NEEDLE, limit=1)[0].text
    print(f"{shape}: {spent:.1f} CPU s, {len(holds)} commits, the longest {max(holds):.2f} CPU s in the lock")
    print("  longest write of", ", ".join(f"{name} {wait.value:.2f} s" for name, wait in waits.items()))
    if "://" not in store:
        print(f"  on disk: {Path(store).stat().st_size / len(text):.1f} times the text")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=float, default=25)
    parser.add_argument("--postgres", metavar="URL")
    parser.add_argument("--only", nargs="+", choices=SHAPES, default=SHAPES)
    options = parser.parse_args()
    text = log_of(int(options.megabytes * 1e6))
    for shape in options.only:
        with tempfile.TemporaryDirectory() as folder, empty_store(options.postgres, folder) as store:
            measure(store, shape, text, folder)


if __name__ == "__main__":
    main()
