from datetime import timedelta

import pytest

from tests.learning.helpers import ask, shown
from tests.support.scripted import assistant, calls, result, text_of, user


def wake(memory, queue, thread="fleet", *, restart=True):
    with memory.thread(thread).run() as run:
        run.observe({"queue": queue, "runners": 8, "status": "jobs are stuck"})
        context = run.context(20_000)
        if restart:
            run.add([calls(f"c{run.id}", name="restart_runners"), result(f"c{run.id}", "ok")])
            return run, run.decide("Restart the runners", "jobs are stuck", "it drains", timedelta(0))
    return context


@pytest.mark.parametrize(("store", "lucky"), [("sqlite", 0), ("postgres", 13)], indirect=["store"])
def test_an_action_has_a_record_a_lucky_run_is_no_example_and_a_bystander_stays(memory, lucky):
    bystander = memory.lessons.add("Label new runners with their region.", when="jobs are stuck in the queue")
    for number in range(14):
        _, decision = wake(memory, 400 + number)
        memory.resolve(decision.id, met=number == lucky)
        if number in (0, 13):
            memory.consolidate()
    memory.thread("fleet").feedback("Restarting never helps")
    memory.consolidate()
    context = wake(memory, 430, "another", restart=False)
    assert "restart_runners: tried 14 times, worked once" in text_of(context)
    assert shown(context) == ["Restarting never helps (About the decision: Restart the runners)", bystander.text]
    assert 0 < memory.lessons.get(bystander.id).losses < 0.5 and memory.check() == []
    assert "worked once" in text_of(ask(memory, "Shall we restart the runners?")[1])
    assert "tried" not in text_of(ask(memory, "Give me a recipe for pizza dough")[1])


def test_the_lesson_that_was_followed_gets_the_outcome_and_one_that_was_disobeyed_does_not(quick):
    texts = ("Restart the runners.", "Never restart the runners at night.", "Page the owner.")
    for text in texts:
        quick.lessons.add(text, when="jobs are stuck")
    wake(quick, 400)[0].outcome(-1)
    assert [each.losses for each in quick.lessons.list()] == [1, 0.02, 0.02]


def test_an_overruled_verdict_stops_counting(quick):
    lesson = quick.lessons.add("Restart the runners.", when="jobs are stuck")
    _, decision = wake(quick, 400)
    with quick.thread("fleet").run() as later:
        later.observe({"queue": 40})
    quick.acting_as("agent").resolve(decision.id, met=True, note='It shows "queue": 40')
    assert quick.lessons.get(lesson.id).wins == 0.5
    quick.resolve(decision.id, met=False, note="The jobs were cancelled.")
    found = quick.lessons.get(lesson.id)
    assert (found.wins, found.losses) == (0, 0.5)


def test_a_later_turn_of_a_run_brings_no_loose_example_and_no_second_record(quick):
    for number, score in enumerate((1, -1, -1, -1)):
        asked = f"Please cancel my flight, I am {number + 2} days late"
        ask(quick, asked, calls("a", name="cancel_flight"), result("a", "ok"))[0].outcome(score)
    insured = "The insurance for my flight is not showing online"
    ask(quick, insured, calls("a", name="get_policy"), result("a", "ok"))[0].outcome(1)
    quick.consolidate()
    later = "I don't want any travel insurance on the new flight"
    assert insured in ask(quick, later)[1].lessons[0].text
    with quick.thread("long").run() as run:
        for turn in ("Please cancel my flight", later, "I am 3 days late, so cancel the flight"):
            run.add(user(turn))
            context = run.context()
            run.add(assistant("Tell me more."))
            assert context.lessons == []
    assert text_of(context).count("cancel_flight: tried") == 1


def test_a_worked_example_keeps_no_name_that_a_tool_returned_and_no_thought(quick):
    found = calls("a", name="find"), result("a", '{"name": {"first_name": "Yara"}}')
    thought = calls("b", name="think", thought="She is a gold member"), result("b", "")
    ask(quick, "Move my trip", *found, *thought, calls("c", name="note", text="Yara flies"), result("c", "ok"))[
        0
    ].outcome(1)
    quick.consolidate()
    assert quick.lessons.list()[0].text == 'Asked: Move my trip\n1. find({})\n2. note({"text": "<id> flies"})'


def test_a_worked_example_keeps_no_id(quick):
    finding = calls("a", name="find", user_id="mia_li_3668", last_name="Okafor", cabin="economy"), result("a", "ok")
    ask(quick, "I am Ms Okafor, booking ZX81QP, mia@example.com", *finding, assistant("Found."))[0].outcome(1)
    quick.consolidate()
    assert [each.text for each in quick.lessons.list()] == [
        'Asked: I am Ms <id>, booking <id>, <id>\n1. find({"user_id": "<id>", "last_name": "<id>", "cabin": "economy"})'
    ]


def test_an_action_that_worked_at_the_second_try_has_worked(quick):
    for queue in (400, 401, 402):
        with quick.thread("fleet").run() as run:
            run.observe({"queue": queue, "runners": 8, "status": "jobs are stuck"})
            tries = [run.decide("restart_runners()", "jobs are stuck", "it drains", timedelta(0)) for _ in range(2)]
        for decision, met in zip(tries, (False, True), strict=True):
            quick.resolve(decision.id, met=met)
    assert "restart_runners: tried 3 times, worked 3 times" in text_of(wake(quick, 430, "another", restart=False))
