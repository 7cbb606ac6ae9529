"""Whether a lesson is in the prompt by the step that needs it, and absent from the runs that never do.

    python -m benchmarks.learning.triggers AIRLINE.jsonl.gz [--sets tuned other reworded]

A run needs a lesson from the first step that makes its call, or that follows its error.
"""

import argparse
import gzip
import json
from statistics import fmean

from benchmarks.learning.stream import Remembering
from hitherto import Memory

SETS = {
    "tuned": {
        "cancel_reservation": "the customer wants to cancel a reservation",
        "update_reservation_baggages": "the customer wants to add checked bags",
        "book_reservation": "booking a new trip",
        "Error: payment amount does not add up": "a tool says that the payment does not add up",
        "Error: not enough seats": "a flight turns out to have no seats left",
    },
    "other": {
        "update_reservation_flights": "the customer wants to change their flights",
        "send_certificate": "the customer asks for compensation for a delayed or cancelled flight",
        "update_reservation_passengers": "changing the passengers on a booking",
        "Error: gift card balance is not enough": "the gift card does not cover the price",
        "Error: flight HAT": "the flight is not available on that date",
    },
    "reworded": {
        "cancel_reservation": "cancelling a booking",
        "update_reservation_baggages": "luggage",
        "book_reservation": "the user would like to book a flight",
        "Error: payment amount does not add up": "the amounts paid do not match the total price",
        "Error: gift card balance is not enough": "a gift card has too little money on it",
    },
}


def replay(run, messages, signs):
    """The signs whose lessons the run needed, those that came in time, and those that were ever shown."""
    needed, in_time, shown, previous = set(), set(), set(), ""
    for message in messages:
        if message["role"] == "assistant":
            # The runs' own errors and retries add lessons too, which compete with the five.
            shown |= {signs[lesson.id] for lesson in run.context(budget=32_000).lessons if lesson.id in signs}
            called = {call["function"]["name"] for call in message.get("tool_calls") or []}
            due = {sign for sign in signs.values() if sign in called or previous.startswith(sign)} - needed
            needed, in_time = needed | due, in_time | (due & shown)
        previous = message["content"] if message["role"] == "tool" else ""
        run.add(message | {"recall": False})
    return needed, in_time, shown


def measure(runs, situations, embedder):
    calls, errors, needless = [], [], []
    with Memory(":memory:", embedder=embedder) as memory:
        signs = {memory.lessons.add(f"Mind {sign}.", when=when).id: sign for sign, when in situations.items()}
        for number, each in enumerate(runs):
            with memory.thread(f"run {number}").run() as run:
                needed, in_time, shown = replay(run, each["messages"][1:], signs)
            for sign in needed:
                (errors if sign.startswith("Error") else calls).append(sign in in_time)
            needless += [sign in shown for sign in situations.keys() - needed]
    return ", ".join(
        f"{name} {fmean(found):.3f} of {len(found)}"
        for name, found in {"in time for calls": calls, "for errors": errors, "shown needlessly": needless}.items()
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("airline")
    parser.add_argument("--sets", nargs="+", choices=SETS, default=list(SETS))
    given = parser.parse_args()
    with gzip.open(given.airline, "rt", encoding="utf-8") as lines:
        runs = [json.loads(line) for line in lines]
    embedder = Remembering()
    for name in given.sets:
        print(f"{name}: {measure(runs, SETS[name], embedder)}", flush=True)


if __name__ == "__main__":
    main()
