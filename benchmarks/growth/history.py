"""A store that grows a week at a time, with more of everything that a store holds."""

import json
import re
import zlib
from datetime import UTC, datetime, timedelta
from random import Random

import numpy as np

from hitherto import Memory

DAYS = 7
CHAT_MESSAGES_A_DAY = 60
RUNS_A_DAY = 3
FACTS_A_DAY = 6
SPACES_A_WEEK = 5
WORDS = [a + b + c for a in "bdfgklmnprst" for b in ("a", "e", "io", "ou") for c in ("n", "ra", "st", "ve", "x", "ld")]


class WordHashes:
    """An embedder that costs almost nothing, so that what is measured is the store."""

    id = "word-hashes"
    table = np.random.default_rng(0).standard_normal((4096, 384), dtype=np.float32)

    def embed(self, texts, *, query=False):
        rows = ([zlib.crc32(word.encode()) % 4096 for word in re.findall(r"\w+", text.lower())] for text in texts)
        return [self.table[each or [0]].sum(axis=0) for each in rows]


class History:
    def __init__(self, store: str, weeks: int) -> None:
        """Writes that many weeks, ending now, since the commands read the real clock."""
        self.random = Random(0)
        self.now = datetime.now(UTC) - timedelta(days=weeks * DAYS)
        with Memory(store, clock=lambda: self.now, embedder=WordHashes()) as memory:
            memory.rules.add("Never launch in eu-3.")
            for day in range(weeks * DAYS):
                self._live(memory, day)
            for number in range(weeks * SPACES_A_WEEK):
                memory.space(f"person-{number}").thread("chat").add(self._chat(10))
            memory.tend()

    def _words(self, count: int) -> str:
        return " ".join(self.random.choices(WORDS, k=count))

    def _chat(self, count: int) -> list[dict]:
        return [
            {"role": ("user", "assistant")[n % 2], "content": self._words(20) + ".", "metadata": {"desk": n % 7}}
            for n in range(count)
        ]

    def _live(self, memory: Memory, day: int) -> None:
        memory.core.write("Focus", self._words(30))
        memory.documents.put(f"manual-{day}.md", self._words(200))
        memory.lessons.add(f"Check {self._words(6)} first.", when=[self._words(8) for _ in range(3)])
        for number in range(FACTS_A_DAY):
            memory.facts.set(f"host-{day}-{number % 3}", "state", self._words(2))
        memory.thread("chat").add(self._chat(CHAT_MESSAGES_A_DAY))
        for number in range(3):
            memory.thread(f"ticket-{day}-{number}").add(self._chat(2))
        for _ in range(RUNS_A_DAY):
            self._wake(memory)
            self.now += timedelta(days=1) / RUNS_A_DAY
        memory.consolidate()

    def _wake(self, memory: Memory) -> None:
        with memory.thread("fleet").run() as run:
            hosts = {f"gpu-{n}": self.random.choice(["ready", "ready", "down"]) for n in range(4)}
            run.observe({"queue": self.random.randrange(500), "note": self._words(5), "hosts": hosts})
            tokens = run.context(4000).tokens
            function = {"name": "launch", "arguments": json.dumps({"host": self._words(1)})}
            call = {"id": f"call_{run.id}", "type": "function", "function": function}
            said = [
                {"role": "assistant", "tool_calls": [call]},
                {"role": "tool", "tool_call_id": call["id"], "content": self._words(30)},
                {"role": "assistant", "content": self._words(20)},
            ]
            run.add(said, usage={"prompt_tokens": tokens, "completion_tokens": 90})
            decision = run.decide(f"Launch on {self._words(1)}", self._words(8), "a short queue", timedelta(minutes=20))
            for _ in range(3):
                run.decide(f"Keep {self._words(1)}", self._words(8))
        memory.resolve(decision.id, met=self.random.random() < 0.7)
