"""Learning from outcomes: an agent answers a stream of requests with its best lesson, and is corrected when wrong.

    python -m benchmarks.learning.stream STREAM.jsonl.gz [--orders 0 1 2 3 4] [--no-credit] [--consolidate-every N]

Each line of the file has `text`, `label` and `correction`. docs/benchmarks/learning.md has the method.
"""

import argparse
import gzip
import json
import random
import statistics
import time

from hitherto import Memory
from hitherto.models.embedder import embedder_for

SCORED = 1_000


class Remembering:
    """The default embedder, asked once about each text: every order of the stream holds the same texts."""

    def __init__(self):
        self._embedder, self._known = embedder_for(None), {}
        self.id = self._embedder.id

    def embed(self, texts, *, query=False):
        if new := [text for text in dict.fromkeys(texts) if text not in self._known]:
            self._known.update(zip(new, self._embedder.embed(new), strict=True))
        return [self._known[text] for text in texts]


def answer(memory, number, row, *, credit):
    with memory.thread(f"request {number}").run() as run:
        run.add({"role": "user", "content": row["text"]})
        lessons = run.context(budget=2000).lessons
    is_right = bool(lessons) and lessons[0].text == row["label"]
    if lessons and credit:
        run.outcome(1 if is_right else -1, used=[lessons[0].id])
    if not is_right:
        memory.lessons.add(row["correction"], when=row["text"])
    return is_right


def accuracy(memory, stream, *, credit, consolidate_every):
    results = []
    for number, row in enumerate(stream, 1):
        results.append(answer(memory, number, row, credit=credit))
        if consolidate_every and number % consolidate_every == 0:
            memory.consolidate()
    return statistics.fmean(results[-SCORED:])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stream")
    parser.add_argument("--orders", type=int, nargs="+", default=range(5), help="seeds of the shuffles")
    parser.add_argument("--no-credit", action="store_true", help="report no outcomes")
    parser.add_argument("--consolidate-every", type=int, default=0)
    given = parser.parse_args()
    with gzip.open(given.stream, "rt", encoding="utf-8") as lines:
        rows = [json.loads(line) for line in lines]
    embedder, scores = Remembering(), []
    for seed in given.orders:
        stream, started = random.Random(seed).sample(rows, len(rows)), time.process_time()
        with Memory(":memory:", embedder=embedder) as memory:
            scores.append(
                accuracy(memory, stream, credit=not given.no_credit, consolidate_every=given.consolidate_every)
            )
        print(f"order {seed}: {scores[-1]:.3f} ({time.process_time() - started:.0f} CPU s)", flush=True)
    print(f"mean: {statistics.fmean(scores):.3f}")


if __name__ == "__main__":
    main()
