"""Whether a question about what an agent once did finds the tool's result.

    python -m benchmarks.recall.agent_logs airline.jsonl.gz

Each trial's 50 runs go into a space, a thread apiece. The questions are filled in from the calls' arguments.
"""

import json
import sys
from collections import defaultdict
from itertools import pairwise
from statistics import fmean

from benchmarks.recall import yardstick
from hitherto import Memory

BUDGETS = (250, 500, 1000, 2000)
LOOK_UPS = {
    "get_user_details": "What is the address of customer {user_id}?",
    "get_reservation_details": "Which flights and cabin did reservation {reservation_id} have when we looked it up?",
    "search_direct_flight": "Which direct flights did we find from {origin} to {destination} on {date}?",
    "search_onestop_flight": "Which connections did we find from {origin} to {destination} on {date}?",
}
FAILURES = {
    "book_reservation": "Why did the booking for {user_id} fail?",
    "update_reservation_flights": "What went wrong when changing the flights of {reservation_id}?",
}


def questions(runs):
    """By kind and text, the results that would answer each."""
    found = defaultdict(set)
    for message, result in (pair for run in runs for pair in pairwise(run["messages"])):
        for call in (each["function"] for each in message.get("tool_calls") or ()):
            failed = result["content"].startswith("Error")
            if (template := (FAILURES if failed else LOOK_UPS).get(call["name"])) and result["content"] != "[]":
                kind = "failures" if failed else call["name"].partition("_")[0]
                found[kind, template.format(**json.loads(call["arguments"]))].add(result["content"])
    return found


def measure(memory, runs):
    for run in runs if not memory.threads() else ():
        memory.thread(f"task {run['task']}").add([each for each in run["messages"] if each["role"] != "system"])
    for (kind, text), results in questions(runs).items():
        hits = [yardstick.labelled(hit.speaker, hit.text) for hit in memory.recall(text, limit=None, budget=4096)]
        prompts = ["\n".join(yardstick.shown(hits, budget)) for budget in BUDGETS]
        yield kind, [yardstick.share_present(results, prompt) > 0 for prompt in prompts]


def main(path, store=":memory:", trials=(0, 1), **options):
    runs, scores = yardstick.load(path), defaultdict(list)
    with Memory(store, **options) as memory:
        for trial in trials:
            for kind, found in measure(memory.space(f"trial {trial}"), [run for run in runs if run["trial"] == trial]):
                scores[kind].append(found)
                scores["all"].append(found)
    for kind, rows in sorted(scores.items()):
        print(f"{kind:<9}{len(rows):>4} questions", *(f"{fmean(column):.3f}" for column in zip(*rows, strict=True)))


if __name__ == "__main__":
    main(sys.argv[1])
