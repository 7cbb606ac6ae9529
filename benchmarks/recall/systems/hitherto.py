"""hitherto at its defaults, through the public API: a space for each store, a thread for each session."""

from datetime import UTC, datetime
from itertools import groupby

from benchmarks.recall.yardstick import labelled
from hitherto import Memory

BUDGET = 4096


class Clock:
    now = datetime.now(UTC)

    def __call__(self):
        return self.now


def as_message(message):
    speaker = {"name": message["speaker"]} if message["speaker"] else {}
    return {"role": message["role"], "content": message["text"], "at": message["at"], **speaker}


def start(folder, address=None, **options):
    clock = Clock()
    memory = Memory(address or folder / "hitherto.db", clock=clock, **options)

    class Store:
        def __init__(self, name):
            self.memory = memory.space(name)

        def add(self, messages):
            for session, turns in groupby(messages, key=lambda message: message["session"]):
                self.memory.thread(session).add(list(map(as_message, turns)))

        def ask(self, question):
            clock.now = datetime.fromisoformat(question["asked_at"])
            return question["text"]

        def search(self, question):
            hits = self.memory.recall(self.ask(question), limit=None, budget=BUDGET)
            if hits.degraded:
                raise RuntimeError(hits.degraded)
            return [labelled(hit.speaker, hit.text) for hit in hits]

        def context(self, question):
            """A new turn in a thread of its own, and the prompt that would answer it."""
            thread = self.memory.thread(f"asked at {datetime.now(UTC)}")
            thread.add({"role": "user", "content": self.ask(question)})
            return thread.context(budget=8000).to_openai()

    return Store
