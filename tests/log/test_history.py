"""A thread follows a caller that keeps its own copy of the conversation."""

import pytest

from hitherto import InvalidInput
from hitherto.tools.catalogue import TOOLS
from tests.support.scripted import assistant, calls, result, user


def turns(count):
    return [message for n in range(count) for message in (user(f"Question {n}"), assistant(f"Answer {n}"))]


def words(messages):
    return [message["content"] for message in messages]


def live(thread):
    return [entry.text for entry in thread.entries() if not entry.withdrawn]


@pytest.fixture
def local(sqlite_store):
    from hitherto import Memory

    with Memory(sqlite_store) as memory:
        yield memory


def test_after_a_regenerated_reply_only_what_is_new_is_stored(memory, thread):
    history = [*turns(2), user("Which wine?"), assistant("The zinfandel.")]
    thread.add(history)
    thread.feedback("Be brief.")
    history[-1] = assistant("The merlot.")
    assert [entry.text for entry in thread.add(history)] == ["The merlot."]
    for n in range(3):
        history += [user(f"More {n}"), assistant(f"Yes {n}")]
        assert len(thread.add(history)) == 2
    prompt = str(thread.context())
    assert "zinfandel" not in prompt and "merlot" in prompt and "Be brief." in prompt
    assert not any("zinfandel" in hit.text for hit in memory.recall("zinfandel"))
    assert memory.check() == []


@pytest.mark.parametrize("position", range(6))
def test_a_message_edited_in_place_replaces_the_old_one(local, position):
    thread, history = local.thread("t"), turns(3)
    thread.add(history)
    history[position] = history[position] | {"content": "Edited"}
    history += [user("Next"), assistant("Done")]
    thread.add(history)
    assert live(thread) == words(history)
    assert thread.add(history) == []


def test_a_window_follows_a_regenerated_reply(local):
    thread, history = local.thread("t"), turns(30)
    thread.add(history)
    assert thread.add(history[-5:-1]) == []
    thread.add([*history[-4:-1], assistant("Better")])
    assert live(thread) == [*words(history[:-1]), "Better"]


@pytest.mark.parametrize(
    "again",
    [
        turns(2),  # An old copy.
        [*turns(1), *turns(9)[-4:]],  # Trimmed in the middle.
        turns(9)[-6:],  # A window, retried.
    ],
)
def test_a_shortened_copy_changes_nothing(local, again):
    thread = local.thread("t")
    thread.add(turns(9))
    assert thread.add(again) == [] and live(thread) == words(turns(9))


@pytest.mark.parametrize(
    "other",
    [
        [user("Question 0"), assistant("Another answer")],
        [user("Question 0"), assistant("Another answer"), user("Why?"), assistant("Because.")],
        [*turns(1), *(message for n in "abc" for message in (user(n), assistant(n * 2)))],
    ],
)
def test_a_conversation_that_only_opens_alike_withdraws_nothing(local, other):
    thread = local.thread("t")
    thread.add(turns(5))
    thread.add(other)
    assert live(thread) == words(turns(5) + other)


@pytest.mark.parametrize(
    "steps",
    [
        [],
        [calls("a", "b"), result("b", "Two"), result("a", "One")],
        [calls("a", "b"), result("a", "[cleared]"), result("b", "[cleared]")],
    ],
)
def test_tool_steps_that_a_client_dropped_reordered_or_cleared_stay(local, steps):
    thread = local.thread("t")
    thread.add([user("Count"), calls("a", "b"), result("a", "One"), result("b", "Two"), assistant("Three")])
    before = live(thread)
    thread.add([user("Count"), *steps, assistant("Three"), user("Thanks")])
    assert live(thread) == [*before, "Thanks"] == [entry.text for entry in thread.entries()]


def test_only_the_missing_result_of_a_batch_is_added(local):
    thread, start = local.thread("t"), [user("Count"), calls("a", "b")]
    thread.add([*start, result("b", "Two")])
    assert [entry.text for entry in thread.add([*start, result("a", "One"), result("b", "Two")])] == ["One"]


