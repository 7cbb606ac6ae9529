"""Evidence recall and query time, side by side: every question goes to each system in turn.

    python -m benchmarks.recall.compare locomo.jsonl.gz WORK hitherto mem0=envs/mem0/bin/python ...

WORK keeps the stores, so a second run only asks. Peers on PostgreSQL need PEER_POSTGRES_URL.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from benchmarks.recall import yardstick


class Worker:
    def __init__(self, system, work):
        self.name, _, python = system.partition("=")
        self.folder = (work / self.name).absolute()
        self.folder.mkdir(parents=True, exist_ok=True)
        command = [python or sys.executable, "-m", "benchmarks.recall.worker", self.name, self.folder]
        with (self.folder / "log").open("a") as log:
            pipe = subprocess.PIPE
            self.process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=log, text=True)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.communicate()

    def call(self, store, action, argument):
        """The result, and the seconds that it took inside the worker, on the clock and on the processor."""
        print(json.dumps([store, action, argument]), file=self.process.stdin, flush=True)
        if not (reply := self.process.stdout.readline()):
            sys.exit(f"{self.name} stopped: see {self.folder / 'log'}")
        return json.loads(reply)

    def cpu_seconds(self):
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def fill(self, store, messages):
        if not (done := self.folder / f"{store}.filled").exists():
            self.call(store, "add", messages)
            done.touch()


def medians(timings):
    """Processor time leaves out waiting, which a busy machine inflates, but also a database server's work."""
    clock, processor = (round(median(column) * 1000, 1) for column in zip(*timings, strict=True))
    return {"median_ms": clock, "median_cpu_ms": processor}


def ask_all(systems, work, stores, every):
    with ExitStack() as stack:
        workers = [stack.enter_context(Worker(system, work)) for system in systems]
        scores, seconds = {w.name: [] for w in workers}, {w.name: [] for w in workers}
        for store, conversation in stores.items():
            for worker in workers:
                worker.fill(store, conversation["messages"])
            for question in conversation["questions"][::every]:
                for worker in workers:
                    hits, *took = worker.call(store, "search", question)
                    scores[worker.name].append(yardstick.score(conversation, question, hits))
                    seconds[worker.name].append(took)
    return {name: yardstick.summary(scores[name]) | medians(seconds[name]) for name in scores}


def cold_starts(systems, work, store, conversation, rounds):
    """From a new process to its first result. hitherto must also store the turn and build the whole prompt."""
    seconds = {system: [] for system in systems}
    for turn in range(rounds + 1):
        for system in systems:
            began = time.perf_counter()
            with Worker(system, work) as worker:
                own = worker.name.startswith("hitherto")
                name = f"{store}_cold" if own else store
                worker.fill(name, conversation["messages"])
                worker.call(name, "context" if own else "search", conversation["questions"][turn])
                seconds[system].append((time.perf_counter() - began, worker.cpu_seconds()))
    return {system.partition("=")[0]: medians(each[1:]) for system, each in seconds.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("systems", nargs="+", help="a name from systems/, or NAME=PYTHON for its own environment")
    parser.add_argument("--conversations", type=int, help="only the first so many")
    parser.add_argument("--every", type=int, default=1, help="only every Nth question")
    parser.add_argument("--cold", type=int, metavar="ROUNDS", help="time new processes instead")
    options = parser.parse_args()
    corpus = options.data.name.partition(".")[0]
    conversations = yardstick.load(options.data)[: options.conversations]
    stores = {f"{corpus}{number}": conversation for number, conversation in enumerate(conversations)}
    if options.cold:
        figures = cold_starts(options.systems, options.work, *next(iter(stores.items())), options.cold)
    else:
        figures = ask_all(options.systems, options.work, stores, options.every)
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
