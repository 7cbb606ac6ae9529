"""Whether the newest statement comes first, and whether the gate lets the right turns through.

    python -m benchmarks.recall.judgement WORK facts.jsonl.gz locomo.jsonl.gz banking77.jsonl.gz

Every third question is asked, and the last 300 requests. Each is put to a whole prompt, in a thread of its
own, and then rewound.
"""

import json
import sys
from html import unescape
from pathlib import Path
from statistics import fmean

from benchmarks.recall import yardstick
from benchmarks.recall.systems import hitherto

BUDGET = 8000
OFF_TOPIC_PER_STORE = 60
EVERY = 3


def newest_first(store, statements):
    if not store.memory.recall("anything"):
        for statement in statements["messages"]:
            store.memory.remember(statement["text"], at=statement["at"])
    return fmean(
        any(answer in store.memory.recall(store.ask(question), limit=1)[0].text for answer in question["answers"])
        for question in statements["questions"]
    )


def injected(store, text):
    """What the prompt holds besides the turn itself."""
    thread = store.memory.thread("gate")
    (turn,) = thread.add({"role": "user", "content": text})
    prompt = "\n".join(message["content"] for message in thread.context(budget=BUDGET, preview=True).to_openai())
    thread.rewind(turn.id)
    return unescape(prompt).removesuffix(text).strip()


def gate(open_store, conversations, requests):
    quiet, helped, sizes = [], [], []
    for number, conversation in enumerate(conversations):
        store = open_store(f"locomo{number}")
        if not store.memory.threads():
            store.add(conversation["messages"])
        for question in conversation["questions"][::EVERY]:
            block = injected(store, store.ask(question))
            helped.append(yardstick.share_present(yardstick.evidence_of(conversation, question), block) > 0)
            sizes.append(len(block) / 4)
        start = number * OFF_TOPIC_PER_STORE
        quiet += [
            not injected(store, each["text"]) for each in requests[-start - OFF_TOPIC_PER_STORE :][:OFF_TOPIC_PER_STORE]
        ]
    return {"off_topic_left_alone": fmean(quiet), "given_evidence": fmean(helped), "tokens_injected": fmean(sizes)}


def main(work, facts, locomo, banking):
    (folder := work / "judgement").mkdir(parents=True, exist_ok=True)
    open_store = hitherto.start(folder)
    figures = {"newest_first": newest_first(open_store("facts"), yardstick.load(facts)[0])}
    figures |= gate(open_store, yardstick.load(locomo), yardstick.load(banking))
    print(json.dumps({name: round(value, 3) for name, value in figures.items()}))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
