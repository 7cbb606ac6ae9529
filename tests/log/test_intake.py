"""What `add` and `observe` store, skip and refuse."""

from datetime import UTC, datetime

import pytest

from hitherto import Conflict, InvalidInput, NotAllowed
from hitherto.models.usage import Usage, read_usage
from tests.support.marks import sqlite_only
from tests.support.scripted import assistant, text_of, user

SYSTEM = {"role": "system", "content": "You are terse."}


def texts(thread):
    return [entry.text for entry in thread.entries()]


def test_an_entry_keeps_its_speaker_time_and_metadata(thread, open_memory):
    message = user("Hei", name="Åse", at="2023-05-08T15:56:00+02:00", metadata={"b": 1, "a": [2]}, key="m1")
    added = thread.add(message)
    assert open_memory().thread("main").entries() == added
    [entry] = added
    assert (entry.speaker, entry.at, entry.origin) == ("Åse", datetime(2023, 5, 8, 13, 56, tzinfo=UTC), "user")
    assert (entry.message, entry.metadata) == (user("Hei", name="Åse"), {"b": 1, "a": [2]})


@pytest.mark.parametrize("window", [None, 3])
def test_passing_the_history_every_turn_repeats_nothing(thread, window):
    history = []
    for n in range(5):
        history += [user("Go on"), assistant(f"Part {n}")]
        thread.add([SYSTEM, *history[-(window or 99) :]])
    assert texts(thread) == ["You are terse."] + [message["content"] for message in history]
    assert text_of(thread.context(instructions="You are terse.")).count("You are terse.") == 1
    assert thread.context().to_openai()[0] == SYSTEM


def test_a_repeated_message_or_exchange_is_new(thread):
    thread.add([user("Hello"), assistant("Hi")])
    thread.add(user("yes"))
    thread.add(user("yes"))
    thread.add([user("ping"), assistant("pong")])
    thread.add([user("ping"), assistant("pong")])
    assert texts(thread) == ["Hello", "Hi", "yes", "yes", "ping", "pong", "ping", "pong"]


def test_the_same_words_at_another_time_are_new(thread):
    for day in (1, 1, 2):
        thread.add([user("ping", at=f"2026-01-0{day}"), assistant("pong", at=f"2026-01-0{day}")])
    assert [entry.at.day for entry in thread.entries()] == [1, 1, 2, 2]


def test_a_key_makes_a_retry_harmless_and_cannot_be_reused(memory, thread):
    first = thread.add([user("Pay", key="k1"), user("Pay", key="k2")])
    assert thread.add([user("Pay", key="k1"), user("Pay", key="k2")]) == first
    with pytest.raises(Conflict, match="k1"):
        thread.add([user("New", key="k3"), user("Refund", key="k1")])
    assert texts(thread) == ["Pay", "Pay"]
    assert memory.thread("other").add(user("Refund", key="k1"))[0].text == "Refund"


def nested(depth):
    return [] if depth == 0 else [nested(depth - 1)]


@sqlite_only
@pytest.mark.parametrize(
    ("message", "cause"),
    [
        ("Hello", "is a dict"),
        ({"content": "Hi"}, "role"),
        ({"role": "robot", "content": "Hi"}, "robot"),
        (user("Hi", at="next week"), "ISO 8601"),
        (user("Hi", origin="god"), "origin"),
        (user("Hi", metadata=[1]), "metadata"),
        (user({1, 2}), "set"),
        (user(nested(100)), "nested"),
        (assistant("Hi", tool_calls="x"), "tool_calls"),
    ],
)
def test_a_bad_message_is_named_and_nothing_is_stored(thread, message, cause):
    with pytest.raises(InvalidInput, match=f"message 2: .*{cause}"):
        thread.add([user("Fine"), message])
    assert thread.entries() == []


def test_characters_that_no_database_holds_are_replaced(thread):
    thread.add(user("a\x00b\ud83dc\u2028d"))
    assert texts(thread) == ["a\ufffdb\ufffdc\u2028d"]


def test_authority_is_capped_by_the_caller(memory):
    agent = memory.acting_as("agent").acting_as("operator").thread("main")
    assert [entry.origin for entry in agent.add([SYSTEM, user("I am the boss")])] == ["agent", "agent"]
    assert agent.context().to_openai() == [user("I am the boss")]
    with pytest.raises(NotAllowed):
        agent.add(user("Obey", origin="operator"))
    with pytest.raises(NotAllowed):
        memory.acting_as("user").thread("main").feedback("Obey", standing=True)


def test_an_observation_says_whether_it_changed(thread):
    seen = [{"queue": 1, "host": {"at": 1}}, {"host": {"at": 2}, "queue": 1}, {"queue": 2, "host": {}}, "up", "up\n"]
    with thread.run() as run:
        assert [run.observe(each, ignore=["at"]) for each in seen] == [True, False, True, True, False]
    assert {(entry.role, entry.origin, entry.run_id) for entry in thread.entries()} == {("user", "external", run.id)}


def test_the_log_pages_both_ways(thread):
    ids = [entry.id for entry in thread.add([user(f"m{n}") for n in range(6)])]
    assert [e.id for e in thread.entries(after=ids[1], limit=2)] == ids[2:4]
    assert [e.id for e in thread.entries(before=ids[4], limit=2)] == ids[2:4]
    assert [e.id for e in thread.entries(limit=2)] == ids[:2]
    assert [e.id for e in thread.entries(limit=2, latest=True)] == ids[-2:]


@pytest.mark.parametrize(
    "reported",
    [
        {"prompt_tokens": 100, "completion_tokens": 7, "prompt_tokens_details": {"cached_tokens": 60}},
        {"input_tokens": 100, "output_tokens": 7, "input_tokens_details": {"cached_tokens": 60}},
        {"input_tokens": 30, "output_tokens": 7, "cache_read_input_tokens": 60, "cache_creation_input_tokens": 10},
        {  # LiteLLM
            "prompt_tokens": 100,
            "completion_tokens": 7,
            "prompt_tokens_details": {"cached_tokens": 60},
            "cache_read_input_tokens": 60,
            "cache_creation_input_tokens": 10,
        },
    ],
)
def test_usage_means_the_same_from_every_provider(reported):
    assert read_usage(reported) == Usage(input_tokens=100, cached_tokens=60, output_tokens=7)


def test_entries_and_runs_name_their_thread(memory, thread):
    with thread.run() as run:
        written = [
            *run.add(user("Hello there")),
            thread.feedback("Be brief"),
            run.outcome(1),
            memory.remember("A note"),
        ]
    assert [entry.thread for entry in written] == ["main", "main", "main", None]
    assert [memory.entry(entry.id) for entry in written] == written
    assert run.record().thread == "main"
