"""A new thread is told where the latest conversations left off."""

from datetime import timedelta

import pytest

from hitherto import Memory
from hitherto.tools import MemoryTools
from tests.support import wire
from tests.support.scripted import Scripted, assistant, chatter, user

TRIP = [
    user("Hi!"),
    assistant("Hello! How can I help?"),
    user("Help me plan four days in Lisbon for my mother's birthday."),
    assistant("Alfama and Belém suit a slow trip. Shall I look at hotels?"),
    user("Find a hotel near the Alfama tram with a lift."),
    assistant("Hotel Miradouro has a lift and costs 140 euros a night. I have put it on hold until Friday."),
    user("Perfect, that helps a lot. I have to run now, talk tomorrow!"),
    assistant("Have a lovely evening, and enjoy dreaming of pastéis!"),
]
TAXES = [
    user("Which receipts do I need for my freelance tax return?"),
    assistant("Keep invoices for equipment and travel."),
]


@pytest.fixture
def memory(sqlite_store, clock):
    with Memory(sqlite_store, clock=clock) as memory:
        yield memory


def talk(memory, clock):
    memory.thread("taxes").add(TAXES)
    clock.advance(days=2)
    memory.thread("trip").add(TRIP)
    clock.advance(days=1)


def digest(memory, text, thread="new"):
    memory.thread(thread).add(user(text))
    included = wire.check(memory.thread(thread).context(), 8000).explain().included
    return "\n".join(each.text for each in included if each.tier == "conversations")


def test_a_first_turn_gets_the_last_substantive_exchange_and_not_the_goodbye(open_memory, clock):
    talk(memory := open_memory(), clock)
    lines = digest(memory, "Hi, any news?").splitlines()
    assert [line.partition(" [")[0] for line in lines] == [
        "- Mon 2026-03-02 09:00Z, began with",
        "- Wed 2026-03-04 09:00Z, began with",
        "  Later",
        "  Reply",
    ]
    assert "tax return" in lines[0] and "four days in Lisbon" in lines[1] and "on hold until Friday" in lines[3]
    memory.thread("new").add(assistant("None so far."))
    assert digest(memory, "Thanks").splitlines() == lines


@pytest.mark.parametrize("opening", ["Continue where we left off", "Wo waren wir stehengeblieben?", "こんにちは"])
def test_any_words_will_do_and_it_stays_short(memory, clock, opening):
    for n in range(5):
        memory.thread(f"old-{n}").add(chatter(10, n * 10))
    talk(memory, clock)
    assert "Hotel Miradouro" in (shown := digest(memory, opening)) and wire.tokens(shown) <= 220


def test_what_is_open_is_said(memory, clock):
    with memory.thread("trip").run() as run:
        run.add(TRIP[:4])
        run.decide("Wait for the fare to drop", because="it is high", check_after=timedelta(days=9))
    shown = digest(memory, "Hello")
    assert 'Unanswered [6] assistant: "Shall I look at hotels?"' in shown
    assert "Still open [7]: Decided: Wait for the fare to drop" in shown


def test_a_time_finds_that_days_conversation_even_later_in_a_thread(open_memory, clock):
    talk(memory := open_memory(), clock)
    memory.thread("now").add([user("Hello"), assistant("Hello!")])
    memory.thread("now").context(preview=True)
    assert "Lisbon" not in (shown := digest(memory, "What did we talk about three days ago?", "now"))
    assert "Keep invoices" in shown
    assert "tax return" not in (shown := memory.brief("What did we discuss yesterday?")) and "Lisbon" in shown
    assert "Hotel Miradouro" in memory.brief("What did we talk about last time?")
    assert "<mem:conversations>" not in memory.brief("I ran five kilometres yesterday.")
    assert "<mem:conversations>" in memory.brief([user("Hello")])


def test_conversations_are_ordered_by_time_and_not_by_when_they_were_stored(memory, clock):
    memory.thread("trip").add(TRIP)
    memory.thread("taxes").add([message | {"at": "2025-01-01T10:00Z"} for message in TAXES])
    assert "Hotel Miradouro" in (shown := digest(memory, "Hello")) and "Keep invoices" not in shown


def test_a_space_can_turn_it_off_and_it_never_shows_what_is_out_of_recall(memory, clock):
    memory.thread("private").add([message | {"recall": False} for message in TAXES])
    assert digest(memory, "Hello", "a") == ""
    talk(memory, clock)
    memory.configure(recent_conversations=False)
    assert digest(memory, "What did we talk about last time?", "b") == ""


def test_erasure_reaches_it(memory, clock):
    talk(memory, clock)
    with memory.thread("new").run() as run:
        run.add(user("Hello"))
        assert "Miradouro" in str(run.context())
    memory.erase(thread="trip")
    assert "Miradouro" not in str(run.prompts()[0]) + str(memory.thread("new").context())


def test_the_worker_has_the_model_write_it_once_the_conversation_is_over(sqlite_store, clock):
    answer = "Goal: plan a Lisbon trip.\nDecisions: stay at Hotel Miradouro.\nOpen: confirm the hold by Friday."
    with Memory(sqlite_store, clock=clock, model=Scripted(lambda _: answer)) as memory:
        memory.thread("trip").add(TRIP)
        assert memory.tend().summaries == 0
        clock.advance(hours=1)
        assert memory.tend().summaries == 1
        heading, *rest = digest(memory, "Hello").splitlines()
    assert heading.endswith(": plan a Lisbon trip.")
    assert rest == ["  Still open: confirm the hold by Friday.", "  Settled: stay at Hotel Miradouro."]


def test_the_model_can_list_threads_and_open_a_hit_into_its_scene(memory, clock):
    talk(memory, clock)
    tools = MemoryTools(memory)
    listed = str(tools.call("memory_list", {"what": "threads"}))
    assert listed.index("Lisbon") < listed.index("tax return") and "trip" in listed
    opened = str(tools.call("memory_open", {"id": memory.recall("hotel with a lift, 140 euros")[0].entry_id}))
    assert "near the Alfama tram" in opened and "Hotel Miradouro" in opened and "tax return" not in opened


def test_a_question_with_a_subject_of_its_own_gets_only_the_newest(memory, clock):
    talk(memory, clock)
    shown = digest(memory, "How do I descale an espresso machine?")
    assert "Hotel Miradouro" in shown and "tax return" not in shown


def test_a_short_question_opens_a_conversation_and_what_follows_it_is_later(memory, clock):
    aside = "I'm going to Australia from November until March, so no deliveries then."
    memory.thread("old").add([user("Do you sell gift cards?"), assistant("No."), user(aside), assistant("Noted.")])
    clock.advance(days=1)
    first, later, *_ = digest(memory, "Hello").splitlines()
    assert first.endswith('"Do you sell gift cards?"') and later.startswith("  Later") and "Australia" in later


def test_recall_does_not_repeat_how_the_last_conversation_began(memory, clock):
    memory.thread("taxes").add(TAXES)
    clock.advance(days=1)
    memory.thread("new").add(user("I have sorted the receipts for my freelance tax return."))
    prompt = str(memory.thread("new").context())
    assert [prompt.count(each["content"]) for each in TAXES] == [1, 1]
