"""Random mixes of everything that changes a space, checked against a model that is only lists and dicts.

HITHERTO_TEST_STEPS and HITHERTO_TEST_SEEDS make it as long as you like.
"""

import os
import random
import re
from pathlib import Path

import pytest

from hitherto import Memory
from tests.learning.helpers import fact, proposing
from tests.support import wire
from tests.support.scripted import Scripted, assistant, calls, chatter, result, user

STEPS = int(os.environ.get("HITHERTO_TEST_STEPS", "70"))
SEEDS = range(int(os.environ.get("HITHERTO_TEST_SEEDS", "1")))
THREADS = ("a", "b")


def repeat_every_token(prompt):
    """A model that passes on all that it is shown, so that whatever reaches it must be taken back later."""
    if prompt.endswith("Summarise that record."):
        tokens = " ".join(dict.fromkeys(re.findall(r"zq\w+", prompt)))
        return f"Progress: we saw {tokens or 'nothing'}.\nOpen: {tokens[-22:]}"
    used = re.findall(r"I use (zq\w+)", prompt)
    return proposing(prompt, [fact(f"I use {token}", "uses", token, sentence=f"They use {token}.") for token in used])


class World:
    """Every text holds a token of its own, so that it can be looked for anywhere."""

    def __init__(self, store, clock, folder, rng):
        self.store, self.clock, self.folder, self.rng = store, clock, folder, rng
        self.model = Scripted(repeat_every_token)
        self.memory = Memory(store, clock=clock, space="first", model=self.model)
        self.space, self.tokens = "first", 0
        self.said = {name: {} for name in THREADS}  # By thread, the live tokens and their entries' ids.
        self.rules, self.facts = {}, {}
        self.withdrawn, self.erased, self.foreign = set(), set(), set()
        self.runs, self.changesets = [], {}  # By changeset, the tokens that it made facts of.
        self.unread = set()  # Stated, and not consolidated yet.

    def token(self):
        self.tokens += 1
        return f"zq{self.tokens:04d}x{self.rng.randrange(16**4):04x}"

    def note(self, token, entries):
        self.said[self.name][token] = next(entry.id for entry in entries if token in entry.text)

    def add(self):
        token = self.token()
        self.note(token, self.thread.add([user(f"Parcel {token} is late"), *chatter(self.rng.choice([0, 1, 12]))]))

    def state(self):
        self.unread.add(token := self.token())
        self.note(token, self.thread.add(user(f"I use {token} for parcels.")))

    def run(self):
        seen, found = self.token(), self.token()
        with self.thread.run() as run:
            run.observe({"parcel": seen})
            wire.check(run.context(1500), 1500)
            run.add([calls("c", name="trace"), result("c", f"Depot {found} has it"), assistant("It is on its way.")])
        self.runs.append(run.id)
        for token in (seen, found):
            self.note(token, run.entries())

    def outcome(self):
        if self.runs:
            self.memory.outcome(self.rng.choice(self.runs), self.rng.choice([-1, 1]))

    def feedback(self):
        token = self.token()
        self.note(token, [self.thread.feedback(f"Chase parcel {token} today")])
        assert token in self.prompt()

    def rule(self):
        if len(self.rules) > 2:
            token = self.rng.choice(sorted(self.rules))
            self.memory.rules.revoke(self.rules.pop(token))
            self.withdrawn.add(token)
        else:
            token = self.token()
            self.rules[token] = self.memory.rules.add(f"Never ship by {token}").id

    def fact(self):
        attribute, token = self.rng.choice(["city", "employer"]), self.token()
        self.memory.facts.set("user", attribute, token, pinned=True)
        self.facts.setdefault(attribute, []).append(token)

    def rewind(self):
        if live := self.said[self.name]:
            start = self.rng.choice(sorted(live.values())[-4:])
            self.thread.rewind(start)
            for token in [token for token, entry_id in live.items() if entry_id >= start]:
                self.withdrawn.add(token)
                del live[token]

    def erase(self):
        holders = [*self.said.values(), self.rules]
        known = [*(token for holder in holders for token in holder), *self.withdrawn]
        if candidates := sorted(known + [token for values in self.facts.values() for token in values]):
            token = self.rng.choice(candidates)
            self.memory.erase(matching=token.upper())
            self.erased.add(token)
            self.withdrawn.discard(token)
            for holder in holders:
                holder.pop(token, None)
            self.facts = {name: [each for each in values if each != token] for name, values in self.facts.items()}
            if "://" not in self.store:
                assert not any(token.encode() in file.read_bytes() for file in Path(self.store).parent.glob("*.db*"))

    def consolidate(self):
        report = self.memory.consolidate()
        assert report.failure is None
        self.changesets[report.id], self.unread = self.unread, set()

    def undo(self):
        if self.changesets:
            changeset_id = self.rng.choice(sorted(self.changesets))
            self.memory.undo(changeset_id)
            undone = self.changesets.pop(changeset_id)
            assert not any(f"uses: {token}" in self.prompt() for token in undone)

    def neighbour(self):
        self.foreign.add(token := self.token())
        self.memory.space("neighbour").thread(self.name).add(user(f"Parcel {token} is late"))

    def move(self):
        """Go on in a space restored from an export, which must give the same next prompt."""
        before, file = self.prompt(preview=True), self.folder / "export.jsonl"
        file.unlink(missing_ok=True)
        self.memory.export(file)
        assert not any(token in file.read_text("utf-8") for token in self.erased | self.foreign)
        self.memory.erase(everything=True)
        self.space = self.token()
        self.reopen()
        self.memory.import_(file)
        assert self.prompt(preview=True) == before

    def reopen(self):
        self.memory.close()
        self.memory = Memory(self.store, clock=self.clock, space=self.space, model=self.model)

    def context(self):
        prompt = self.prompt(self.rng.choice([900, 1500, 4000]))
        assert [token for token in self.rules if token not in prompt] == []
        assert [token for token in self.withdrawn | self.erased | self.foreign if token in prompt] == []

    def recall(self):
        if live := {token: id_ for said in self.said.values() for token, id_ in said.items()}:
            token = self.rng.choice(sorted(live))
            assert self.memory.recall(token)[0].entry_id == live[token]
        gone = sorted(self.withdrawn | self.erased | self.foreign)
        for token in self.rng.sample(gone, min(len(gone), 2)):
            assert not any(token in hit.text for hit in self.memory.recall(token))

    @property
    def thread(self):
        return self.memory.thread(self.name)

    def prompt(self, budget=1500, preview=False):
        return str(wire.check(self.thread.context(budget, preview=preview), budget))

    def step(self):
        common = [self.add, self.run, self.context, self.recall]
        rare = [
            self.outcome,
            self.state,
            self.consolidate,
            self.feedback,
            self.rule,
            self.fact,
            self.rewind,
            self.erase,
            self.neighbour,
        ]
        slow = [self.undo, self.move, self.reopen]
        self.name = self.rng.choice(THREADS)
        self.clock.advance(minutes=self.rng.choice([1, 5, 600]))
        action = self.rng.choice(common * 4 + rare * 2 + slow)
        print(action.__name__, self.name)
        action()

        logged = {entry.id: entry.text for entry in self.thread.entries() if not entry.withdrawn}
        assert all(token in logged[entry_id] for token, entry_id in self.said[self.name].items())
        assert sorted(rule.id for rule in self.memory.rules.list()) == sorted(self.rules.values())
        learned = set().union(*self.changesets.values()) - self.withdrawn - self.erased
        expected = {(attribute, values[-1]) for attribute, values in self.facts.items() if values}
        current = {(each.attribute, each.value) for each in self.memory.facts.list("user")}
        assert current == expected | {("uses", token) for token in learned}


@pytest.mark.parametrize("seed", SEEDS)
def test_a_space_agrees_with_the_reference_model(store, clock, tmp_path, seed):
    world = World(store, clock, tmp_path, random.Random(f"{seed} {'://' in store}"))
    try:
        for _ in range(STEPS):
            world.step()
        assert world.memory.check() == []
    finally:
        world.memory.close()
