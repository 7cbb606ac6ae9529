"""Replays recorded agent runs through one thread, building a prompt before every assistant message.

    python -m benchmarks.replay RUNS.jsonl.gz [--store URL] [--budget N ...] [--no-growth]

Each line of the file has `messages`, in Chat Completions format. docs/benchmarks/context.md has the method.
"""

import argparse
import gzip
import itertools
import json
import statistics
import time
import uuid
from dataclasses import dataclass, field

from hitherto import Memory
from tests.support import wire

SMALLEST_CACHED_PREFIX = 1024


@dataclass
class Tally:
    """What one way of building prompts sent, and how much of it a prefix cache would have covered."""

    requests: int = 0
    extending: int = 0
    sent: int = 0
    cached: int = 0
    previous: list = field(default_factory=list)

    def count(self, messages, sizes):
        same = sum(
            1 for _ in itertools.takewhile(lambda pair: pair[0] == pair[1], zip(messages, self.previous, strict=False))
        )
        prefix = sum(sizes[:same])
        self.requests += 1
        self.extending += same == len(self.previous) > 0
        self.sent += sum(sizes)
        self.cached += prefix if prefix >= SMALLEST_CACHED_PREFIX else 0
        self.previous = messages

    def figures(self):
        return {
            "tokens_sent": self.sent,
            "cached_share": round(self.cached / self.sent, 3),
            "tokens_uncached": self.sent - self.cached,
            "extends_previous": round(self.extending / (self.requests - 1), 3),
        }


def baseline(messages, budget):
    """The newest messages that fit the budget, starting at a user's turn. Without a budget, all of them."""
    sizes, tally = [wire.tokens(message) for message in messages], Tally()
    totals, start = [0, *itertools.accumulate(sizes)], 0
    for end in (n for n, message in enumerate(messages) if message["role"] == "assistant"):
        if budget and totals[end] - totals[start] > budget:
            fits = (n for n in range(start, end) if totals[end] - totals[n] <= budget)
            start = next((n for n in fits if messages[n]["role"] == "user"), end - 1)
        tally.count(range(start, end), sizes[start:end])
    return tally.figures()


def replay(memory, runs, budget):
    thread, tally = memory.thread("replay"), Tally()
    invalid = over = 0
    verbatim, recalled = [], []
    for messages in runs:
        with thread.run() as run:
            for message in messages:
                if message["role"] == "assistant":
                    context = run.context(budget)
                    chat, responses, anthropic = context.to_openai(), context.to_responses(), context.to_anthropic()
                    try:
                        wire.check_openai(chat), wire.check_responses(responses), wire.check_anthropic(anthropic)
                    except wire.Invalid:
                        invalid += 1
                    sizes = [wire.tokens(each) for each in chat]
                    over += max(sum(sizes), wire.tokens(responses), wire.tokens(anthropic)) > budget
                    tally.count(chat, sizes)
                    tiers = context.explain().tiers
                    verbatim.append(tiers["recent"] / budget)
                    recalled.append(tiers.get("recall", 0) / budget)
                run.add(message)
    return {
        "requests": tally.requests,
        "invalid": invalid,
        "over_budget": over,
        "recent_share": round(statistics.fmean(verbatim), 3),
        "recall_share": round(statistics.fmean(recalled), 3),
        **tally.figures(),
    }


def growth(open_memory, messages, budget=16_000, turns=300):
    """Time per prompt on a short thread and a long one, taking turns. Nothing is indexed, so recall is idle."""
    messages = [message | {"recall": False} for message in messages]
    threads, seconds = {}, {1_000: [], 100_000: []}
    for size in seconds:
        threads[size] = open_memory().thread("growth")
        # Both end on the same messages, so that both go on to build the same prompts.
        past = (messages[(n - size) % len(messages)] | {"key": str(n)} for n in range(size))
        while batch := list(itertools.islice(past, 5_000)):
            threads[size].add(batch)
        threads[size].context(budget)
    for message in messages[: turns * 2]:
        for size, thread in threads.items():
            if message["role"] == "assistant":
                start = time.perf_counter()
                thread.context(budget)
                seconds[size].append(time.perf_counter() - start)
            thread.add(message)
    figures = {}
    for name, average in (("median", statistics.median), ("mean", statistics.fmean)):
        short, long = (average(each) for each in seconds.values())
        figures[name] = {"ms_at_1000": round(short * 1e3, 1), "ms_at_100000": round(long * 1e3, 1)}
        figures[name]["ratio"] = round(long / short, 2)
    return figures


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data")
    parser.add_argument("--store", default=":memory:", help="a scratch PostgreSQL URL; by default, temporary files")
    parser.add_argument("--budget", type=int, nargs="*", default=[4_000, 16_000])
    parser.add_argument("--runs", type=int, help="only the first so many")
    parser.add_argument("--growth", action=argparse.BooleanOptionalAction, default=True)
    options = parser.parse_args()

    with gzip.open(options.data, "rt", encoding="utf-8") as lines:
        recorded = [json.loads(line)["messages"] for line in itertools.islice(lines, options.runs)]
    runs = [[message for message in run if message["role"] != "system"] for run in recorded]
    messages = [message for run in runs for message in run]

    def open_memory():
        return Memory(options.store, space=uuid.uuid4().hex)

    print("everything", json.dumps(baseline(messages, None)), flush=True)
    for budget in options.budget:
        print(f"sliding window at {budget}", json.dumps(baseline(messages, budget)), flush=True)
        with open_memory() as memory:
            print(f"hitherto at {budget}", json.dumps(replay(memory, runs, budget)), flush=True)
    if options.growth:
        print("growth", json.dumps(growth(open_memory, messages)))


if __name__ == "__main__":
    main()
