"""What learning costs: a prompt beside a recall with 1,000 lessons, and the model calls of a pass as a store grows.

    python -m benchmarks.learning.costs STREAM.jsonl.gz [--only speed|calls]

The stream only supplies texts. The model is scripted, since only its calls are counted.
"""

import argparse
import gzip
import json
import statistics
import time

from hitherto import Memory
from tests.support.scripted import Scripted, assistant, user

LESSONS, QUERIES, NEW_EPISODES = 1_000, 100, 20


def timed(call, *arguments, **options):
    wall, processor = time.perf_counter(), time.process_time()
    call(*arguments, **options)
    return time.perf_counter() - wall, time.process_time() - processor


def speed(texts):
    with Memory(":memory:") as memory:
        memory.thread("past").add([user(text) for text in texts[:LESSONS]])
        for number, text in enumerate(texts[:LESSONS]):
            memory.lessons.add(f"Follow procedure {number}.", when=text)
        recalls, contexts = [], []
        for number in range(QUERIES):
            recalls.append(timed(memory.recall, texts[LESSONS + 2 * number]))
            with memory.thread(f"new {number}").run() as run:
                run.add(user(texts[LESSONS + 2 * number + 1]))
                contexts.append(timed(run.context, budget=4000))
    for place, clock in enumerate(("wall", "CPU")):
        recall, context = (statistics.median(each[place] for each in side) * 1000 for side in (recalls, contexts))
        print(f"{clock}: recall {recall:.1f} ms, context {context:.1f} ms, ratio {context / recall:.2f}")


def live(memory, texts):
    """One judged run for each text. Every fourth fails, with a note."""
    for number, text in enumerate(texts):
        with memory.thread(f"thread {len(memory.threads())}").run() as run:
            run.add([user(text), assistant("I have passed that on to the card team.")])
        run.outcome(1 if number % 4 else -1, note="" if number % 4 else "It went to the wrong team.")


def calls(texts):
    model = Scripted(lambda _: '{"lessons": [], "facts": [], "strangers": []}')
    for size in (50, 500):
        with Memory(":memory:", model=model) as memory:
            memory.configure(daily_tokens=10**9)
            live(memory, texts[NEW_EPISODES : NEW_EPISODES + size])
            memory.consolidate()
            live(memory, texts[:NEW_EPISODES])
            new, again = memory.consolidate(), memory.consolidate()
            print(f"{size} old runs: {new.model_calls} calls for {NEW_EPISODES} new, {again.model_calls} for none")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stream")
    parser.add_argument("--only", choices=["speed", "calls"])
    given = parser.parse_args()
    with gzip.open(given.stream, "rt", encoding="utf-8") as lines:
        texts = [json.loads(line)["text"] for line in lines]
    for measure in (speed, calls):
        if given.only in (None, measure.__name__):
            measure(texts)


if __name__ == "__main__":
    main()
