from datetime import timedelta

import pytest

from hitherto import Conflict, InvalidInput, NotAllowed
from hitherto.oversight import conditions
from tests.support.scripted import assistant, calls, result, text_of

SEEN = '{"queue": 40, "ready": ["m1", "m2"], "machines": {"m-3": {"state": "booting"}}, "paused": false}'


@pytest.mark.parametrize(
    ("condition", "met"),
    [
        ("queue < 100", True),
        ("0 <= queue < 40", False),
        ("queue > -1 and len(ready) >= 2", True),
        ("'m3' in ready or not paused == true", True),
        ("machines['m-3'].state in ['ready', 'busy']", False),
        ("ready[-1] == 'm2'", True),
        ("'queue' in observation", True),
        ("backlog < 100", None),
        ("ready < 3", None),
        ("ready[7] == 'm2'", None),
        ("queue.__class__ != 0", None),
    ],
)
def test_a_condition_is_true_false_or_unanswerable(condition, met):
    verdict = conditions.check(condition, SEEN)
    assert (verdict and verdict.met) is met


@pytest.mark.parametrize("text", ["queue under 100", "queue is empty", "print(1) == 1", "9**9 > 1", "(" * 250, "x"])
def test_prose_and_code_are_not_conditions(text):
    with pytest.raises(InvalidInput, match="is not a condition"):
        conditions.checked(text)


def test_a_condition_is_checked_when_due_and_becomes_the_earlier_runs_outcome(memory, thread, clock):
    with thread.run() as first:
        drain = first.decide("Launch 2", "burst", check_after=timedelta(minutes=20), condition="queue < 100")
        vague = first.decide("Wait", "cheap", condition="price < 2")
    for minutes, status in ((10, "open"), (10, "missed")):
        clock.advance(minutes=minutes)
        with thread.run() as run:
            run.observe({"queue": 300})
        assert memory.decision(drain.id).status == status
    [outcome] = [entry for entry in thread.entries() if entry.kind == "outcome"]
    assert (outcome.about_id, outcome.data["score"], outcome.origin) == (first.id, -1, "external")
    assert "saw queue = 300" in text_of(thread.context())
    assert memory.decision(vague.id).status == "due"


def test_the_agent_cannot_overturn_the_operators_verdict(memory, thread):
    with thread.run() as run:
        decision = run.decide("Launch", "burst", "drains", timedelta(0))
    memory.resolve(decision.id, met=False)
    with pytest.raises(NotAllowed):
        memory.acting_as("agent").resolve(decision.id, met=True)


def test_an_alert_stays_open_once_until_acknowledged_and_the_note_is_feedback(memory, thread):
    with thread.run() as run:
        alert = run.alert("No capacity anywhere")
        assert run.alert("No capacity anywhere").id == alert.id
    assert [each.id for each in memory.alerts()] == [alert.id]
    assert memory.alerts("other") == []
    with pytest.raises(NotAllowed):
        memory.acting_as("agent").acknowledge(alert.id)
    memory.acknowledge(alert.id, "Try us-2")
    said = thread.entries()[-1]
    assert (said.kind, said.text, said.about_id, memory.alerts()) == ("feedback", "Try us-2", alert.id, [])
    with pytest.raises(Conflict):
        memory.acknowledge(alert.id)


def test_only_an_approved_call_is_handed_out_and_only_once(memory, thread):
    with thread.run() as run:
        run.add(calls("a", "b", name="wipe"))
        yes, no = run.request_approval("a"), run.request_approval("b")
        assert run.take_approved() is None
    with pytest.raises(InvalidInput):
        memory.approve(no.id, "no")
    memory.approve(no.id, False)
    memory.approve(yes.id)
    with thread.run() as run:
        assert run.take_approved().data["call_id"] == "a"
        assert run.take_approved() is None
    assert memory.approvals() == []


def test_news_is_whatever_the_model_has_not_answered(memory, thread, clock):
    def wake(seen, *replies, during=lambda run: None):
        clock.advance(minutes=5)
        with thread.run() as run:
            run.observe(seen)
            if news := run.has_news():
                run.context()
                during(run)
                run.add(list(replies))
            return news

    done = assistant("Fine.")
    assert wake("a", done)
    assert not wake("a")
    assert wake("b")  # No reply, as in an outage.
    assert wake("b", calls("1"), result("1", "ok"))  # Killed before the closing reply.
    assert wake("b", done, during=lambda run: thread.feedback("Too late for this prompt"))
    assert wake("b", done, during=lambda run: run.decide("Wait", "calm", "stays calm", timedelta(minutes=8)))
    assert not wake("b")
    assert wake("b", done)  # The decision is due.
    assert not wake("b")
    memory.rules.add("Never launch in eu-3")
    assert wake("b", during=lambda run: (run.add(calls("2")), run.request_approval("2")))
    assert not wake("b")
    memory.approve(memory.approvals()[0].id, False)
    assert wake("b", done)
    assert not wake("b")
