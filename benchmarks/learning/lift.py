"""A simulation with known effects: do hold-outs find the helpful, the useless and the harmful lesson?

    python -m benchmarks.learning.lift [--runs 400] [--hold-out 0.25] [--repeats 2000]

The first part goes through the public API. The second repeats the draws alone, to see how often the interval is right.
"""

import argparse
import random

from benchmarks.learning.stream import Remembering
from hitherto import Memory
from hitherto.lessons import lift

# Each request's rate of success without its lesson, and the lesson's effect. By its rate, the harmful one looks best.
WORLD = {
    "helpful": ("My card was declined at the shop", 0.15, 0.25),
    "useless": ("How much is a dollar in euros?", 0.6, 0.0),
    "harmful": ("I forgot my password", 0.95, -0.25),
}


def simulate(runs, hold_out):
    chance = random.Random(0)
    with Memory(":memory:", embedder=Remembering()) as memory:
        memory.configure(hold_out=hold_out)
        for name, (request, _, _) in WORLD.items():
            memory.lessons.add(f"The {name} lesson.", when=request)
        for number in range(runs):
            for name, (request, base, effect) in WORLD.items():
                with memory.thread(f"{name} {number}").run() as run:
                    run.add({"role": "user", "content": request, "recall": False})
                    is_shown = bool(run.context(budget=2000).lessons)
                run.outcome(1 if chance.random() < base + effect * is_shown else -1)
        memory.consolidate()
        for lesson, (_, _, effect) in zip(memory.lessons.list(), WORLD.values(), strict=True):
            print(f"{lesson.text} True {effect:+.0%}, measured {lesson.lift}: {lesson.status}")


def coverage(runs, hold_out, repeats):
    chance = random.Random(0)
    for name, (_, base, effect) in WORLD.items():
        covered = 0
        for repeat in range(repeats):
            arms = [[], []]
            for run in range(runs):
                is_withheld = lift.is_withheld(hold_out, name, repeat, run)
                arms[is_withheld].append(chance.random() < base + effect * (not is_withheld))
            found = lift.estimate(*(lift.Arm(len(arm), sum(arm)) for arm in arms))
            covered += found.low <= effect <= found.high
        print(f"{name}: the interval covers the truth in {covered / repeats:.1%} of {repeats:,} repeats")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=400, help="for each lesson")
    parser.add_argument("--hold-out", type=float, default=0.25)
    parser.add_argument("--repeats", type=int, default=2_000)
    given = parser.parse_args()
    simulate(given.runs, given.hold_out)
    coverage(given.runs, given.hold_out, given.repeats)


if __name__ == "__main__":
    main()