def test_a_prompt_that_merged_messages_is_no_edit_when_handed_back(local):
    thread = local.thread("t")
    thread.add([*turns(2), user("One"), user("Two")])
    thread.add([*thread.context().to_openai(), assistant("Three")])
    assert [entry.text for entry in thread.entries()] == [*words(turns(2)), "One", "Two", "Three"]


def test_writers_with_keys_do_not_replace_each_other(local):
    thread, mine = local.thread("t"), [message | {"key": f"k{n}"} for n, message in enumerate(turns(3))]
    thread.add(mine[:4])
    thread.add(user("From someone else"))
    thread.add(mine)
    assert live(thread) == [*words(mine[:4]), "From someone else", *words(mine[4:])]


def test_a_caller_can_say_that_messages_are_new_or_the_whole_conversation(thread):
    for _ in range(3):
        thread.add(turns(1), mode="append")
    assert live(thread) == words(turns(1) * 3)
    for whole in (turns(1), [user("Hi", key="k")], [user("Hello", key="k")], [user("Hi", key="k")]):
        thread.add(whole, mode="sync")
        assert live(thread) == words(whole)
    with pytest.raises(InvalidInput, match="mode"):
        thread.add(user("Hi"), mode="new")


SECRET = [user("My PIN is 4417"), assistant("I will remember 4417")]


@pytest.mark.parametrize("before", [0, 2])
@pytest.mark.parametrize("how", ["matching", "one by one", "thread", "everything"])
def test_an_erased_message_stays_erased_though_the_client_holds_it(memory, thread, how, before):
    history = [*turns(before), *SECRET]
    *_, question, answer = thread.add(history)
    ways = {"matching": [{"matching": "4417"}], "thread": [{"thread": "main"}], "everything": [{"everything": True}]}
    for what in ways.get(how, [{"entries": [question.id]}, {"entries": [answer.id]}]):
        memory.erase(**what)
    assert thread.add(history) == []
    for n in range(2):
        history += [user(f"More {n}"), assistant(f"Yes {n}")]
        assert [entry.text for entry in thread.add(history)] == words(history[-2:])
    assert not any("4417" in entry.text or entry.withdrawn for entry in thread.entries())


def test_erased_words_can_be_said_again(local):
    thread, history = local.thread("t"), [*turns(1), *SECRET, *turns(2)[2:]]
    thread.add(history)
    local.erase(matching="4417")
    history += SECRET
    assert [entry.text for entry in thread.add(history)] == words(SECRET)
    assert [entry.text for entry in thread.add([*history, user("Bye")])] == ["Bye"]


def test_a_new_conversation_in_an_erased_thread_loses_nothing(local):
    thread = local.thread("t")
    thread.add([*turns(1), user("Yes"), assistant("Done")])
    local.erase(thread="t")
    history = [user("Book a table"), assistant("For two?")]
    thread.add(history)
    thread.add([*history, user("Yes"), assistant("Done")])
    assert live(thread) == [*words(history), "Yes", "Done"]


def test_an_erased_key_is_free_for_another_message(memory, thread):
    thread.add(user("First", key="msg-1"))
    memory.erase(thread="main")
    assert thread.add(user("First", key="msg-1")) == []
    assert [entry.text for entry in thread.add(user("Second", key="msg-1"))] == ["Second"]


def test_only_our_own_tools_calls_stay_out_of_recall(thread):
    ours = [*TOOLS, "mcp__hitherto__memory_search"]
    theirs = ["memory_usage", "memory_search_index", "mcp__host__memory_usage"]
    added = thread.add([calls(f"c{n}", name=name, host="db1") for n, name in enumerate(ours + theirs)])
    assert [entry.recall for entry in added] == [False] * len(ours) + [True] * len(theirs)
