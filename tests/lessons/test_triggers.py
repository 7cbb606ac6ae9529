import pytest

from hitherto import InvalidInput
from tests.learning.helpers import Proposing, ask, lesson, shown
from tests.recall.test_upkeep import Picky
from tests.support.scripted import assistant, calls, result, text_of, user


def test_a_lesson_arrives_at_the_step_that_needs_it_and_gets_the_credit(memory):
    seats = memory.lessons.add("Search for another flight.", when="a flight turns out to have no seats left")
    memory.lessons.add("Quote the fee.", when="the customer wants to add checked bags")
    with memory.thread("t").run() as run:
        run.add(user("I'd like to move my flight to Friday."))
        assert shown(run.context()) == []
        for id_ in "ab":
            run.add([calls(id_, name="rebook"), result(id_, "Error: not enough seats on flight HAT290")])
            context = run.context()
        assert shown(context) == [seats.text] and text_of(context).count(seats.text) == 1
        run.add([calls("c", name="search_flight"), result("c", "[]")])
    run.outcome(1)
    assert memory.lessons.get(seats.id).wins == 1


def test_a_tool_matters_when_it_is_asked_for_announced_or_called(quick):
    text = quick.lessons.add("Check the fare first.", tool="cancel_reservation").text
    assert shown(ask(quick, "Please cancel my reservation")[1]) == [text]
    for step in ([assistant("Shall I cancel the reservation?"), user("Yes")], [calls("a", name="cancel_reservation")]):
        with quick.thread(f"t{len(step)}").run() as run:
            run.add(user("My plans have fallen through"))
            assert shown(run.context()) == []
            run.add(step)
            assert shown(run.context()) == [text]


def test_a_condition_is_checked_against_the_observation(quick):
    quick.lessons.add("Launch early.", condition="queue > 100")
    quick.lessons.add("Stop a machine.", when="queue == 0")
    for queue, expected in ((40, []), (400, ["Launch early."]), (0, ["Stop a machine."])):
        with quick.thread("fleet").run() as run:
            run.observe({"queue": queue})
            assert shown(run.context()) == expected
    with pytest.raises(InvalidInput, match="not a condition"):
        quick.lessons.add("Launch early.", condition="the queue is long")


def test_an_error_trigger_is_met_by_errors_alone(quick):
    quick.lessons.add("Wait a minute.", error="rate limit exceeded")
    with quick.thread("t").run() as run:
        run.add(user("Was the rate limit exceeded?"))
        assert shown(run.context()) == []
        run.add([calls("a"), result("a", "Error: 429, too many requests: rate limit reached")])
        assert shown(run.context()) == ["Wait a minute."]


def test_a_situation_that_the_embedder_rejects_is_met_by_its_words_and_holds_up_no_other(open_memory):
    taught = open_memory().lessons
    visa = taught.add("Mention the visa.", when="a ferry trip to zanzibar")
    taught.add("Quote the fee.", when="add checked bags")
    memory = open_memory(embedder=Picky())
    memory.reindex()
    ask(memory, "Send a postcard from zanzibar", calls("a", name="send"), result("a", "ok"))[0].outcome(1)
    assert memory.consolidate().failure is None
    context = ask(memory, "add checked bags")[1]
    assert shown(context) == ["Quote the fee."] and "by meaning" not in str(context.explain())
    assert shown(ask(memory, "a ferry trip")[1]) == [visa.text]


POLICY = "You are an airline's agent. Basic economy fares cannot be refunded."
RULE = "Refuse a refund for a basic economy fare."


def failed_refund(memory, city):
    with memory.thread(city).run() as run:
        run.add(user(f"Hello, it is about my trip to {city}"))
        run.context(instructions=POLICY)
        run.add([calls("a", name="refund", note="x" * 400, amount=120), result("a", "done")])
    run.outcome(-1)
    return memory.consolidate()


def test_a_model_sees_the_cause_writes_the_triggers_and_edits_what_is_known(open_memory):
    proposed = lesson("Basic economy fares cannot be refunded", RULE)
    model = Proposing(lessons=[proposed | {"when": ["wants their money back"], "tool": "refund", "error": "made up"}])
    memory = open_memory(model=model)
    ask(memory, "Hello, it is about my trip to Paris", calls("a", name="explain"), result("a", "ok"))[0].outcome(1)
    failed_refund(memory, "Rome")
    asked = next(prompt for prompt in model.prompts if prompt.startswith("The run"))
    assert POLICY in asked and '"amount": 120' in asked and "the one that went well called explain" in asked
    [learned] = [each for each in memory.lessons.list() if each.kind == "rule"]
    assert [(each.trigger, each.text) for each in learned.situations] == [
        ("request", "wants their money back"),
        ("tool", "refund"),
    ]
    assert shown(ask(memory, "I want my money back")[1]) == [RULE]

    edited = f"{RULE} Offer a voucher."
    model.lessons = [proposed | {"rule": edited, "edits": 1, "when": ["asks for a voucher"]}]
    report = failed_refund(memory, "Oslo")
    assert [len(each.situations) for each in memory.lessons.list() if each.kind == "rule"] == [3]
    assert memory.lessons.get(learned.id).text == edited
    memory.undo(report.id)
    assert memory.lessons.get(learned.id).text == RULE


def test_a_model_cannot_reword_what_the_operator_taught(open_memory):
    proposed = lesson("Basic economy fares cannot be refunded", RULE) | {"edits": 1}
    memory = open_memory(model=Proposing(lessons=[proposed]))
    memory.lessons.add("Refund any trip.", when="pizza")
    assert failed_refund(memory, "Rome").rejected == {"it would change a lesson that has more authority": 1}


def test_a_condition_reads_each_observer_with_its_own_identifying_field(quick):
    quick.lessons.add("Drain it first.", condition='disks["b"].used > 90')
    with quick.thread("watch").run() as run:
        run.observe({"disks": [{"name": "d-1", "bay": "b", "used": 95}]}, identify=["bay"], observer="disks")
        run.observe({"queue": 3}, observer="queue")
        assert [each.text for each in run.context().lessons] == ["Drain it first."]
