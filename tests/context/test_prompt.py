"""What a prompt holds, and how it changes from one to the next."""

import json
from datetime import timedelta

import pytest

from hitherto import BudgetTooSmall, InvalidInput
from tests.support import wire
from tests.support.marks import postgres_only, sqlite_only
from tests.support.scripted import assistant, calls, chatter, result, text_of, user

RULE = "Never launch in eu-3.\nAsk before spending over $40."


def test_the_tiers_come_in_order(memory, thread, clock):
    memory.core.write("Fleet", "We rent A100s.")
    memory.remember("Host h-17 overheated and crashed during the render job.")
    thread.feedback(RULE, standing=True)
    with thread.run() as run:
        run.decide("Launch 2 workers", because="queue at 412", check_after=timedelta(minutes=20))
        run.add(chatter(60))
    clock.advance(hours=1)
    thread.add(user("Did host h-17 ever overheat?"))
    context = wire.check(thread.context(3000, instructions="You run a fleet.", live="It is 10:00."), 3000)
    system, first, *_, last = (message["content"] for message in context.to_openai())
    assert system.index("You run a fleet.") < system.index("We rent A100s.") < system.index(RULE)
    assert first.startswith("<mem:summary>")
    order = [last.index(text) for text in ("overheated and crashed", "queue at 412", "It is 10:00.", "Did host")]
    assert order == sorted(order)
    bill = context.explain()
    assert set(bill.tiers) == {
        "instructions",
        "core",
        "rules",
        "summary",
        "today",
        "recall",
        "decisions",
        "live",
        "recent",
    }
    assert sum(bill.tiers.values()) == context.tokens
    assert "summarised" in bill.left_out[0].why


@postgres_only
def test_each_prompt_begins_with_the_last_until_a_compaction(memory, thread):
    memory.remember("Ticket T3 was escalated to the courier's head office.")
    previous, breaks = [], 0
    for n in range(60):
        question, answer = chatter(1, n)
        thread.add(question)
        if n == 5:
            memory.core.write("Tone", "Be warm.")
            memory.rules.add("Sign with your name.")
        messages = thread.context(3000, instructions="Help.", live=f"Turn {n}").to_openai()
        assert n != 5 or ("Be warm." in messages[-1]["content"] and "Sign with" in messages[-1]["content"])
        breaks += not wire.extends(messages, previous)
        previous = messages
        thread.add(answer)
    assert 1 <= breaks <= 5
    assert "Be warm." in messages[0]["content"]
    assert "Turn 0" not in json.dumps(messages)


def test_asking_twice_gives_the_same_prompt_and_stores_nothing_more(memory, thread):
    memory.remember("The parcel for ticket T7 went to Leeds.")
    with thread.run() as run:
        run.add([*chatter(40), user("Where did the parcel for ticket T7 go?")])
        first = run.context(2000, live="now")
        assert run.context(2000, live="now").to_openai() == first.to_openai()
        assert len(run.prompts()) == 1


def test_a_preview_stores_nothing_and_works_during_anothers_run(thread):
    thread.add(chatter(60))
    with thread.run() as run:
        preview = wire.check(thread.context(1500, preview=True), 1500)
        assert "<mem:summary>" in text_of(preview)
        assert thread.summaries() == []
        assert run.prompts() == []


def test_a_past_runs_prompts_are_shown_again_as_they_were(memory, thread, open_memory):
    memory.core.write("Tone", "Be warm.")
    with thread.run() as run:
        [question] = run.add(user("Look it up"))
        sent = [run.context(instructions="One.", live="09:00").to_openai()]
        run.add([calls("c"), result("c", "found")])
        sent.append(run.context(instructions="Two.", live="09:01").to_openai())
    memory.core.write("Tone", "Be cold.")
    thread.rewind(question.id)
    thread.add(chatter(50))
    thread.context(1000)
    assert [prompt.to_openai() for prompt in open_memory().run(run.id).prompts()] == sent


def test_what_cannot_shrink_says_what_it_needs(memory, thread):
    memory.core.write("Long", "A sentence that matters. " * 100)
    tools = [{"name": "lookup", "description": "Finds things. " * 50}]
    thread.add(chatter(30))
    with pytest.raises(BudgetTooSmall, match="must be at least") as raised:
        thread.context(600, tools=tools)
    wire.check(thread.context(raised.value.needed, tools=tools), raised.value.needed, tools)


def test_a_larger_budget_brings_the_past_back(thread):
    thread.add(chatter(40))
    assert "Please look at ticket T0 " not in thread.context(800).to_openai()[-1]["content"]
    assert thread.context(8000).to_openai()[0]["content"].startswith("Please look at ticket T0 ")


@sqlite_only
@pytest.mark.parametrize("options", [{"budget": 0}, {"budget": "8000"}, {"tools": {"name": "x"}}, {"live": 3}])
def test_bad_arguments_are_named(thread, options):
    with pytest.raises(InvalidInput, match=next(iter(options))):
        thread.context(**options)


def test_feedback_in_the_middle_of_a_call_comes_once_after_the_results(thread, open_memory):
    with thread.run() as run:
        run.add([user("Scale up"), calls("a", "b"), result("a", "done")])
        open_memory().thread("main").feedback("Too expensive!")
        run.add(result("b", "done"))
        messages = run.context().to_openai()
        assert [message["role"] for message in messages] == ["user", "assistant", "tool", "tool", "user"]
        assert "Too expensive!" in messages[-1]["content"]
        run.add([assistant("Understood."), user("Next")])
        assert text_of(run.context()).count("Too expensive!") == 1


def test_feedback_while_the_model_answers_comes_after_that_answer(thread):
    with thread.run() as run:
        run.add(user("Scale up"))
        before = run.context().to_openai()
        thread.feedback("Too expensive!")
        run.add(assistant("Scaled up."))
        after = run.context().to_openai()
    assert wire.extends(after, before)
    assert [after[1]["content"], "Too expensive!" in after[2]["content"]] == ["Scaled up.", True]


def test_feedback_behind_a_long_backlog_is_still_delivered(thread):
    thread.feedback("Stop using the courier Zipzap.")
    thread.add(chatter(150))
    assert '<mem:feedback at="Mon 2026-03-02 09:00Z" from="operator">\nStop using' in str(thread.context(1500))


def test_a_prompt_handed_back_is_not_logged_as_if_it_were_said(memory, thread):
    memory.core.write("Tone", "Be warm.")
    thread.add([*chatter(40), user("And now?")])
    messages = thread.context(1500, live="09:00").to_openai()
    assert [entry.text for entry in thread.add([*messages, assistant("Now we wait.")])] == ["Now we wait."]


def test_brief_is_the_memory_block_alone(memory):
    memory.core.write("Tone", "Be warm.")
    memory.rules.add("Answer in German.")
    memory.remember("My sister Ingrid lives in Tromsø.")
    text = memory.brief("Where does my sister live?", budget=500)
    assert all(part in text for part in ("Be warm.", "Answer in German.", "Tromsø"))
    assert wire.tokens(text) <= 500
    assert "Be warm." not in memory.brief([user("Where does my sister live?")], core=False)
    assert memory.space("other").brief("Where does my sister live?") == ""
