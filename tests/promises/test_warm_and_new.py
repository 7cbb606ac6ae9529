"""After any operations, some of them killed, a process that has been running answers as a new one does.

HITHERTO_TEST_STEPS and HITHERTO_TEST_SEEDS make it as long as you like.
"""

import os
import random
from contextlib import contextmanager, suppress
from datetime import timedelta

import pytest

from hitherto import Memory, ModelError, NotFound
from hitherto.recall.index import backlog, rebuilding
from hitherto.recall.search import catalog
from hitherto.store import Space
from tests.recall.embedders import Hashed
from tests.support.scripted import assistant, calls, result, user

SEEDS = range(int(os.environ.get("HITHERTO_TEST_SEEDS", "1")))
STEPS = int(os.environ.get("HITHERTO_TEST_STEPS", "12"))
WORDS = ("walrus", "parcel", "invoice", "kitten", "harbour", "lentils", "violin", "glacier", "tulip", "anvil")
THREADS = ("main", "walrus-desk")


class Unreliable(Hashed):
    is_down = False

    def embed(self, texts, *, query=False):
        if self.is_down:
            raise ConnectionError("the embedder is down")
        return super().embed(texts)


class Operations:
    def __init__(self, chance, clock):
        self.chance, self.clock = chance, clock

    def text(self, lines=1):
        pick = self.chance
        return "\n\n".join(f"My {' '.join(pick.sample(WORDS, 4))} is gpu-{pick.randrange(4)}." for _ in range(lines))

    def thread(self, memory):
        return memory.thread(self.chance.choice(THREADS))

    def some_entry(self, memory):
        return self.chance.choice([entry.id for entry in self.thread(memory).entries(limit=8, latest=True)] or [0])

    def do_talk(self, memory):
        said = [user(self.text(), name=self.chance.choice(["Ann", "Bo Li"])), assistant("Is that so?"), user("Yes")]
        self.thread(memory).add(said[: self.chance.randint(1, 3)], mode="append")

    def do_ask(self, memory):
        (thread := self.thread(memory)).add(user(self.text()), mode="append")
        thread.context(self.chance.choice([1500, 4000]))

    def do_call(self, memory):
        said = [calls("c", host="gpu-1"), result("c", self.text(self.chance.choice([1, 60]))), assistant(self.text())]
        self.thread(memory).add(said, mode="append")

    def do_observe(self, memory):
        with memory.thread("watch").run() as run:
            run.observe({"load": self.chance.randrange(9), "hosts": {"gpu-1": self.chance.choice(["up", "down"])}})

    def do_decide(self, memory):
        with self.thread(memory).run() as run:
            run.decide(self.text(), because="heat", expect="cooling", check_after=timedelta(hours=1))

    def do_instruct(self, memory):
        memory.rules.add(self.text(), self.chance.choice(THREADS))
        self.thread(memory).add({"role": "system", "content": self.text()}, mode="append")

    def do_state(self, memory):
        subject, word = f"gpu-{self.chance.randrange(4)}", self.chance.choice(WORDS)
        memory.facts.alias(subject, word) if self.chance.random() < 0.4 else memory.facts.set(subject, "rack", word)

    def do_document(self, memory):
        name, lines = f"{self.chance.randrange(2)}.md", self.chance.choice([0, 2, 80])
        memory.documents.put(name, self.text(lines)) if lines else memory.documents.delete(name)

    def do_erase(self, memory):
        chosen = self.chance.choice(
            [{"entries": self.some_entry(memory)}] * 3
            + [{"matching": " ".join(self.chance.sample(WORDS, 2))}, {"matching": "s-desk"}, {"thread": "main"}]
        )
        memory.erase(**chosen, dry_run=self.chance.random() < 0.3)

    def do_rewind(self, memory):
        if entries := (thread := self.thread(memory)).entries(limit=2, latest=True):
            thread.rewind(entries[0].id)

    def do_fade(self, memory):
        with memory._view.space.write() as tx:
            memory._view.index.set_fading(tx, {self.chance.randint(0, tx.counter): 0.5 for _ in range(4)})

    def do_wait(self, memory):
        self.clock.advance(days=self.chance.choice([1, 40]))
        memory.configure(time_zone=self.chance.choice(["Asia/Tokyo", None]))
        memory.tend()

    def do_repair(self, memory):
        memory.check(repair=True) if self.chance.random() < 0.5 else memory.reindex()

    def any(self):
        names = [name for name in vars(Operations) if name.startswith("do_")] + ["do_talk", "do_ask", "do_ask"]
        return getattr(self, self.chance.choice(names))


def answers(memory, query):
    return {
        "brief": memory.brief(query),
        "recall": (hits := memory.recall(query, limit=30), hits.degraded),
        "prompts": [memory.thread(name).context(4000, preview=True).to_openai() for name in THREADS],
        "rules": memory.rules.list(),
        "facts": memory.facts.history(),
    }


@pytest.mark.parametrize("seed", SEEDS)
def test_a_warm_process_answers_as_a_new_one_does(store, open_memory, clock, monkeypatch, seed):
    chance, embedder, write, commits_left = random.Random(seed), Unreliable(), Space.write, [-1]

    @contextmanager
    def write_or_die(space, **options):
        with write(space, **options) as tx:
            yield tx
            commits_left[0] -= 1
            if not commits_left[0]:
                raise KeyboardInterrupt

    monkeypatch.setattr(Space, "write", write_or_die)
    monkeypatch.setattr(backlog, "AT_ONCE_CHARS", 2_000)
    monkeypatch.setattr(backlog, "PIECE_CHARS", 1_000)
    monkeypatch.setattr(rebuilding, "PASSAGES_AT_ONCE", 20)
    monkeypatch.setattr(catalog, "MOST_HELD_WHOLE", chance.choice([5, 5_000]))
    warm, other = open_memory(embedder=embedder), open_memory(embedder=embedder)
    operations = Operations(chance, clock)
    for step in range(STEPS):
        operation = operations.any()
        embedder.is_down = chance.random() < 0.15
        is_killed = chance.random() < 0.25 and operation.__name__ not in ("do_observe", "do_decide")
        commits_left[0] = chance.randint(1, 4) if is_killed else -1
        with suppress(KeyboardInterrupt, NotFound, ModelError):
            operation(chance.choice([warm, other]))
        embedder.is_down, commits_left[0] = False, -1
        if chance.random() < 0.6:
            query = operations.text()
            with Memory(store, clock=clock, embedder=embedder) as new:
                assert answers(warm, query) == answers(new, query), f"step {step}, {operation.__name__}"
    warm.reindex()
    assert warm.check() == []
