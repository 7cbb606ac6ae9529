"""Evidence recall before and after a consolidation that fades old entries.

    python -m benchmarks.learning.fading LOCOMO.jsonl.gz [--conversations N]

The clock follows the messages as they are stored, and one prompt uses recall, so everything old enough fades.
"""

import argparse
from datetime import datetime
from itertools import groupby

from benchmarks.recall import yardstick
from hitherto import Memory
from tests.support.scripted import Clock, user


def scores(memory, conversation):
    for question in conversation["questions"]:
        hits = memory.recall(question["text"], limit=80)
        yield yardstick.score(conversation, question, [yardstick.labelled(hit.speaker, hit.text) for hit in hits])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("locomo")
    parser.add_argument("--conversations", type=int)
    given = parser.parse_args()
    before, after, clock = [], [], Clock()
    for conversation in yardstick.load(given.locomo)[: given.conversations]:
        with Memory(":memory:", clock=clock) as memory:
            for session, said in groupby(conversation["messages"], lambda message: message["session"]):
                messages = [user(m["text"], name=m["speaker"], at=m["at"]) for m in said]
                clock.now = datetime.fromisoformat(messages[0]["at"])
                memory.thread(session).add(messages)
            clock.now = datetime.fromisoformat(conversation["questions"][0]["asked_at"])
            memory.thread("use").add(user(conversation["questions"].pop(0)["text"], recall=False))
            assert memory.thread("use").context().explain().included, "the prompt recalled nothing"
            before += scores(memory, conversation)
            memory.consolidate()
            assert any(hit.why.get("faded") for hit in memory.recall("family", limit=80)), "nothing has faded"
            after += scores(memory, conversation)
    print("before:", yardstick.summary(before), "\nafter: ", yardstick.summary(after))


if __name__ == "__main__":
    main()
