"""Facts are worked out from only a part of their statements, and come out as they would from all of them."""

from contextlib import suppress
from datetime import timedelta
from random import Random

import pytest

from hitherto import NotAllowed, NotFound
from hitherto.facts import aliases, storage
from hitherto.facts.timeline import Statement, ended_by, key, timeline


def hours(chance, *choices):
    return timedelta(hours=chance.choice(choices))


@pytest.mark.parametrize("seed", range(3))
def test_a_set_sees_what_the_whole_history_would_show(memory, clock, seed):
    chance, shortened = Random(seed), 0
    for number in range(45):
        clock.now += hours(chance, 0, 1, 1, 1, 1, 1, 1, -2)
        draft = Statement(
            verb=chance.choice(["set"] * 12 + ["add", "retract", "correct"]),
            subject=f"job {number // 15}",
            attribute="step",
            value=chance.randrange(3),
            valid_from=clock.now + hours(chance, *[0] * 10, -2, 2),
            origin=chance.choice(["agent"] * (1 + 8 * seed) + ["user", "operator"]),
            at=clock.now,
            expires=chance.choice([None, None, clock.now + timedelta(hours=3)]),
        )
        with memory._view.space.write() as tx, suppress(NotAllowed):
            whole, part = storage.history(tx, [draft.subject]), storage._history_for(tx, draft)
            shortened += len(part) < len(whole)
            ended = [ended_by(draft, storage.holding(each, draft.valid_from)) for each in (whole, part)]
            assert len({frozenset((fact.value, fact.origin, fact.pinned) for fact in each) for each in ended}) == 1
            if draft.verb in ("set", "add"):
                fact = storage.state(tx, draft)
                assert fact == storage.by_id(tx, tx.counter)
            else:
                storage.append(tx, draft)
    assert shortened > 5


def aliases_from_timelines(tx):
    stated = storage.statements(tx)
    subjects = {key(each.subject) for each in stated}
    facts = [f for subject in subjects for f in timeline([s for s in stated if key(s.subject) == subject], tx.now)]
    holding = sorted(storage.holding(facts, tx.now), key=lambda fact: fact.id)
    return aliases.Aliases().adding((fact.subject, fact.value) for fact in holding).known


@pytest.mark.parametrize("seed", range(2))
def test_the_aliases_that_a_process_keeps_are_those_in_force(memory, open_memory, clock, seed):
    chance, other = Random(seed), open_memory()
    for _ in range(40):
        clock.now += hours(chance, 0, 1, 1, 1, -2)
        writer, (subject, alias) = chance.choice([memory, other]), (f"n{chance.randrange(25)}" for _ in range(2))
        with suppress(NotFound):
            match chance.randrange(10):
                case 0:
                    writer.facts.add(subject, "alias", alias, expires=timedelta(hours=2))
                case 1:
                    writer.facts.add(subject, "alias", alias, valid_from=clock.now + timedelta(hours=2))
                case 2:
                    writer.facts.retract(subject, "alias")
                case 3:
                    writer.erase(facts=[fact.id for fact in writer.facts.list()[:1]] or [10**6])
                case _:
                    writer.facts.alias(subject, alias)
        with memory._view.space.read() as tx:
            assert storage.aliases(tx) == aliases_from_timelines(tx)


def test_they_are_worked_out_once_after_one_expires(memory, clock, monkeypatch):
    memory.facts.add("pump", "alias", "p1", expires=timedelta(hours=1))
    memory.facts.set("pump", "state", "on")
    assert memory.facts.get("p1", "state").value == "on"
    clock.advance(hours=2)
    times, whole = [], aliases._whole
    monkeypatch.setattr(aliases, "_whole", lambda *given: times.append(1) or whole(*given))
    assert [memory.facts.get("p1", "state") for _ in range(3)] == [None] * 3
    assert len(times) == 1
