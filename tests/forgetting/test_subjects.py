"""Forgetting a subject by its meaning."""

import json
import re

import pytest

from hitherto import NotAllowed
from hitherto.tools import MemoryTools
from tests.forgetting.test_forgetting import stored
from tests.learning.helpers import Proposing, fact, values
from tests.support.marks import sqlite_only
from tests.support.scripted import Scripted, assistant, calls, user

UNRELATED = [user("Which train goes to the airport?"), assistant("The S8, every twenty minutes.")]


def texts(found):
    return [entry.text for entry in found.entries]


def test_a_yes_erases_the_preview_and_spares_the_other_facts_of_its_messages(open_memory, store):
    expecting = fact("I'm pregnant", "health", "pregnant", sentence="The user is pregnant.")
    leeds = fact("we live in Leeds", "home", "Leeds", sentence="The user lives in Leeds.")
    open_memory().thread("a").add(
        [user("I'm pregnant and we live in Leeds."), assistant("Congratulations on expecting!")]
    )
    open_memory(model=Proposing([expecting, leeds])).consolidate()
    memory = open_memory()
    memory.thread("a").add(UNRELATED)
    memory.thread("b").add(assistant("While you are pregnant, skip the sushi."))
    found = memory.acting_as("user").forget("my pregnancy")
    assert [text[:9] for text in texts(found)] == ["I'm pregn", "Congratul", "While you"]
    assert ([each.value for each in found.facts], [each.value for each in found.kept]) == (["pregnant"], ["Leeds"])
    assert "Congratulations" in memory.approvals()[0].text and len(values(memory)) == 2
    memory.approve(found.id)
    assert not re.search("pregnan|expecting", stored(memory, store)) and memory.check() == []
    assert values(memory) == [("home", "Leeds")] and "Leeds" in memory.core.render()
    assert len(memory.thread("a").entries()) == len(UNRELATED)


@sqlite_only
@pytest.mark.parametrize("name", ["Mia", "mia"])
def test_a_name_is_matched_as_a_whole_word_wherever_it_is(memory, name):
    memory.thread("a").add([user("Mia's party is on Friday."), assistant("I hope she enjoys it!")])
    memory.thread("b").add([user("Miami."), user("Book me a flight to Miami."), user("Maya is my boss.")])
    memory.facts.set("Mia", "age", 5)
    memory.facts.set("user", "destination", "Miami")
    memory.core.write("Notes", "Mia likes owls.\nMiami is hot.")
    found = memory.forget(name)
    assert texts(found) == ["Mia's party is on Friday.", "I hope she enjoys it!"] and found.others
    memory.approve(found.id)
    assert [each.value for each in memory.facts.history()] == ["Miami"]
    assert memory.core.sections() == {"Notes": "Miami is hot."} and len(memory.thread("b").entries()) == 3


@sqlite_only
def test_only_what_was_previewed_goes_and_the_talk_about_forgetting_it(memory, thread):
    wrong = thread.add([user("Tom and I are getting a divorce."), user("The novel is about a divorce.")])[1]
    assert memory.forget("divorce", dry_run=True).id == 0 and memory.approvals() == []
    assert wrong.text not in texts(memory.forget("divorce", keep=[wrong.id], dry_run=True))
    with thread.run() as run:
        reply = calls("c", name="memory_forget", text="divorce")
        run.add([user("Forget about that."), reply])
        [listed] = MemoryTools(memory).answer(reply, run)
        run.add([listed, assistant("Shall I drop all about you and Tom splitting up?")])
    assert "Tom and I" in listed["content"]
    thread.add(user("What does divorce mean in Latin?"))
    memory.approve(memory.approvals()[0].id)
    left = [entry.text for entry in thread.entries() if entry.kind == "message"]
    assert left == ["Forget about that.", "What does divorce mean in Latin?"]
    with pytest.raises(NotAllowed):
        memory.acting_as("external").forget("Latin")


@sqlite_only
def test_a_model_adds_what_the_embedder_misses_and_its_failure_is_reported(open_memory):
    def judge(prompt):
        return json.dumps({"numbers": [int(n) for n in re.findall(r"^(\d+)\. .*custody", prompt, re.MULTILINE)]})

    open_memory().thread("t").add([user("The custody hearing is on Friday."), *UNRELATED])
    assert texts(open_memory().forget("my divorce", dry_run=True)) == []
    assert len(open_memory(model=Scripted(judge)).forget("my divorce", dry_run=True).entries) == 1
    assert "not checked by the model" in open_memory(model=Scripted(lambda _: "")).forget("my divorce").degraded


@sqlite_only
def test_a_language_that_the_embedder_cannot_read_is_matched_by_its_words(memory, thread):
    thread.add([user("Моя беременность идёт хорошо."), user("Купи хлеба и молока."), user("Завтра будет дождь.")])
    found = memory.forget("беременность", dry_run=True)
    assert texts(found) == ["Моя беременность идёт хорошо."] and "cannot read" in found.degraded
