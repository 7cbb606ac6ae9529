"""`context` along one run of many tool rounds, and reading that run's prompts afterwards.

python -m benchmarks.speed.run [--rounds 500] [--budgets 8000 200000]

A small budget compacts every few dozen rounds. A large one holds the whole run, so that each prompt is longer.
"""

import argparse
import json
import tempfile
import time
import tracemalloc
from random import Random
from statistics import median

from benchmarks.growth.history import WORDS, WordHashes
from hitherto import Memory
from hitherto.api.run import RunPrompts

SAMPLE = 25


def tool_round(number):
    arguments = json.dumps({"path": f"src/part_{number}.py"})
    call = {"id": f"call_{number}", "type": "function", "function": {"name": "read", "arguments": arguments}}
    result = " ".join(Random(number).choices(WORDS, k=120))
    return [
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": call["id"], "content": result},
    ]


def timed(call):
    started = time.process_time()
    found = call()
    return found, (time.process_time() - started) * 1000


def peak_megabytes(call):
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def measure(memory, rounds, budget):
    taken = []
    with memory.thread("task").run() as run:
        run.add({"role": "user", "content": "Find out why the nightly build fails."})
        for number in range(rounds):
            run.add(tool_round(number))
            context, building = timed(lambda: run.context(budget))
            taken.append((context.tokens, building, timed(lambda: json.dumps(context.to_openai()))[1]))  # noqa: B023
    print(f"\nA budget of {budget:,}\n| Rounds | Tokens | context, CPU ms | to_openai and JSON, CPU ms |")
    for end in (2 * SAMPLE, rounds // 2, rounds):
        tokens, building, rendering = map(median, zip(*taken[end - SAMPLE : end], strict=True))
        print(f"| {end - SAMPLE + 1} to {end} | {tokens:,.0f} | {building:.1f} | {rendering:.1f} |")
    for name, call in {
        "run.prompts()": memory.run(run.id).prompts,
        "a page with its last prompt, rendered": lambda: RunPrompts(memory.run(run.id))[-1].to_openai(),
    }.items():
        print(f"{name}: {timed(call)[1]:,.0f} CPU ms, {peak_megabytes(call):.1f} MB at the peak")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=500)
    parser.add_argument("--budgets", type=int, nargs="+", default=[8_000, 200_000])
    options = parser.parse_args()
    for budget in options.budgets:
        with tempfile.TemporaryDirectory() as folder, Memory(f"{folder}/store.db", embedder=WordHashes()) as memory:
            measure(memory, options.rounds, budget)


if __name__ == "__main__":
    main()
