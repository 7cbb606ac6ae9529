"""Decisions come back with their reasons, until they are resolved or lapse."""

from datetime import timedelta

import pytest

from hitherto import InvalidInput, NotFound
from hitherto.oversight import conditions
from tests.support import wire
from tests.support.marks import sqlite_only
from tests.support.scripted import Scripted, assistant, chatter, text_of, user


@pytest.fixture
def decision(thread):
    with thread.run() as run:
        return run.decide("Launch 2", because="queue at 412", expect="under 100", check_after=timedelta(minutes=20))


def due_part(context):
    return "".join(part.partition("</mem:due>")[0] for part in str(context).split("<mem:due>")[1:])


def test_it_comes_back_when_due_until_it_is_resolved(memory, thread, clock, decision):
    thread.add(chatter(70))
    assert "queue at 412" in str(thread.context(2500)).partition("<mem:open>")[2]
    assert due_part(thread.context(2500)) == ""

    clock.advance(minutes=21)
    assert thread.decisions("due") == thread.decisions()
    assert "Because: queue at 412. Expected: under 100." in due_part(thread.context(2500))
    thread.add([assistant("Later."), user("Anything to check?")])
    assert f"Still due from above: {decision.id}" in thread.context(2500).to_openai()[-1]["content"]

    assert memory.resolve(decision.id, met=False, note="queue at 600").status == "missed"
    assert f"Decision {decision.id} is closed" in thread.context(2500).to_openai()[-1]["content"]
    thread.add(chatter(70, 70))
    assert due_part(thread.context(2500)) == ""
    [outcome] = [entry for entry in thread.entries() if entry.kind == "outcome"]
    assert (outcome.about_id, outcome.data["score"], outcome.data["source"]) == (decision.run_id, -1, "check")


def test_ignored_for_long_it_lapses_visibly(thread, clock, decision):
    clock.advance(days=30)
    assert [each.status for each in thread.decisions()] == ["unchecked"]
    context = thread.context()
    assert due_part(context) == ""
    assert "Launch 2" in str(context).partition("<mem:lapsed>")[2]


def test_a_decision_that_lapsed_long_ago_is_not_brought_up_again(thread, clock, decision):
    clock.advance(days=45)
    assert [each.status for each in thread.decisions()] == ["unchecked"]
    assert "<mem:lapsed>" not in str(thread.context())


def test_a_rewound_resolution_opens_it_again(memory, thread, decision):
    [turn] = thread.add(user("Did it work?"))
    memory.resolve(decision.id, met=True)
    thread.rewind(turn.id)
    assert [each.id for each in thread.decisions("open")] == [decision.id]


@sqlite_only
def test_a_day_of_unresolved_decisions_and_changing_instructions_stays_cheap(open_memory, clock):
    model = Scripted(lambda _: "Progress: the fleet was watched.")
    thread = open_memory(model=model).thread("main")
    frames = set()
    for n in range(288):
        clock.advance(minutes=5)
        with thread.run(renew=False) as run:
            run.add(user(f"Tick {n}", recall=False))
            context = run.context(6000, instructions=f"It is {clock.now}.")
            run.decide(f"Hold at {n}", because="the queue is level", check_after=timedelta(minutes=10))
        frames.add(next((each.what for each in context.explain().left_out if "entries up" in each.what), ""))
        assert context.tokens <= 6000
    assert "Hold at 285" in due_part(wire.check(context, 6000))
    assert "due decisions" in str(context.explain())
    assert len(frames) < 288 / 8
    assert len(model.prompts) < 288 / 6


def test_outcomes_come_days_later_by_run_id(thread, clock, open_memory, decision):
    with thread.run() as second:
        clock.advance(days=3)
        entries = open_memory().outcome([decision.run_id, second.id], -0.5, source="human", note="too costly")
    assert [(e.about_id, e.data["share"]) for e in entries] == [(decision.run_id, 0.5), (second.id, 0.5)]
    assert "too costly" in text_of(thread.context())


def test_bad_verdicts_are_refused(memory, decision):
    for score, source in [(2, "metric"), (float("nan"), "metric"), (1, "rumour")]:
        with pytest.raises(InvalidInput):
            memory.outcome(decision.run_id, score, source=source)
    with pytest.raises(NotFound):
        memory.space("other").outcome(decision.run_id, 1)
    with pytest.raises(NotFound):
        memory.resolve(decision.run_id, met=True)


@pytest.mark.parametrize(
    ("condition", "verdict"),
    [
        ("pools.pool-c.temp-c > 32", (True, "pools.pool-c.temp-c = 33")),
        ('pools["pool-c"].temp-c < 1e-3', (False, "pools['pool-c'].temp-c = 33")),
        ("on-call == 'mary-ann' and len(pools.pool-c) > -1", (True, 'on-call = "mary-ann", len(pools.pool-c) = 1')),
    ],
)
def test_a_key_may_have_hyphens(condition, verdict):
    seen = '{"pools": {"pool-c": {"temp-c": 33}}, "on-call": "mary-ann"}'
    assert conditions.check(condition, seen) == conditions.Verdict(*verdict)


@sqlite_only
@pytest.mark.parametrize("condition", ["x in [{[1]:2}]", "x in [{[1]}]", "x[-{[]:1}] > 1", "x == -[]"])
def test_a_literal_that_python_cannot_build_is_no_condition(thread, condition):
    with thread.run() as run, pytest.raises(InvalidInput, match="is not a condition"):
        run.decide("Wait", "It is quiet", condition=condition)
