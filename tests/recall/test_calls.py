"""A tool's result is found, and understood, by its call."""

import json

import pytest

from tests.recall.embedders import Flaky
from tests.support.scripted import assistant, calls, result, text_of, user

HOSTS = {"h-17": "Error: permission denied", "h-23": "Error: no space left on device", "h-41": "Done in 4 s"}


def restarts():
    """Every result has its call well before it, and the ids are reused, as local models do."""
    for host, printed in HOSTS.items():
        yield calls("call_0", name="restart", host=host)
        yield from (assistant(f"Step {n} of waiting for the answer.") for n in range(3))
        yield result("call_0", printed)


@pytest.mark.parametrize("how", ["together", "one by one", "rebuilt"])
def test_a_result_is_found_by_what_its_call_asked_for(memory, thread, how):
    for batch in [[each] for each in restarts()] if how == "one by one" else [list(restarts())]:
        thread.add(batch)
    if how == "rebuilt":
        memory.check(repair=True)
    for host, printed in HOSTS.items():
        hit = memory.recall(f"What happened to {host}?", role="tool")[0]
        assert (hit.text, hit.question) == (printed, f'restart({{"host": "{host}"}})')


def test_of_calls_made_at_once_none_is_named_as_the_one_answered(memory, thread):
    thread.add([calls("a", "b", name="restart", host="h-17"), result("a", "Stopped"), result("b", "Started")])
    hits = memory.recall("h-17", role="tool")
    assert [(hit.question, hit.why["exact"] > 0) for hit in hits] == [(None, True)] * 2


@pytest.mark.parametrize(
    ("asking", "answer", "turn", "quoted"),
    [
        (calls("c", name="restart", host="h-23"), result("c", "Error: disk full"), "Why is the disk full?", "h-23"),
        (assistant("Is it a peanut allergy?"), user("Yes"), "Do I have a peanut allergy?", "Is it a peanut"),
    ],
)
def test_a_prompt_shows_what_a_hit_answers_until_that_is_erased(memory, thread, asking, answer, turn, quoted):
    asked, answered = thread.add([asking, answer])
    with memory.thread("later").run() as run:
        run.add(user(turn))
        shown = text_of(run.context())
    assert f"answering [{asked.id}]: {answered.text}" in shown
    assert shown.count(quoted) == 1
    memory.erase(entries=[asked.id])
    assert quoted not in text_of(run.prompts()[0]) + repr(memory.recall(turn, thread="main"))


@pytest.mark.parametrize("word", ["Zürich", "北京", "timeout"])
def test_words_behind_json_escapes_are_found_by_keyword(open_memory, word):
    memory = open_memory(embedder=Flaky(calls_left=0))
    text = f"first line\n{word}"
    added = memory.thread("t").add([calls("c", note=text), result("d", json.dumps({"log": text}))])
    assert {hit.entry_id for hit in memory.recall(word) if hit.why["words"] > 0.1} == {entry.id for entry in added}
